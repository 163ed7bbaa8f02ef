package scenario

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A driver plays the network for a scenario: it serves each command 1 to 3
// ms after it was sent, except those that the scenario holds back.
type driver struct {
	*sim.World
	random *rand.Rand
	place  Place
	served []int // of each worker's commands that have the place's name

	transits map[*sim.Request]transit
	latest   map[history.Worker]transit

	holding func(*sim.Request) bool
	inStep  bool           // everyone runs one command per round
	round   []*sim.Request // what is left of the current round

	lockWritten bool
	wanted      func(history.Event) bool
	found       *history.Event
}

// A transit is a command's way to Redis. The seed decides its length, and its
// rank among those that arrive together.
type transit struct {
	sent, arrives time.Duration
	rank          uint64
}

func newDriver(w *sim.World, seed int64, at Place) *driver {
	d := &driver{
		World: w, place: at, served: make([]int, w.Workers), random: rand.New(rand.NewPCG(uint64(seed), 0)),
		transits: map[*sim.Request]transit{}, latest: map[history.Worker]transit{}, wanted: nothing,
	}
	d.holdNothing()
	w.Watch(func(e history.Event) {
		d.followPlace(e)
		d.lockWritten = d.lockWritten || changesLock(e)
		if d.found == nil && d.wanted(e) {
			found := e // or every event would be put on the heap
			d.found = &found
		}
	})
	return d
}

// launch starts the first n workers, together.
func (d *driver) launch(n int) {
	for id := range history.Worker(n) {
		d.Launch(id)
	}
}

// firstHolder runs the race until a worker has read the counter. It reports
// false if no lock stands behind that read, which leaves nothing to strike.
func (d *driver) firstHolder() (history.Worker, bool) {
	read, ok := d.until(sim.Never, func(e history.Event) bool { return reads(e) || e.Wrote() })
	return read.Worker, ok && d.lockWritten
}

// until runs the race until a wanted event has happened, for at most limit.
func (d *driver) until(limit time.Duration, wanted func(history.Event) bool) (history.Event, bool) {
	d.wanted, d.found = wanted, nil
	d.run(limit, func() bool { return d.found != nil })
	d.wanted = nothing
	if d.found == nil {
		return history.Event{}, false
	}
	return *d.found, true
}

// untilExpired runs the race until a wanted event has happened, for as long as
// that could take: until the lock has run out, and each waiter has asked again.
func (d *driver) untilExpired(wanted func(history.Event) bool) {
	wait := sim.Wait{Since: d.Now()}
	for found := false; !found && !d.Over() && (d.Now() < d.End(&wait) || d.Asleep(wait.Expiry)); {
		_, found = d.until(max(d.End(&wait)-d.Now(), d.Lease/10), wanted)
	}
}

func (d *driver) holdWrite(by history.Worker) { d.holding = writeBy(by) }

func (d *driver) holdNothing() { d.holding = func(*sim.Request) bool { return false } }

// run serves commands as they arrive, until done, for at most limit.
func (d *driver) run(limit time.Duration, done func() bool) {
	end := d.Now() + min(limit, sim.Never-d.Now())
	for !done() {
		d.Settle()
		if done() || d.Over() || d.Now() >= end {
			return
		}
		if r, at := d.next(); at <= d.Now() {
			delete(d.transits, r)
			d.Serve(r)
		} else {
			d.Sleep(min(at, end))
		}
	}
}

// next returns the command to serve next, and when.
func (d *driver) next() (first *sim.Request, at time.Duration) {
	if d.inStep {
		return d.nextInRound()
	}
	best := transit{arrives: sim.Never}
	for _, r := range d.Held() {
		j := d.transit(r)
		if d.holding(r) || d.State(r.Worker).Stalled {
			continue
		}
		if j.arrives < best.arrives || j.arrives == best.arrives && j.rank < best.rank {
			first, best = r, j
		}
	}
	return first, best.arrives
}

// transit returns r's transit. Commands that a worker sends together, as to
// several servers, travel together.
func (d *driver) transit(r *sim.Request) transit {
	j, ok := d.transits[r]
	if ok {
		return j
	}
	j, ok = d.latest[r.Worker]
	if !ok || j.sent != r.Sent {
		latency := time.Duration(1+d.random.IntN(3)) * time.Millisecond
		j = transit{sent: r.Sent, arrives: r.Sent + latency, rank: d.random.Uint64()}
	}
	d.transits[r], d.latest[r.Worker] = j, j
	return j
}

// nextInRound is next while the workers are in step. A round starts when all
// have a command ready, but waits no more than a twentieth of a lease for that.
func (d *driver) nextInRound() (*sim.Request, time.Duration) {
	if len(d.round) == 0 && len(d.Held()) > 0 {
		var round []*sim.Request
		start := time.Duration(0)
		for id := range history.Worker(d.Workers) {
			if i := slices.IndexFunc(d.Held(), func(r *sim.Request) bool { return r.Worker == id }); i >= 0 {
				round, start = append(round, d.Held()[i]), max(start, d.Held()[i].Sent+time.Millisecond)
			} else if d.Active(id) {
				start = sim.Never
			}
		}
		start = min(start, d.Held()[0].Sent+d.Lease/20)
		if start > d.Now() {
			return nil, start
		}
		d.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		d.round = round
	}
	if len(d.round) == 0 {
		return nil, sim.Never
	}
	r := d.round[0]
	d.round = d.round[1:]
	return r, d.Now()
}

// What scenarios wait for.

func nothing(history.Event) bool { return false }

func reads(e history.Event) bool { return e.Kind == history.Read && !e.Refused }

func changesLock(e history.Event) bool { return e.Kind == history.Served && len(e.Changes) > 0 }

func anyExpiry(e history.Event) bool { return e.Kind == history.Expired }

func anyone(kind history.Kind) func(history.Event) bool { return other(history.Nobody, kind) }

func other(than history.Worker, kind history.Kind) func(history.Event) bool {
	return func(e history.Event) bool { return e.Kind == kind && e.Worker != than }
}

func writeBy(w history.Worker) func(*sim.Request) bool {
	return func(r *sim.Request) bool { return r.Worker == w && r.Kind == history.Write }
}
