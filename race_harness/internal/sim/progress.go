package sim

import (
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// progress is what it takes to tell a race that waits from one that is stuck.
type progress struct {
	stuckAt     time.Duration // unless something moves before
	waitLimit   time.Duration // no key that expires later is waited for
	lastExpired time.Duration
	lastFreed   time.Duration   // the latest event that may have freed the lock
	lastAsked   []time.Duration // by each worker
	overdue     bool            // only a waiter that has yet to ask again keeps the race from being stuck
	idleHolds   int             // since the latest write
	everLocked  bool
	faulted     bool
}

func newProgress(setup history.Setup) progress {
	return progress{stuckAt: setup.Patience(), waitLimit: history.MaxWaitLeases * setup.Lease, lastAsked: make([]time.Duration, setup.Workers)}
}

// After this many acquisitions per worker with no write, the race is livelocked.
// In real time, each may take a lease.
const maxIdleHolds, maxIdleHoldsInRealTime = 20, 4

func (p *progress) observe(setup history.Setup, e history.Event) {
	if e.Progress() || e.Kind == history.Lost {
		p.stuckAt, p.overdue = e.At+setup.Patience(), false
	}
	if e.Progress() || e.Kind.IsFault() {
		p.waitLimit = e.At + history.MaxWaitLeases*setup.Lease
	}
	switch {
	case e.Kind == history.Locked:
		p.everLocked = true
		p.idleHolds++
	case e.Wrote():
		p.idleHolds = 0
	case e.Kind == history.Served:
		p.lastAsked[e.Worker] = e.At
	case e.Kind == history.Unlocked || e.Kind == history.UnlockFailed:
		p.lastFreed = e.At
	case e.Kind == history.Expired:
		p.lastExpired, p.lastFreed = e.At, e.At
	case e.Kind.IsFault():
		p.faulted, p.lastFreed = true, e.At
	}
}

// extendPatience puts off calling the race stuck while there is something to
// wait for: a key that will expire, or that just has.
func (w *World) extendPatience() {
	p := &w.progress
	if w.Now() < p.stuckAt {
		return
	}
	expiry := max(w.LastExpiry(p.waitLimit), min(p.lastExpired, p.waitLimit))
	switch {
	case expiry == 0:
	case w.profile.renewsForEver && len(w.states.In(history.Holding)) > 0 && !w.holdsBack():
	case w.realTime: // nobody would sit through 100 leases of renewals, so wait for one TTL only
		p.stuckAt, p.waitLimit = max(p.stuckAt, expiry+w.Lease), 0
	default:
		p.stuckAt = max(p.stuckAt, expiry+w.Patience())
	}
	if since := max(p.lastFreed, w.LastExpiry(w.Now())); w.stuck() && w.Asleep(since) {
		p.stuckAt, p.overdue = w.Now()+w.Lease, true
	}
}

// A waiter is given this many leases to ask again. In real time, it is fewer.
const maxSleepLeases, maxSleepLeasesInRealTime = history.MaxWaitLeases, 15

// Asleep reports whether a worker waits in Lock, has sent nothing since a moment,
// and may still be expected to.
func (w *World) Asleep(since time.Duration) bool {
	limit := maxSleepLeases * w.Lease
	if w.realTime {
		limit = maxSleepLeasesInRealTime * w.Lease
	}
	for id, s := range w.states {
		if asked := w.progress.lastAsked[id]; s.Phase == history.Locking && !s.HeldUp() && asked <= since && w.Now() < asked+limit {
			return true
		}
	}
	return false
}

// Overdue reports whether the race would be stuck, but for a waiter that is Asleep.
func (w *World) Overdue() bool { return w.progress.overdue }

// A Wait is a wait for the lock to run out while its holder is held up.
type Wait struct {
	Since  time.Duration
	Expiry time.Duration // of the last key to run out, so far
}

// End returns when the wait is over: when the keys have run out, however often
// they are extended, and the waiters have had time to notice. Nobody would sit
// through 100 leases of renewals, so in real time it follows no extension.
func (w *World) End(wait *Wait) time.Duration {
	if !w.realTime || wait.Expiry == 0 {
		wait.Expiry = max(wait.Expiry, w.LastExpiry(wait.Since+history.MaxWaitLeases*w.Lease))
	}
	return max(wait.Since, wait.Expiry) + w.Patience()
}

// LastExpiry returns the last moment, up to limit, at which something now in
// Redis runs out: a TTL, a deadline written in a value, or the timeout of a
// blocked command. It is zero if there is none.
func (w *World) LastExpiry(limit time.Duration) (last time.Duration) {
	note := func(at time.Duration) {
		if at <= limit {
			last = max(last, at)
		}
	}
	for _, s := range w.servers {
		for _, key := range s.keys {
			for _, at := range expiries(key, w.Start) {
				note(at)
			}
		}
	}
	for _, b := range w.blocked {
		note(b.until)
	}
	return last
}

// NextExpiry returns when the next TTL runs out, or Never.
func (w *World) NextExpiry() time.Duration {
	next := Never
	for _, s := range w.servers {
		for _, key := range s.keys {
			if key.Expires != 0 {
				next = min(next, key.Expires)
			}
		}
	}
	return next
}

// expiries returns when a key's TTL ends, and the times that it holds.
func expiries(key history.Key, start time.Time) (times []time.Duration) {
	if key.Expires != 0 {
		times = append(times, key.Expires)
	}
	for _, item := range key.Items {
		times = append(times, history.Stamps(item.Value, start)...)
	}
	return times
}

func (w *World) stuck() bool {
	return w.Now() >= w.progress.stuckAt && !w.holdsBack()
}

// holdsBack reports whether the driver is keeping a worker waiting.
func (w *World) holdsBack() bool {
	return slices.ContainsFunc(w.states, func(s history.State) bool { return s.HeldUp() && s.Active() }) ||
		slices.ContainsFunc(w.held, func(r *Request) bool { return r.Kind == history.Write && w.Active(r.Worker) })
}

func (w *World) livelocked() bool {
	if w.realTime {
		return w.progress.idleHolds > maxIdleHoldsInRealTime*w.Workers
	}
	return w.progress.idleHolds > maxIdleHolds*w.Workers
}
