package schedule

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// findOptions lists the moves in the order of the rules: commands first, then
// time, then faults.
func (g *Execution) findOptions() (options []Option) {
	if g.world.Over() {
		return nil
	}
	if r := g.handshake; r != nil {
		lose := Move{Kind: LoseHandshake, Worker: r.Worker}
		return []Option{{Move: Move{Kind: Pass, Worker: g.running}}, {Move: lose, OutOfBounds: g.slowed != nil}}
	}
	var equal [MaxWorkers]bool
	for id := range history.Worker(g.world.Workers) {
		equal[id] = g.hasEqual(id)
	}
	for _, r := range rules {
		// Time passes only when no command can run.
		if r.kind == Begin && !g.begun || r.kind == Wait && len(options) == 0 && g.waitLimit() > g.world.Now() {
			options = append(options, Option{Move: Move{Kind: r.kind, Worker: history.Nobody}})
		}
		for id := history.Worker(0); r.ways != nil && int(id) < g.world.Workers; id++ {
			for nth := range r.ways(g, id) {
				m := Move{r.kind, id, nth}
				options = append(options, Option{
					Move: m, Symmetric: equal[id] || g.hasEqualServer(m), Costly: g.costly(m, options), OutOfBounds: g.outOfBounds(m),
				})
			}
		}
	}
	// This Wait comes last, since the Wake before it is the default move.
	if g.overstaying() != nil && options[0].Kind == Wake {
		options = append(options, Option{Move: Move{Kind: Wait, Worker: history.Nobody}})
	}
	return options
}

// hasEqual reports whether an earlier worker is interchangeable with id.
func (g *Execution) hasEqual(id history.Worker) bool {
	if g.workers[id].touched {
		return false
	}
	for earlier := range id {
		if !g.workers[earlier].touched && slices.EqualFunc(g.Held(earlier), g.Held(id), func(a, b *sim.Request) bool {
			return servedOf(a.Event()).is(b)
		}) {
			return true
		}
	}
	return false
}

// hasEqualServer reports whether m takes a command that its worker has also sent,
// earlier, to an interchangeable server.
func (g *Execution) hasEqualServer(m Move) bool {
	if m.Nth == 0 {
		return false
	}
	held := g.Held(m.Worker)
	r := held[m.Nth]
	return slices.ContainsFunc(held[:m.Nth], func(earlier *sim.Request) bool {
		return earlier.Server() != r.Server() && g.digest.servers[earlier.Server()] == g.digest.servers[r.Server()] &&
			slices.Equal(earlier.Command, r.Command)
	})
}

// costly reports whether m passes over commands that are all for other servers,
// or puts a poll that changes Redis before another waiter's. Polls that change
// nothing need no such bound: in any order, they lead to the same position.
func (g *Execution) costly(m Move, earlier []Option) bool {
	held := g.Held(m.Worker)
	if m.Nth > 0 {
		return !slices.ContainsFunc(held[:m.Nth], func(r *sim.Request) bool { return r.Server() == held[m.Nth].Server() })
	}
	sent := g.workers[m.Worker].sent
	justWoke := len(sent) > 0 && sent[len(sent)-1].at < g.waits
	return m.Kind == Run && justWoke && g.RepeatsPoll(m.Worker) && len(earlier) > 0 && g.RepeatsPoll(earlier[0].Worker) &&
		slices.ContainsFunc(sent, func(c served) bool { return c.changed })
}

// outOfBounds holds the search's bounds on Slow. A delay could begin at any
// command, end at any moment, and be combined with any fault, which would
// multiply the number of games by hundreds. The search tries:
//
//   - a delay of any command but a repeated poll, in a game with no fault so far;
//   - its end when the late worker sends another command, when another worker
//     is inside, and as late as possible;
//   - a fault only once a watchdog has ticked during slow work, and not at a
//     repeated poll;
//   - a stall of the slow worker in its next hold, so that another has waited for
//     over a lease and still meets a live lock.
func (g *Execution) outOfBounds(m Move) bool {
	switch {
	case m.Kind == Slow:
		return g.faulted || g.RepeatsPoll(m.Worker)
	case m.Kind == Wake && !g.world.State(m.Worker).Stalled:
		return len(g.Held(m.Worker)) == 0 && !g.othersInside(m.Worker) && g.world.Now() < g.workers[m.Worker].delay.latest
	case m.Kind == Stall && g.again && m.Worker == g.slowed.Worker && g.world.State(m.Worker).Phase == history.Holding:
		return false
	case m.Kind.IsFault() && g.slowed != nil:
		justSent := slices.ContainsFunc(g.workers[m.Worker].sent, func(c served) bool { return c.at == g.waits })
		return !g.ticked || g.RepeatsPoll(m.Worker) || len(g.Held(m.Worker)) == 0 && !justSent
	default:
		return false
	}
}

// RepeatsPoll reports whether a worker waits in Lock, and is about to ask what it
// has asked before it last slept.
func (g *Execution) RepeatsPoll(id history.Worker) bool {
	held := g.Held(id)
	return g.world.State(id).Phase == history.Locking && len(held) > 0 &&
		slices.ContainsFunc(g.workers[id].sent, func(c served) bool { return c.at < g.waits && c.command[0] == held[0].Command[0] })
}
