package game

import (
	"strconv"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// An Action is one thing that the player does. It stands for one move of the
// schedule, or for several that need no decision in between. People keep games
// as lists of actions, so what an action does never changes.
type Action struct {
	Verb   Verb
	Worker history.Worker // Nobody for Wait and Tick
	Nth    int            // which of its waiting commands, the oldest being 0
}

// A Verb is a kind of action.
type Verb string

// The verbs that the rules single out. [Verbs] has them all.
const (
	Run   Verb = "run"
	Wait  Verb = "wait"
	Tick  Verb = "tick"
	Stall Verb = "stall"
	Slow  Verb = "slow"
	Wake  Verb = "wake"
)

// Verbs lists all that a player can do: the move that each verb makes, and what it is for.
var Verbs = []struct {
	Verb Verb
	Move schedule.Kind
	Help string
}{
	{Run, schedule.Run, "runs a worker's next command"},
	{Wait, schedule.Wait, "lets time pass until there is something to decide"},
	{Tick, schedule.Wait, "lets time pass only until the next command is sent"},
	{Stall, schedule.Stall, "cuts a worker off from Redis for a lease or longer"},
	{Slow, schedule.Slow, "delays one command by less than a lease, once in a game"},
	{Wake, schedule.Wake, "lets a worker that is held up go on"},
	{"crash", schedule.Crash, "kills a worker"},
	{"drop", schedule.Drop, "runs a command, but its reply never arrives"},
	{"lose", schedule.Lose, "loses a command on its way, so that Redis never runs it"},
	{"skew", schedule.Skew, "sets a worker's clock ahead, before its first move"},
	{"lag", schedule.Lag, "sets a worker's clock back, before its first move"},
	{"forget", schedule.Forget, "takes a holder's lock away, as a failover can"},
}

// Move returns the kind of move that v makes, or schedule.Default if v is no verb.
func (v Verb) Move() schedule.Kind {
	for _, row := range Verbs {
		if row.Verb == v {
			return row.Move
		}
	}
	return schedule.Default
}

// NeedsWorker reports whether v is done to a worker.
func (v Verb) NeedsWorker() bool { return v.Move() != schedule.Default && v.Move() != schedule.Wait }

// SetsClock reports whether v's move is one that comes before the race.
func (v Verb) SetsClock() bool { return v.Move() == schedule.Skew || v.Move() == schedule.Lag }

// On returns the action that does v to w, or to nobody if v needs no worker.
func (v Verb) On(w history.Worker) Action {
	if !v.NeedsWorker() {
		w = history.Nobody
	}
	return Action{Verb: v, Worker: w}
}

func (a Action) move() schedule.Move {
	return schedule.Move{Kind: a.Verb.Move(), Worker: a.Worker, Nth: a.Nth}
}

// String returns the like of "a", "a2", "stall a" or "wait".
func (a Action) String() string {
	target := strings.ToLower(a.Worker.String())
	if a.Nth > 0 && a.Verb.NeedsWorker() {
		target += strconv.Itoa(a.Nth + 1)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(a.Verb), string(Run)) + " " + target)
}

// MarshalText writes an action as its String.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// ParseAction returns the action whose String is name, in a game of so many workers.
func ParseAction(name string, workers int) (Action, bool) {
	for _, row := range Verbs {
		for w := range history.Worker(workers) {
			for a := row.Verb.On(w); a.Nth < 9; a.Nth++ {
				if a.String() == name {
					return a, true
				}
			}
		}
	}
	return Action{}, false
}
