// Package game lets a person be the scheduler: they choose whose command runs,
// when time passes and where a fault strikes, until the lock breaks.
//
// Package schedule says which moves a race allows. This package adds what a
// person needs: a goal, actions that skip the dull moves, a reason for each
// refusal, and hints. Package levels has the course's puzzles, and package
// terminal and the site's engine show them.
//
// Lock code cannot be copied or wound back. So a game in progress is only a
// list of moves, played again from the start for each action.
package game

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

const (
	maxWorkers = 4 // more would make hints too slow
	lease      = time.Second
)

// Rules say what the player is after, and by what means.
type Rules struct {
	Workers int
	Goals   []analysis.Kind // any of these wins; hints prefer the first
	Means   []schedule.Kind // the faults that are allowed, and Slow if it is offered
}

// FreePlay returns the rules under which any move is allowed and any harm wins.
// A lost update comes last, because one stall causes it in any lock without a
// fence. The others show what is wrong with this lock.
func FreePlay(workers int) Rules {
	return Rules{
		Workers: workers, Goals: []analysis.Kind{analysis.Deadlock, analysis.ForeignDelete, analysis.LostUpdate},
		Means: append([]schedule.Kind{schedule.Slow}, schedule.Faults...),
	}
}

// A Game is a lock to break.
type Game struct {
	Rules
	Lock sim.Lock
	Run  sim.Runner

	plan Plan // the latest that a hint found
}

// A Refusal says why something cannot be done. The game goes on.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refusef formats a Refusal.
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

const errChance = Refusal("This lock acts by chance, as a random retry delay does, and the same moves led somewhere else. " +
	"A game needs a lock that repeats itself: make the delay fixed, or let explore sample the lock.")

// Start returns the position before the first action.
func (g *Game) Start(ctx context.Context) (Position, error) {
	if g.Workers < 2 || g.Workers > maxWorkers {
		return Position{}, sim.Settingf("workers: got %d, want 2 to %d", g.Workers, maxWorkers)
	}
	lock, err := sim.Calibrate(ctx, g.Run, sim.Config{Lock: g.Lock, Workers: g.Workers, Increments: 1, Lease: lease})
	if err != nil {
		return Position{}, err
	}
	g.Lock = lock
	return g.after(ctx, Position{}, schedule.Move{Kind: schedule.Begin, Worker: history.Nobody})
}

// replay makes moves in a new race, which it records in h, and hands the race on.
func (g *Game) replay(ctx context.Context, h *history.History, moves []schedule.Move, then func(*schedule.Execution)) (analysis.Verdict, error) {
	cfg := sim.Config{Lock: g.Lock, Observe: func(setup history.Setup, e history.Event) {
		h.Setup, h.Events = setup, append(h.Events, e)
	}}
	blank := schedule.Schedule{Lock: g.Lock.Name, Workers: g.Workers, Increments: 1, Lease: lease}
	v, err := schedule.Play(ctx, g.Run, cfg, blank, func(race *schedule.Execution) {
		race.Follow(moves)
		then(race)
	})
	if errors.Is(err, schedule.ErrDiverged) {
		return v, cmp.Or(ctx.Err(), error(errChance))
	}
	return v, err
}

// after returns the position that further moves lead to.
func (g *Game) after(ctx context.Context, from Position, moves ...schedule.Move) (p Position, err error) {
	p = Position{Notes: from.Notes, rules: g.Rules, moves: slices.Concat(from.moves, moves)}
	var h history.History
	p.Verdict, err = g.replay(ctx, &h, p.moves, func(race *schedule.Execution) {
		p.options, p.running, p.Schedule, p.Now = race.Position(), race.Running(), race.Schedule(), race.World().Now()
		p.History = history.History{Setup: race.World().Setup, Events: slices.Clip(h.Events)}
		for w := range history.Worker(g.Workers) {
			state, held := race.World().State(w), slices.Clone(race.Held(w))
			// The others overtake a late command, unless a stall holds them up too.
			if late := race.Late(w); late != nil && state.Stalled {
				held = slices.Insert(held, 0, late)
			} else if late != nil {
				held = append(held, late)
			}
			for _, r := range held {
				p.Waiting = append(p.Waiting, r.Event())
			}
			p.states = append(p.states, state)
		}
	})
	if p.Over() {
		p.History = h // with its last event, which says whether it was a deadlock
	}
	same := func(a, b history.Event) bool { return a.At == b.At && a.Kind == b.Kind && a.Worker == b.Worker }
	if old := from.History.Events; err == nil && !slices.EqualFunc(old, h.Events[:min(len(old), len(h.Events))], same) {
		err = errChance
	}
	return p, err
}
