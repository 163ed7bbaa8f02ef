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
	Notes    []string // on what the last one did that the player did not spell out
	Schedule schedule.Schedule

	Now     time.Duration
	History history.History
	Waiting []history.Event // the commands that have yet to run, oldest first and a late one last
	Verdict analysis.Verdict

	rules   Rules
	moves   []schedule.Move // spelled out, and without Begin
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
	return p.states[w].Active() && !p.states[w].HeldUp() && !p.can(schedule.Run, w)
}

// MayWake reports whether a worker is held up, and has been for long enough.
func (p Position) MayWake(w history.Worker) bool { return p.can(schedule.Wake, w) }

func (p Position) can(kind schedule.Kind, w history.Worker) bool {
	return p.options.Allows(schedule.Move{Kind: kind, Worker: w})
}

const errOver = Refusal("The race is over. Undo a move, or restart.")

// Check returns a Refusal if the action cannot be taken here.
func (p Position) Check(a Action) error {
	switch {
	case p.Over() || p.Win() != "":
		return errOver
	case !p.rules.Allows(a.Verb):
		return refusef("This level has no %s.", a.Verb)
	case a.Verb == Tick && !p.options.Allows(passTime):
		return Refusal("Time stands still while a command can run, or a stall must end. Wait instead.")
	case !a.Verb.NeedsWorker(), p.options.Allows(a.move()):
		return nil
	}

	w, state := a.Worker, p.states[a.Worker]
	moved := slices.ContainsFunc(p.moves, func(m schedule.Move) bool { return m.Worker == w })
	goOn := a.Nth == 0 && (a.Verb == Run || a.Verb == Wake)
	switch {
	case state.Phase == history.Dead:
		return refusef("%s is dead.", w)
	case state.Phase == history.Done:
		return refusef("%s is done.", w)
	case a.Verb == Skew && moved:
		return Refusal("A clock can be set only once, before its worker's first move.")
	case a.Verb == Wake && !state.HeldUp():
		return refusef("%s is neither stalled nor slow.", w)
	case a.Verb == Skew, goOn && (p.MayWake(w) || p.options.Allows(passTime)):
		return nil
	case p.MayWake(w):
		return refusef("%s is held up. Wake it first.", w)
	case state.HeldUp():
		return refusef("%s stays held up until time has passed. Wait first.", w)
	case p.Asleep(w) && a.Verb == Run:
		return refusef("%s is asleep. Move another worker, or wait.", w)
	case p.Asleep(w):
		return refusef("%s is asleep, and a fault strikes only at a command. Let time pass first.", w)
	case !p.options.Allows(schedule.Move{Kind: schedule.Run, Worker: w, Nth: a.Nth}):
		return refusef("%s does not have %d commands waiting.", w, a.Nth+1)
	case a.Verb == Slow:
		return Refusal("Only one command in a game can be slow.")
	default:
		return refusef("%s holds no lock for Redis to forget.", w)
	}
}
