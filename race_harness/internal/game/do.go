package game

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// Do returns the position after an action, or a Refusal.
func (g *Game) Do(ctx context.Context, p Position, a Action) (next Position, err error) {
	if err := p.Check(a); err != nil {
		return p, err
	}
	p.Notes = nil
	switch {
	case a.Verb == Wait:
		next, err = g.wait(ctx, p)
	case a.Verb == Skew:
		// A clock is set before the race. Nothing has come of this one yet, so
		// the other moves still stand.
		next, err = g.reach(ctx, slices.Concat([]schedule.Move{a.move()}, p.moves))
	case p.options.Allows(a.move()):
		next, err = g.after(ctx, p, a.move())
	default:
		next, err = g.resume(ctx, p, a)
	}
	if err != nil {
		return p, err
	}
	next.Actions = slices.Concat(p.Actions, []Action{a})
	for _, f := range next.Verdict.Firsts {
		switch _, old := p.Verdict.First(f.Kind); {
		case old, next.Win() != "":
		case f.Kind == analysis.Overlap:
			next.Notes = append(next.Notes, "Two workers are inside at once. That is no harm yet: make some of it.")
		default:
			next.Notes = append(next.Notes, fmt.Sprintf("That is %s, but the goal is %s.", Words(f.Kind), Words(g.Goals[0])))
		}
	}
	return next, nil
}

// resume runs or wakes a worker that is asleep or held up. It lets time pass
// first, if nobody else can move.
func (g *Game) resume(ctx context.Context, p Position, a Action) (next Position, err error) {
	switch {
	case p.MayWake(a.Worker):
		next = p
	case p.Asleep(a.Worker):
		next, err = g.after(ctx, p, passTime)
	default:
		next, err = g.wait(ctx, p)
	}
	if err == nil && next.MayWake(a.Worker) {
		next, err = g.after(ctx, next, schedule.Move{Kind: schedule.Wake, Worker: a.Worker})
	}
	if err == nil && next.Win() == "" && next.options.Allows(a.move()) {
		next, err = g.after(ctx, next, a.move())
	}
	return next, err
}

// wait lets time pass until there is something to decide.
//
// Time passes only when no command can run. Polls that come to nothing are
// simply run. Any other command is the player's to run, and the player has
// chosen not to: so its worker is stalled.
func (g *Game) wait(ctx context.Context, p Position) (Position, error) {
	for {
		moves, obstacle, err := g.idle(ctx, p)
		switch w := obstacle.Worker; {
		case err != nil:
			return p, err
		case obstacle.Kind == schedule.Run && !g.Allows(Stall):
			return p, refusef("%s has a command waiting. Time stands still until it has run, since this level has no stall.", w)
		case obstacle.Kind == schedule.Run:
			p.Notes = append(p.Notes, fmt.Sprintf("%s has a command waiting, so for time to pass it is stalled.", w))
			moves = append(moves, schedule.Move{Kind: schedule.Stall, Worker: w})
		case obstacle.Kind == schedule.Wake:
			p.Notes = append(p.Notes, fmt.Sprintf("%s has been held up for as long as the rules allow, so it goes on.", w))
			moves = append(moves, obstacle)
		}
		if p, err = g.after(ctx, p, moves...); err != nil || obstacle.Kind != schedule.Run {
			return p, err
		}
	}
}

// idle returns the moves from p that take no decision. If they let no time
// pass, it also returns the move that is in the way.
func (g *Game) idle(ctx context.Context, p Position) (moves []schedule.Move, obstacle schedule.Move, err error) {
	newWake := func(o schedule.Option) bool { return o.Kind == schedule.Wake && !p.options.Allows(o.Move) }
	var h history.History
	_, err = g.play(ctx, &h, func(race *schedule.Execution) {
		race.Follow(begun(p.moves))
		for here := race.Position(); len(here.Options) > 0 && !slices.ContainsFunc(here.Options, newWake); here = race.Position() {
			// Only making a move can tell whether it is an idle poll.
			m, before := here.Default(race.Running()), len(h.Events)
			race.Make(m)
			if m != passTime && (m.Kind != schedule.Run || !isPoll(h, before, m.Worker)) {
				if !slices.Contains(moves, passTime) {
					obstacle = m
				}
				return
			}
			moves = append(moves, m)
		}
	})
	return moves, obstacle, err
}

// isPoll reports whether the events from an index on show no more than a waiter
// that asks for the lock and leaves it as it is.
func isPoll(h history.History, from int, w history.Worker) bool {
	changesLock := func(c history.Change) bool { return c.After.Name == h.LockKey }
	return statesAfter(h.Workers, h.Events[:from])[w].Phase == history.Locking &&
		!slices.ContainsFunc(h.Events[from:], func(e history.Event) bool {
			return e.Kind == history.Locked || slices.ContainsFunc(e.Changes, changesLock)
		})
}

func statesAfter(workers int, events []history.Event) history.States {
	states := make(history.States, workers)
	for _, e := range events {
		states.Observe(e)
	}
	return states
}
