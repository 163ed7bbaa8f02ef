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

const lease = time.Second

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

	hinted Position // the latest win that a hint found
}

// A Refusal says why something cannot be done. The game goes on.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refusef formats a Refusal.
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

const errChance = Refusal("This lock acts by chance, as a random retry delay does, and the same moves led somewhere else. " +
	"A game needs a lock that repeats itself: make the delay fixed, or let explore sample the lock.")

// A Position is a game between two actions. It never changes, so to undo an
// action is to keep the position before it.
type Position struct {
	Actions  []Action // that led here
	Notes    []string // on what the last one did that its events do not say
	Schedule schedule.Schedule

	Now     time.Duration
	History history.History
	Waiting []history.Event // the commands that have yet to run, each worker's in the order of Action.Nth
	Verdict analysis.Verdict

	rules   Rules
	moves   []schedule.Move // with the default ones spelled out
	options schedule.Position
	states  history.States
}

// Win returns the failure that has won the game, or nothing.
func (p Position) Win() analysis.Kind {
	for _, f := range p.Verdict.Firsts {
		if slices.Contains(p.rules.Goals, f.Kind) {
			return f.Kind
		}
	}
	return ""
}

// Over reports whether the race has ended.
func (p Position) Over() bool { return len(p.options.Options) == 0 }

// Asleep reports whether a worker could go on, but has no command to run yet.
func (p Position) Asleep(w history.Worker) bool {
	return p.states[w].Active() && !p.states[w].HeldUp() && !p.options.Allows(Run.On(w).move())
}

// MayWake reports whether a worker is held up, and has been for long enough.
func (p Position) MayWake(w history.Worker) bool { return p.options.Allows(Wake.On(w).move()) }

// Offers reports whether the player, and so a hint, may use a verb in this game.
func (p Position) Offers(v Verb) bool {
	heldUp := slices.ContainsFunc(p.states, history.State.HeldUp)
	switch v {
	case Run:
		return true
	case Wait, Tick:
		return heldUp || len(p.rules.Means) > 0
	case Wake:
		return heldUp || p.Offers(Stall) || p.Offers(Slow)
	}
	return slices.Contains(p.rules.Means, v.Move())
}

// Uses reports whether an action of the game so far has this verb.
func (p Position) Uses(v Verb) bool {
	return slices.ContainsFunc(p.Actions, func(a Action) bool { return a.Verb == v })
}

// Start returns the position before the first action.
func (g *Game) Start(ctx context.Context) (p Position, err error) {
	if g.Workers < 2 || g.Workers > 4 { // more would make hints too slow
		return p, sim.Settingf("workers: got %d, want 2 to 4", g.Workers)
	}
	if g.Lock, err = sim.Calibrate(ctx, g.Run, sim.Config{Lock: g.Lock, Workers: g.Workers, Increments: 1, Lease: lease}); err != nil {
		return p, err
	}
	return g.after(ctx, p, schedule.Move{Kind: schedule.Begin, Worker: history.Nobody})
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
		p.options, p.Schedule, p.Now = race.Position(), race.Schedule(), race.World().Now()
		p.History = history.History{Setup: race.World().Setup, Events: slices.Clip(h.Events)}
		for w := range history.Worker(g.Workers) {
			for _, r := range race.Waiting(w) {
				p.Waiting = append(p.Waiting, r.Event())
			}
			p.states = append(p.states, race.World().State(w))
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
