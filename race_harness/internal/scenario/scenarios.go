// Package scenario holds the adversaries. Each sees only what is visible from
// outside, so it applies to any lock, and each strikes once. One that aims at a
// call, such as Unlock, can strike at each command of that call.
package scenario

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// All lists the scenarios, in the order that they are taught.
var All = []Scenario{
	{Name: "calm", Summary: "no fault", play: calm, Gentle: true},
	{Name: "crash", Summary: "the holder dies between its read and its write", play: crash, call: history.Holding, alsoNowhere: true},
	{Name: "stale-takeover", Summary: "the first worker dies mid-Lock; the others take over in step", play: staleTakeover, call: history.Locking, Needs: 3},
	{Name: "clock-skew", Summary: "one worker's clock is ahead by twice the lock's TTL", play: clockSkew},
	{Name: "slow-work", Summary: "all work takes 1.5 leases", play: slowWork, Gentle: true, Slow: true},
	{Name: "slow-release", Summary: "the holder's release arrives after its lease has ended", play: slowRelease, call: history.Unlocking},
	{Name: "pause", Summary: "the holder is cut off for over a lease, then writes", play: pause},
	{Name: "failover", Summary: "Redis forgets the holder's lock", play: failover},
	{Name: "hung-holder", Summary: "the holder stays alive but never finishes", play: hungHolder},
}

func calm(d *driver) { d.launch(d.Workers) }

func crash(d *driver) {
	d.launch(d.Workers)
	holder, ok := d.firstHolder()
	if !ok {
		return
	}
	if d.place != (Place{}) { // it dies in a renewal
		d.holdWrite(holder)
		d.until(d.TTL()*9/10, d.passesPlace)
	}
	d.Crash(holder)
}

func staleTakeover(d *driver) {
	d.launch(d.Workers)
	passed, ok := d.until(sim.Never, d.passesPlace)
	if !ok || !d.lockWritten {
		return
	}
	d.Crash(passed.Worker)
	d.inStep = true
	d.until(sim.Never, anyone(history.Locked))
	d.inStep = false
}

func clockSkew(d *driver) {
	late := history.Worker(d.Workers - 1)
	d.launch(max(d.Workers-1, 1))
	holder, ok := d.firstHolder()
	if !ok || holder == late {
		d.Launch(late)
		return
	}
	d.Skew(late)
	d.Launch(late)
	d.holdWrite(holder)
	d.until(d.Lease/2, func(e history.Event) bool { return e.Worker == late && reads(e) })
	d.holdNothing()
}

// slowWork holds the first holder's write back, once its lock has run out, for as
// long as a waiter sleeps: whether that one wakes in time is only luck.
func slowWork(d *driver) {
	d.launch(d.Workers)
	holder, ok := d.firstHolder()
	if !ok || d.Work < d.TTL()*3/2 {
		return
	}
	if expiry, ok := d.until(d.TTL(), anyExpiry); ok {
		d.holdWrite(holder)
		for came, asleep := false, true; !came && asleep && !d.Over(); {
			if i := slices.IndexFunc(d.Held(), d.holding); i >= 0 && !d.State(holder).Delayed {
				d.Slow(d.Held()[i])
				defer d.Resume(holder)
			}
			asleep = d.Asleep(expiry.At)
			_, came = d.until(d.Lease/10, other(holder, history.Read))
		}
		d.holdNothing()
	}
}

func slowRelease(d *driver) {
	d.launch(d.Workers)
	holder, ok := d.firstHolder()
	if !ok {
		return
	}
	release := d.reachPlace(holder)
	if release == nil {
		return
	}
	d.Delay(release[0])
	d.untilExpired(other(holder, history.Locked))
	d.Resume(holder)
	d.holdNothing() // long overdue, it arrives before the new holder's next command
}

func pause(d *driver) {
	d.launch(d.Workers)
	holder, ok := d.firstHolder()
	if !ok {
		return
	}
	d.holdWrite(holder)
	d.run(sim.Never, func() bool { return slices.ContainsFunc(d.Held(), d.holding) })
	d.Stall(holder)
	leaseOver := d.Now() + d.Lease
	d.untilExpired(func(e history.Event) bool { return e.Worker != holder && e.Wrote() })
	d.until(leaseOver-d.Now(), nothing)
	d.Resume(holder)
	d.holdNothing()
}

func failover(d *driver) {
	d.launch(d.Workers)
	holder, ok := d.firstHolder()
	if !ok {
		return
	}
	d.Forget(holder)
	d.holdWrite(holder)
	if d.Workers > 1 { // some waiters ask again only after a lease or more
		forgot := d.Now()
		for asked := false; !asked && !d.Over() && d.Asleep(forgot); {
			_, asked = d.until(d.Lease, other(holder, history.Served))
		}
	}
	d.until(d.Lease/2, func(e history.Event) bool { return e.Worker != holder && reads(e) })
	d.holdNothing()
}

func hungHolder(d *driver) {
	d.launch(d.Workers)
	holder, ok := d.firstHolder()
	if ok {
		d.Hang(holder)
		d.holdWrite(holder)
	}
}
