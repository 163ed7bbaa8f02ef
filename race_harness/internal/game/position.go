package game

import (
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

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
	running history.Worker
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
	goOn := a.Nth == 0 && (a.Verb == Run || a.Verb == Wake)
	switch {
	case state.Phase == history.Dead:
		return Refusef("%s is dead.", w)
	case state.Phase == history.Done:
		return Refusef("%s is done.", w)
	case a.Verb.SetsClock() && moved:
		return Refusal("A clock can be set only once, before its worker's first move.")
	case a.Verb == Wake && !state.HeldUp():
		return Refusef("%s is neither stalled nor slow.", w)
	case a.Verb.SetsClock(), goOn && (p.MayWake(w) || p.options.Allows(passTime)):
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
	why := "is asleep until its next try"
	if !p.Asleep(a.Worker) {
		why = "stays held up until time has passed"
	} else if a.Verb != Run {
		why = "is asleep, and a fault strikes only at a command"
	}
	if next := p.options.Options[0]; next.Kind == schedule.Run && !p.Offers(Stall) {
		return Refusef("%s %s. No time passes while %s has a command to run.", a.Worker, why, next.Worker)
	}
	return Refusef("%s %s. Let time pass first.", a.Worker, why)
}
