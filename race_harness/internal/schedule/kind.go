package schedule

import (
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Kind is a kind of move. Its value is its letter in a schedule string.
type Kind byte

// The kinds of move.
const (
	Begin Kind = 'B' // start the workers
	Run   Kind = 'R' // serve a worker's command
	Wait  Kind = 'T' // let time pass until something can happen
	Slow  Kind = 'L' // once in a game: hold one command back, for less than a lease
	Wake  Kind = 'W' // end a Stall or a Slow

	Stall  Kind = 'S' // hold all of a worker's traffic, for a lease or longer
	Crash  Kind = 'C' // kill a worker
	Drop   Kind = 'D' // serve a command and lose the reply
	Lose   Kind = 'X' // lose a command on its way, with its connection
	Lag    Kind = 'G' // before Begin: set a worker's clock back
	Skew   Kind = 'K' // before Begin: set a worker's clock ahead
	Forget Kind = 'F' // roll back a holder's grant

	// A handshake, such as PING, is no move of its own. Only a search stops at one,
	// to make one of these two moves.
	Pass          Kind = 'P' // serve it; a schedule leaves this out
	LoseHandshake Kind = 'H' // in a schedule, its Nth counts the handshakes passed before

	// Default stands in a schedule for [Position.Default].
	Default Kind = 0
)

// A rule is all that the game knows of a kind of move.
type rule struct {
	kind  Kind
	name  string
	fault bool
	// ways is how many such moves a worker has: one for each command that the
	// move could take, or just one.
	ways func(*Execution, history.Worker) int
	make func(*Execution, Move)
}

// rules has a row for each kind of move. Its order is the order of a position's
// options, so the first four must stay as they are.
var rules = []rule{
	{Begin, "begin", false, nil, (*Execution).begin},
	{Run, "run", false, (*Execution).ready, func(g *Execution, m Move) { g.world.Serve(g.Held(m.Worker)[m.Nth]) }},
	{Wait, "wait", false, nil, (*Execution).wait},
	{Wake, "wake", false, when((*Execution).mayWake), (*Execution).wake},
	{Slow, "slow", false, when((*Execution).maySlow), (*Execution).slow},

	{Stall, "stall", true, when((*Execution).atCommand), (*Execution).stall},
	{Crash, "crash", true, when((*Execution).atCommand), func(g *Execution, m Move) { g.world.Crash(m.Worker) }},
	{Drop, "drop", true, (*Execution).ready, func(g *Execution, m Move) { g.world.Drop(g.Held(m.Worker)[m.Nth]) }},
	{Skew, "skew", true, when((*Execution).maySkew), (*Execution).skew},
	{Forget, "forget", true, when((*Execution).mayForget), func(g *Execution, m Move) { g.world.Forget(m.Worker) }},
	{Lose, "lose", true, (*Execution).ready, func(g *Execution, m Move) { g.world.Lose(g.Held(m.Worker)[m.Nth]) }},
	{Lag, "lag", true, when((*Execution).maySkew), func(g *Execution, m Move) { g.world.Lag(m.Worker) }},
	{Pass, "pass", false, nil, func(g *Execution, _ Move) { g.world.Serve(g.handshake) }},
	{LoseHandshake, "lose a handshake", true, nil, func(g *Execution, _ Move) { g.world.Lose(g.handshake) }},
}

func when(possible func(*Execution, history.Worker) bool) func(*Execution, history.Worker) int {
	return func(g *Execution, w history.Worker) int {
		if possible(g, w) {
			return 1
		}
		return 0
	}
}

var (
	// Faults lists the kinds of move that are faults.
	Faults []Kind
	ruleOf [256]rule
)

func init() {
	ruleOf[Default].name = "default"
	for _, r := range rules {
		ruleOf[r.kind] = r
		if r.fault && r.ways != nil {
			Faults = append(Faults, r.kind)
		}
	}
}

// IsFault reports whether k is a fault.
func (k Kind) IsFault() bool { return ruleOf[k].fault }

func (k Kind) String() string { return ruleOf[k].name }
