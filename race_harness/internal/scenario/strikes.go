package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// Strikes are scenarios for finding a lock's own bugs where the search cannot
// run: each fault, in each part of one hold. They need two workers and one
// increment. Run each at all its Places but the zero one.
var Strikes = func() (strikes []Scenario) {
	for _, call := range []struct {
		phase history.Phase
		name  string
	}{{history.Locking, "acquire"}, {history.Holding, "renewal"}, {history.Unlocking, "release"}} {
		for _, fault := range []struct {
			name, summary string
			strike        func(*driver, *sim.Request)
		}{
			{"stall", "a worker is cut off for over a lease, just before a command of its %s", stallBefore},
			{"crash", "a worker dies just after a command of its %s", crashAfter},
			{"lose", "a command of a worker's %s is lost on its way to Redis", lose},
			{"drop", "the reply to a command of a worker's %s is lost", (*driver).Drop},
		} {
			strikes = append(strikes, Scenario{
				Name: fault.name + "-in-" + call.name, Summary: fmt.Sprintf(fault.summary, call.name),
				call: call.phase, play: func(d *driver) { strikeFirst(d, fault.strike) },
			})
		}
	}
	return strikes
}()

const first, second history.Worker = 0, 1

// strikeFirst lets the first worker go ahead alone, and strikes it. Whoever is
// inside after that stays there for a moment, so that the other can come.
func strikeFirst(d *driver, strike func(*driver, *sim.Request)) {
	d.Launch(first)
	if caught := d.reachPlace(first); caught != nil {
		strike(d, caught[0])
	}
	d.launch(d.Workers)
	d.holding = func(r *sim.Request) bool { return r.Kind == history.Write }
	d.run(d.TTL()/4, func() bool {
		return d.State(first).Phase == history.Holding && d.State(second).Phase == history.Holding
	})
	d.holdNothing()
}

// stallBefore has the command arrive when the lock has become the second worker's.
func stallBefore(d *driver, _ *sim.Request) {
	d.Stall(first)
	d.until(d.TTL(), nothing)
	d.launch(d.Workers)
	d.untilExpired(other(first, history.Locked))
	d.Resume(first)
}

// lose also loses a request for the lock when it is sent again. A client may retry
// for some seconds before the lock's own code sees an error.
func lose(d *driver, r *sim.Request) {
	again := func(r *sim.Request) bool { return d.place.names(r.Phase, r.Command) && !r.Handshake() }
	d.Lose(r)
	d.holding = func(r *sim.Request) bool { return again(r) || r.Kind == history.Write }
	for end := d.Now() + 6*time.Second; !d.lockWritten && !d.Over() && d.Now() < end && d.State(first).Phase == history.Locking; {
		if i := slices.IndexFunc(d.Held(), again); i >= 0 {
			d.Lose(d.Held()[i])
		}
		d.until(d.Lease/50, nothing)
	}
}

func crashAfter(d *driver, r *sim.Request) {
	d.Serve(r)
	d.Crash(first)
}
