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
		if _, old := p.Verdict.First(f.Kind); !old && next.Win() == "" && (f.Kind.Harmful() || f.Kind == analysis.Overlap) {
			next.Notes = append(next.Notes, fmt.Sprintf("That is %s, but the goal is %s.", Words(f.Kind), Words(g.Goals...)))
		}
	}
	return next, nil
}

var passTime = Wait.On(history.Nobody).move()

const errOver = Refusal("The race is over. Undo a move, or restart.")

// check returns a Refusal if the race does not allow the action here.
func (p Position) check(a Action) error {
	switch {
	case p.Over() || p.Win() != "":
		return errOver
	case a.Verb.Move().IsFault() && !p.Offers(a.Verb):
		return Refusef("This level has no %s.", a.Verb)
	case a.Verb == Tick && !p.options.Allows(passTime):
		return Refusal("Time stands still while a command can run, or a delay must end.")
	case !a.Verb.NeedsWorker(), p.options.Allows(a.move()):
		return nil
	}

	w, state := a.Worker, p.states[a.Worker]
	moved := slices.ContainsFunc(p.moves, func(m schedule.Move) bool { return m.Worker == w })
	goesOn := (a.Verb == Run || a.Verb == Wake) && (p.MayWake(w) || p.options.Allows(passTime))
	switch {
	case state.Phase == history.Dead:
		return Refusef("%s is dead.", w)
	case state.Phase == history.Done:
		return Refusef("%s is done.", w)
	case a.Verb.SetsClock() && moved:
		return Refusal("A clock can be set only once, before its worker's first move.")
	case a.Verb == Wake && !state.HeldUp():
		return Refusef("%s is neither stalled nor slow.", w)
	case a.Nth == 0 && (a.Verb.SetsClock() || goesOn):
		return nil
	case p.MayWake(w):
		return Refusef("%s is held up. Wake it first.", w)
	case state.HeldUp() || p.Asleep(w):
		return p.needsTime(a)
	case a.Nth > 0:
		return Refusef("%s does not have %d commands waiting.", w, a.Nth+1)
	case a.Verb == Slow:
		return Refusal("Only one command in a game can be slow.")
	default:
		return Refusef("%s holds no lock for Redis to forget.", w)
	}
}

// needsTime refuses an action on a worker that is asleep or held up, and says
// what can be done instead.
func (p Position) needsTime(a Action) error {
	why := "stays held up until time has passed"
	if p.Asleep(a.Worker) {
		why = "is asleep, and has no command yet"
	}
	if next := p.options.Options[0]; next.Kind == schedule.Run && !p.Offers(Stall) {
		return Refusef("%s %s. No time passes while %s has a command to run.", a.Worker, why, next.Worker)
	}
	return Refusef("%s %s. Let time pass first.", a.Worker, why)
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
