package schedule

import (
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// This file has the functions that the table of rules names: when each kind of
// move can be made, and what it does.

// A delay is a Stall or a Slow in progress.
type delay struct {
	earliest, latest time.Duration // when it may end, and when it must
	wait             *sim.Wait     // for the keys to run out during a stall
}

func (g *Execution) begin(Move) {
	g.begun = true
	for id := range history.Worker(g.world.Workers) {
		g.world.Launch(id)
	}
}

// ready returns how many of a worker's commands could be served now.
func (g *Execution) ready(id history.Worker) int {
	if g.world.State(id).Stalled || g.resting(id) {
		return 0
	}
	return len(g.Held(id))
}

// atCommand reports whether a fault could strike a worker now. Between commands
// it would come to the same as at the next one.
func (g *Execution) atCommand(id history.Worker) bool {
	state := g.world.State(id)
	return g.ready(id) > 0 || state.Delayed && !state.Stalled
}

// resting reports whether a worker has sent the same command so often, with no
// time passing, that it seems to poll without sleeping. It would stop the clock,
// so it rests for a tenth of a lease.
func (g *Execution) resting(id history.Worker) bool {
	limit, held := MaxRepeats, g.Held(id)
	if g.played.s1 {
		limit = 3
	}
	repeats := 0
	for _, earlier := range g.workers[id].sent {
		if len(held) > 0 && earlier.at == g.waits && earlier.is(held[0]) {
			repeats++
		}
	}
	return repeats >= limit
}

// Resting reports whether a worker is being kept from polling without sleeping.
func (g *Execution) Resting() bool {
	for id := range history.Worker(g.world.Workers) {
		if g.resting(id) {
			return true
		}
	}
	return false
}

func (g *Execution) wait(Move) {
	if d := g.overstaying(); d != nil {
		d.wait.Since, d.latest = g.world.Now(), g.world.Now()+g.world.Patience()
	}
	g.world.Sleep(g.waitLimit())
	g.waits++
}

// waitLimit returns how far time may pass before there is a choice to make. That
// is no time at all if a delay must end first.
func (g *Execution) waitLimit() time.Duration {
	now, until := g.world.Now(), sim.Never
	for id := range history.Worker(g.world.Workers) {
		state, d := g.world.State(id), g.workers[id].delay
		if !state.Stalled && len(g.Held(id)) > 0 {
			until = min(until, now+g.world.Lease/10)
		}
		switch {
		case state.Stalled && now < d.earliest:
			until = min(until, d.earliest)
		case state.Stalled && !g.played.s1:
			until = min(until, d.latest, g.world.NextExpiry())
		case state.HeldUp():
			until = min(until, d.latest)
		}
	}
	return until
}

// mayWake lets a stall end after a lease. One that began in the middle of a
// renewal may end as soon as another worker is inside, who would be gone by then.
func (g *Execution) mayWake(id history.Worker) bool {
	state := g.world.State(id)
	return state.HeldUp() && g.world.Now() >= g.workers[id].delay.earliest ||
		state.Stalled && g.ticked && state.Phase == history.Holding && g.othersInside(id)
}

func (g *Execution) othersInside(id history.Worker) bool {
	return slices.ContainsFunc(g.analysis.Inside(), func(w history.Worker) bool { return w != id })
}

func (g *Execution) wake(m Move) {
	g.workers[m.Worker].delay = delay{}
	g.world.Resume(m.Worker)
}

func (g *Execution) maySlow(id history.Worker) bool {
	return !g.played.s1 && g.slowed == nil && g.ready(id) > 0
}

// slow holds a command for up to nine tenths of the lock's TTL. With only one
// such delay in a game, no lock that keeps its lease can run out.
func (g *Execution) slow(m Move) {
	now := g.world.Now()
	g.slowed = g.Held(m.Worker)[0]
	g.workers[m.Worker].delay = delay{earliest: now + 1, latest: now + g.world.TTL()*9/10}
	g.world.Slow(g.slowed)
}

func (g *Execution) stall(m Move) {
	now, lease := g.world.Now(), g.world.Lease
	d := delay{earliest: now + lease, latest: now + 2*lease}
	if !g.played.s1 {
		d.wait = &sim.Wait{Since: now}
	}
	g.workers[m.Worker].delay = d
	g.world.Stall(m.Worker)
}

// followTTLs lets a stall go on while another worker waits: until the keys have
// run out, however often they are extended, and it has had time to notice.
func (g *Execution) followTTLs() {
	w := g.world
	for id := range history.Worker(w.Workers) {
		d := &g.workers[id].delay
		if d.wait == nil {
			continue
		}
		end := w.End(d.wait)
		d.latest = d.earliest + w.Lease
		for other := range history.Worker(w.Workers) {
			if w.Active(other) && !w.State(other).Stalled {
				d.latest = end
			}
		}
	}
}

// overstaying returns a stall that is due to end, although a waiter has slept
// through all of it since the lock ran out.
func (g *Execution) overstaying() *delay {
	for id := range g.world.Workers {
		if d := &g.workers[id].delay; d.wait != nil && g.world.Now() >= d.latest && g.world.Asleep(d.wait.Expiry) {
			return d
		}
	}
	return nil
}

func (g *Execution) maySkew(id history.Worker) bool {
	return !g.begun && !g.world.State(id).Skewed && !g.world.State(id).Lagged
}

func (g *Execution) skew(m Move) {
	if g.played.s1 {
		g.world.SkewEnvNow(m.Worker)
	} else {
		g.world.Skew(m.Worker)
	}
}

func (g *Execution) mayForget(id history.Worker) bool { return g.atCommand(id) && g.world.Granted(id) }
