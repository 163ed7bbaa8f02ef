// Package schedule makes a race a game of moves: whose command runs next, when
// time passes, where a fault strikes. The search plays every game; a learner
// plays one; a schedule string records one.
//
// Commands take no time here, and neither does the work. Time passes only when
// no command can run, so every order of the workers' commands is a choice, and
// two orders that come to the same thing reach exactly the same position.
package schedule

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Move is one decision of the scheduler's.
type Move struct {
	Kind   Kind
	Worker history.Worker // Nobody for Begin and Wait
	Nth    int            // which of the worker's held commands, the oldest being 0
}

// Running returns the worker that goes on by default after m.
func (m Move) Running() history.Worker {
	if slices.Contains([]Kind{Run, Drop, Lose, Wake, Pass, LoseHandshake}, m.Kind) {
		return m.Worker
	}
	return history.Nobody
}

// An Option is a move that can be made.
type Option struct {
	Move
	// Symmetric says that an earlier option comes to the same but for names: it is by
	// another worker that has done nothing yet, or to another server that has
	// been sent just the same.
	Symmetric bool
	// Costly says that the move counts as one more preemption. There are very
	// many such moves, and few of them make a difference.
	Costly bool
	// OutOfBounds says that the search leaves this move out. A player may make it.
	OutOfBounds bool
}

// A Position is a game between two moves. Positions with equal digests have
// the same future.
type Position struct {
	Options []Option // none when the game is over

	Shared  uint64             // digest of the time, Redis, and who is inside
	Workers [MaxWorkers]uint64 // digest of all that each worker has seen
}

// Allows reports whether m can be made.
func (p Position) Allows(m Move) bool {
	return slices.ContainsFunc(p.Options, func(o Option) bool { return o.Move == m })
}

// Default returns the move that disturbs least: the running worker goes on;
// else the first that can; else time passes. Schedule strings leave these
// moves out, so this rule can never change.
func (p Position) Default(running history.Worker) Move {
	if next := (Move{Kind: Run, Worker: running}); p.Allows(next) {
		return next
	}
	return p.Options[0].Move
}

// Preempts reports whether m passes over a command that was next in line: the
// running worker's, or one of m's own worker. Leaving a worker that sleeps or
// waits is no preemption.
func (p Position) Preempts(m Move, running history.Worker) bool {
	return m.Nth > 0 || m.Kind == Slow || m.Worker != running && p.Allows(Move{Kind: Run, Worker: running})
}
