package game

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// Do returns the position after the player's action. It returns a Refusal if
// the game does not offer the action, or if a Run or a Wake would not come about.
func (g *Game) Do(ctx context.Context, p Position, a Action) (Position, error) {
	if !p.Offers(a.Verb) {
		return p, Refusef("This level has no %s.", a.Verb)
	}
	next, err := g.Follow(ctx, p, a)
	if err == nil && (a.Verb == Run || a.Verb == Wake) && next.Win() == "" && next.moves[len(next.moves)-1] != a.move() {
		return p, p.needsTime(a)
	}
	return next, err
}

// Check returns the error that Do would. It tries the action only if it must.
func (g *Game) Check(ctx context.Context, p Position, a Action) error {
	if p.Offers(a.Verb) && (p.options.Allows(a.move()) || a.Verb.SetsClock() || a.Verb == Wait && p.Offers(Stall)) {
		return p.check(a)
	}
	_, err := g.Do(ctx, p, a)
	return err
}

// Follow is Do for a game that was saved. It takes any action that the race
// allows, unless it is a fault that the rules forbid.
func (g *Game) Follow(ctx context.Context, p Position, a Action) (next Position, err error) {
	if err := p.check(a); err != nil {
		return p, err
	}
	p.Notes = nil
	switch {
	case a.Verb == Wait:
		next, err = g.wait(ctx, p)
	case a.Verb.SetsClock():
		// A clock is set before the race. Nothing has come of this one yet, so
		// the other moves still stand.
		next, err = g.after(ctx, Position{}, slices.Concat([]schedule.Move{a.move()}, p.moves)...)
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
			next.Notes = append(next.Notes, "Two workers are inside at once. That is no harm yet.")
		case f.Kind.Harmful():
			next.Notes = append(next.Notes, fmt.Sprintf("That is %s, but the goal is %s.", Words(f.Kind), Words(g.Goals...)))
		}
	}
	return next, nil
}

// resume runs or wakes a worker that is asleep or held up. It lets time pass
// first, if nobody else can move.
func (g *Game) resume(ctx context.Context, p Position, a Action) (_ Position, err error) {
	if p.Asleep(a.Worker) {
		p, err = g.after(ctx, p, passTime)
	} else if !p.MayWake(a.Worker) {
		p, err = g.wait(ctx, p)
	}
	for _, m := range []schedule.Move{Wake.On(a.Worker).move(), a.move()} {
		if err == nil && p.Win() == "" && p.options.Allows(m) {
			p, err = g.after(ctx, p, m)
		}
	}
	return p, err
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
		case obstacle.Kind == schedule.Run && !p.Offers(Stall):
			return p, Refusef("Time stands still until %s has run its command, since this level has no stall.", w)
		case obstacle.Kind == schedule.Run:
			p.Notes = append(p.Notes, fmt.Sprintf("%s has a command waiting, so for time to pass it is stalled.", w))
			moves = append(moves, Stall.On(w).move())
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
	var h history.History
	newWake := func(o schedule.Option) bool { return o.Kind == schedule.Wake && !p.options.Allows(o.Move) }
	movesLock := func(e history.Event) bool {
		return e.Kind == history.Locked || slices.ContainsFunc(e.Changes, func(c history.Change) bool { return c.After.Name == h.LockKey })
	}
	_, err = g.replay(ctx, &h, p.moves, func(race *schedule.Execution) {
		for here := race.Position(); len(here.Options) > 0 && !slices.ContainsFunc(here.Options, newWake); here = race.Position() {
			m, before := here.Default(race.Running()), len(h.Events)
			polls := m.Kind == schedule.Run && race.World().State(m.Worker).Phase == history.Locking
			race.Make(m) // only that can tell whether a poll leaves the lock as it is
			if m != passTime && (!polls || slices.ContainsFunc(h.Events[before:], movesLock)) {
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
