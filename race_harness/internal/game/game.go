// Package game has the rules for a person as the scheduler, who chooses whose
// command runs, when time passes and where a fault strikes, until the lock breaks.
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

// The limits of a game: more workers would make hints too slow.
const (
	MinWorkers = 2
	MaxWorkers = 4
)

const lease = time.Second

// Rules say what the player is after, and by what means.
type Rules struct {
	Workers int
	Goals   []analysis.Kind // any of these wins; hints prefer the first
	Means   []schedule.Kind // the faults that are allowed, and Slow if it is of use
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

// Features reports whether a player should be offered this verb.
func (r Rules) Features(v Verb) bool {
	switch v {
	case Run:
		return true
	case Wait, Tick:
		return len(r.Means) > 0
	case Wake:
		return r.Features(Stall) || r.Features(Slow)
	}
	return slices.Contains(r.Means, v.Move())
}

// Allows reports whether the rules have this verb at all. They can forbid only
// faults: the search may use any other move, and so may a hint.
func (r Rules) Allows(v Verb) bool { return !v.Move().IsFault() || r.Features(v) }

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

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

const errChance = Refusal("This lock acts by chance, as a random retry delay does, and the same moves led somewhere else. " +
	"A game needs a lock that repeats itself: make the delay fixed, or let explore sample the lock.")

// Start returns the position before the first action.
func (g *Game) Start(ctx context.Context) (Position, error) {
	if g.Workers < MinWorkers || g.Workers > MaxWorkers {
		return Position{}, sim.Settingf("workers: got %d, want %d to %d", g.Workers, MinWorkers, MaxWorkers)
	}
	lock, err := sim.Calibrate(ctx, g.Run, sim.Config{Lock: g.Lock, Workers: g.Workers, Increments: 1, Lease: lease})
	if err != nil {
		return Position{}, err
	}
	g.Lock = lock
	return g.reach(ctx, nil)
}

// play sets up a new race for player, and records it in h.
func (g *Game) play(ctx context.Context, h *history.History, player func(*schedule.Execution)) (analysis.Verdict, error) {
	cfg := sim.Config{Lock: g.Lock, Observe: func(setup history.Setup, e history.Event) {
		h.Setup, h.Events = setup, append(h.Events, e)
	}}
	blank := schedule.Schedule{Lock: g.Lock.Name, Workers: g.Workers, Increments: 1, Lease: lease}
	v, err := schedule.Play(ctx, g.Run, cfg, blank, player)
	if errors.Is(err, schedule.ErrDiverged) {
		return v, cmp.Or(ctx.Err(), error(errChance))
	}
	return v, err
}

// reach plays moves from the start, and returns where they lead.
func (g *Game) reach(ctx context.Context, moves []schedule.Move) (Position, error) {
	p := Position{rules: g.Rules, moves: moves}
	var h history.History
	v, err := g.play(ctx, &h, func(race *schedule.Execution) {
		race.Follow(begun(moves))
		p.options, p.Schedule, p.Now = race.Position(), race.Schedule(), race.World().Now()
		p.History = history.History{Setup: race.World().Setup, Events: slices.Clip(h.Events)}
		for w := range history.Worker(g.Workers) {
			for _, r := range race.Held(w) {
				p.Waiting = append(p.Waiting, r.Event())
			}
			if late := race.Late(w); late != nil {
				p.Waiting = append(p.Waiting, late.Event())
			}
		}
	})
	if p.Over() {
		p.History = h // with its last event, which says whether it was a deadlock
	}
	p.Verdict, p.states = v, statesAfter(g.Workers, p.History.Events)
	return p, err
}

// after returns the position that further moves lead to.
func (g *Game) after(ctx context.Context, p Position, moves ...schedule.Move) (Position, error) {
	next, err := g.reach(ctx, slices.Concat(p.moves, moves))
	if err == nil && !hasPrefix(next.History.Events, p.History.Events, sameEvent) {
		err = errChance
	}
	next.Notes = p.Notes
	return next, err
}

func sameEvent(a, b history.Event) bool {
	return a.At == b.At && a.Kind == b.Kind && a.Worker == b.Worker
}

func hasPrefix[T any](list, prefix []T, same func(a, b T) bool) bool {
	return len(prefix) <= len(list) && slices.EqualFunc(list[:len(prefix)], prefix, same)
}

func equal[T comparable](a, b T) bool { return a == b }

var (
	begin    = schedule.Move{Kind: schedule.Begin, Worker: history.Nobody}
	passTime = schedule.Move{Kind: schedule.Wait, Worker: history.Nobody}
)

// begun puts Begin among a player's moves: after the skews, which come first.
func begun(moves []schedule.Move) []schedule.Move {
	skews := 0
	for skews < len(moves) && moves[skews].Kind == schedule.Skew {
		skews++
	}
	return slices.Concat(moves[:skews], []schedule.Move{begin}, moves[skews:])
}
