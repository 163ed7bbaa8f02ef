package scenario

import (
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// Threads are scenarios for two workers that are threads of one process. The gate
// takes that process's commands for those of the worker that began a call last,
// so each race ends before both could be in a call.
var Threads = []Scenario{
	{Name: "thread-asks", Summary: "one thread asks for the lock while another holds it", Gentle: true, endsEarly: true, play: func(d *driver) {
		secondComes(d, func() {})
	}},
	{Name: "thread-unlocks", Summary: "a thread loses its lock to another thread, then unlocks", endsEarly: true, play: func(d *driver) {
		if secondComes(d, func() { d.Forget(first) }) {
			d.holdWrite(second)
			d.until(d.Lease, func(e history.Event) bool { return e.Kind == history.Unlocked || e.Kind == history.UnlockFailed })
			d.until(d.Lease/20, nothing) // it may release in the background
		}
	}},
}

// secondComes has the second worker ask while the first is inside, and reports
// whether it got in.
func secondComes(d *driver, before func()) bool {
	d.Launch(first)
	if _, ok := d.firstHolder(); !ok {
		return false
	}
	d.holding = func(r *sim.Request) bool { return r.Kind == history.Write }
	before()
	d.Launch(second)
	_, ok := d.until(d.Lease/4, other(first, history.Locked))
	return ok
}
