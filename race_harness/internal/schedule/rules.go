package schedule

import (
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// This file has the functions that the table of rules names: when each kind of
// move can be made, and what it does.

// A delay is a Stall or a Slow in progress.
type delay struct {
	earliest, latest time.Duration // when it may end, and when it must
	expiry           time.Duration // of the last key to run out during a stall
	limit            time.Duration // a stall follows no TTL beyond this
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

func (g *Execution) mayWake(id history.Worker) bool {
	return g.world.State(id).HeldUp() && g.world.Now() >= g.workers[id].delay.earliest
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
	d := delay{earliest: now + lease, latest: now + 2*lease, limit: now + history.MaxWaitLeases*lease}
	if g.played.s1 {
		d.limit = 0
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
		if d.limit == 0 {
			continue
		}
		d.expiry = max(d.expiry, w.LastExpiry(d.limit))
		d.latest = d.earliest + w.Lease
		for other := range history.Worker(w.Workers) {
			if w.Active(other) && !w.State(other).Stalled {
				d.latest = max(d.earliest-w.Lease, d.expiry) + w.Patience()
			}
		}
	}
}

func (g *Execution) maySkew(id history.Worker) bool { return !g.begun && !g.world.State(id).Skewed }

func (g *Execution) skew(m Move) {
	if g.played.s1 {
		g.world.SkewEnvNow(m.Worker)
	} else {
		g.world.Skew(m.Worker)
	}
}

func (g *Execution) mayForget(id history.Worker) bool { return g.atCommand(id) && g.world.Granted(id) }
