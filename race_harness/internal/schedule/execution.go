package schedule

import (
	"context"
	"errors"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// An Execution is a race that is played one move at a time.
type Execution struct {
	// StopsAtHandshakes makes a position of each handshake in Lock and Unlock.
	StopsAtHandshakes bool
	handshake         *sim.Request // that it has stopped at
	passed            int          // handshakes, since the latest move in the schedule

	world    *sim.World
	analysis analysis.Analysis
	digest   digest
	played   Schedule
	running  history.Worker
	options  []Option

	begun   bool
	waits   int // how often time has passed
	faulted bool
	slowed  *sim.Request // the command that was made late, if any
	ticked  bool         // a holder has sent a command while its write was late
	again   bool         // that holder has since got the lock anew
	workers [MaxWorkers]worker
}

// worker is what the rules need to know of a worker, beside its state.
type worker struct {
	touched bool // by a move
	delay   delay
	held    []*sim.Request
	sent    []served // the latest commands of its current call
}

// served is a command that Redis has run.
type served struct {
	server  int
	command history.Command
	changed bool // Redis
	at      int  // Execution.waits, at the time
}

func servedOf(e history.Event) served {
	return served{server: e.Server, command: e.Command, changed: len(e.Changes) > 0}
}

// is reports whether r is the same command, but for its tokens.
func (s served) is(r *sim.Request) bool {
	return s.server == r.Server() && slices.EqualFunc(s.command, r.Command, func(a, b string) bool {
		return a == b || history.DropTokens(a) == history.DropTokens(b)
	})
}

// Play sets up the game that s describes, and hands it to player with no move
// made. Of cfg it uses all that s does not say.
func Play(ctx context.Context, run sim.Runner, cfg sim.Config, s Schedule, player func(*Execution)) (analysis.Verdict, error) {
	if err := s.Check(); err != nil {
		return analysis.Verdict{}, err
	}
	cfg.Workers, cfg.Increments, cfg.Lease, cfg.Work = s.Workers, s.Increments, s.Lease, 0
	s.Moves, s.Trace = nil, 0
	g := &Execution{played: s, running: history.Nobody}
	err := run(ctx, cfg, func(w *sim.World) {
		g.world = w
		g.analysis.Begin(w.Setup)
		w.Watch(g.observe)
		g.options = g.findOptions()
		player(g)
	})
	if err != nil {
		return analysis.Verdict{}, err
	}
	return g.analysis.Verdict(), nil
}

func (g *Execution) observe(e history.Event) {
	g.analysis.Observe(g.world.Setup, e)
	g.digest.observe(e)
	if e.Worker == history.Nobody {
		return
	}
	w := &g.workers[e.Worker]
	w.touched = w.touched || e.Command != nil || e.Kind.IsFault()
	g.faulted = g.faulted || e.Kind.IsFault()
	switch {
	case e.Kind.IsCommand():
		g.played.Trace = trace(g.played.Trace, e)
		g.ticked = g.ticked || g.world.State(e.Worker).Delayed && g.slowed.Kind == history.Write
		c := servedOf(e)
		c.at = g.waits
		// Of the commands from before the last sleep, one of each name will do.
		w.sent = slices.DeleteFunc(w.sent, func(old served) bool { return old.at < c.at-1 && old.command[0] == c.command[0] })
		w.sent = append(w.sent, c)
	case e.Kind == history.Locked:
		g.again = g.again || g.slowed != nil && g.slowed.Kind == history.Write && g.slowed.Worker == e.Worker
	case e.Kind == history.LockCalled || e.Kind == history.UnlockCalled:
		w.sent = nil
	case e.Kind == history.Crashed || e.Kind == history.Finished:
		w.delay = delay{}
	}
}

// Make makes a move, and reports whether the position allowed it.
func (g *Execution) Make(m Move) bool {
	here := Position{Options: g.options}
	if len(here.Options) == 0 {
		return false
	}
	usual := here.Default(g.running)
	if m.Kind == Default {
		m = usual
	}
	if !here.Allows(m) {
		return false
	}
	g.note(m, usual)
	if len(g.played.Moves)+g.passed >= maxMoves {
		g.world.Fail(errors.New("the lock spins: it sends commands without end and never gets anywhere"))
	}
	ruleOf[m.Kind].make(g, m)
	if g.StopsAtHandshakes {
		g.handshake = g.world.SettleToHandshake()
	} else {
		g.handshake = nil
		g.world.Settle()
	}
	g.followTTLs()
	g.sortHeld()
	g.running = m.Running()
	g.options = g.findOptions()
	return true
}

// note adds a move to the schedule.
func (g *Execution) note(m, usual Move) {
	switch {
	case m.Kind == Pass:
		g.passed++
		return
	case m.Kind == LoseHandshake:
		m.Nth = g.passed
	case m == usual:
		m = Move{}
	}
	g.played.Moves, g.passed = append(g.played.Moves, m), 0
}

func (g *Execution) sortHeld() {
	for id := range g.workers {
		g.workers[id].held = nil
	}
	for _, r := range g.world.Held() {
		if !r.Handshake() && (r != g.slowed || !g.world.State(r.Worker).Delayed) {
			g.workers[r.Worker].held = append(g.workers[r.Worker].held, r)
		}
	}
}

// Held returns a worker's commands that wait at the gate, oldest first, without
// one that is being made late.
func (g *Execution) Held(id history.Worker) []*sim.Request { return g.workers[id].held }

// Waiting is Held with the command that a Slow is holding back. The others
// overtake that one, unless a stall holds them up too.
func (g *Execution) Waiting(id history.Worker) []*sim.Request {
	switch state, late := g.world.State(id), []*sim.Request{g.slowed}; {
	case state.Delayed && state.Stalled:
		return slices.Concat(late, g.Held(id))
	case state.Delayed:
		return slices.Concat(g.Held(id), late)
	}
	return g.Held(id)
}

// World returns the race, for looking at. Only Make may change it.
func (g *Execution) World() *sim.World { return g.world }

// Verdict returns the verdict on the game so far.
func (g *Execution) Verdict() analysis.Verdict { return g.analysis.Verdict() }

// Running returns the worker whose move it would be by default, or Nobody.
func (g *Execution) Running() history.Worker { return g.running }

// Options returns the moves that can be made, which is quicker than Position.
func (g *Execution) Options() []Option { return g.options }

// Schedule returns the moves made so far.
func (g *Execution) Schedule() Schedule {
	s := g.played
	s.Moves = slices.Clip(s.Moves)
	return s
}
