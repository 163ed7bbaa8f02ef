package judge

import (
	"errors"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// These experiments hold a lock to what it promises its caller. A race cannot: a
// lock that reports nonsense may still do no harm.

// lease differs from the races', to catch a lock that has one written into it.
const lease = 3 * time.Second

var locksAndUnlocks = tryOut("the key lives for one lease, and Unlock removes it", lease, holdTwice)
var followsTheLease = tryOut("the lease may be a minute", time.Minute, holdTwice)

func holdTwice(e *experiment) {
	for range 2 { // some locks work only once
		e.mustLock(e.a)
		e.wantTTL(e.Lease * 3 / 4)
		err := e.unlock()
		e.failIf(err != nil, "The lock was still A's, but Unlock failed: %v", err)
		e.failIf(e.key.Exists(), "The key is still there, so the next worker must wait for it to run out.")
	}
}

var reportsErrors = tryOut("a busy lock is no error, and a network that is down is one", lease, func(e *experiment) {
	e.mustLock(e.b)
	err := e.call(e.a, "Lock", e.a.lock, func() {
		e.failIf(!e.until(lease*3/4, e.a.returned), "TryLock waited for the lock. It should return false: its caller does the waiting.")
	})
	e.failIf(err == nil, "B holds the lock, so A should not have got it.")
	e.failIf(!errors.Is(err, sim.ErrBusy), "A busy lock is normal, and no error. A caller that gets an error takes Redis to be down, and gives up.")
}, func(e *experiment) {
	e.loses = history.Served
	err := e.call(e.a, "Lock", e.a.lock)
	e.failIf(err == nil || errors.Is(err, sim.ErrBusy),
		"Redis could not be reached, and the lock hid that. Pass the error on, or the caller cannot tell an outage from a busy lock.")
}, func(e *experiment) {
	e.mustLock(e.a)
	e.loses = history.Served
	e.failIf(e.unlock() == nil, "The lock is still in Redis, but Unlock reported success. Pass the error on.")
})

var admitsLoss = tryOut("a lost lock stays lost, and Unlock says so", lease, func(e *experiment) {
	e.mustLock(e.a)
	e.ForgetKey(e.a.id)
	e.failIf(e.until(lease, func() bool { return e.key.Exists() }),
		"The watchdog put the key back. Another worker may have had the lock in between, and A would never learn it.")
	e.wantNotHeld(e.unlock())
}, func(e *experiment) {
	e.mustLock(e.a)
	e.ForgetKey(e.a.id)
	e.mustLock(e.b)
	e.wantNotHeld(e.unlock())
})

// The search stalls a worker for up to 100 leases. These experiments do not
// depend on how long Unlock makes the key live before it deletes it.
var releasesAtomically = atEachCommand("the lock may change hands before any command of Unlock", func(e *experiment, nth int) {
	if err := e.unlock(func() { e.passLockToB(nth) }); e.State(e.b.id).Phase == history.Holding {
		e.wantNotHeld(err)
	}
})

var stopsRenewing = tryOut("nothing is sent after Unlock, even if Redis cannot be reached", lease, silentAfter(0), silentAfter(history.Served))

func silentAfter(lost history.Kind) func(*experiment) {
	return func(e *experiment) {
		e.mustLock(e.a)
		e.wait(lease * 6 / 7)
		e.loses = lost
		_ = e.unlock()      // it fails if A's commands are lost
		e.wait(lease / 100) // a renewal may be on its way
		e.failIf(e.wait(lease) > 0, "The watchdog went on after Unlock had returned.")
	}
}

// No fixed period is long enough for this lease, and short enough for the races'.
// A watchdog that never rests would also make the search endless.
var rests = tryOut("the watchdog renews a few times in a lease, however long that is", time.Minute, func(e *experiment) {
	e.mustLock(e.a)
	sent := e.wait(e.Lease)
	e.failIf(sent > 50, "It sent %d commands in one lease of a minute. Three renewals are enough. "+
		"Work the period out from the lease: a fixed one is wasteful for a long lease, and too late for a short one.", sent)
})

var renewsOneLease = tryOut("a renewal is for one lease", lease, func(e *experiment) {
	e.mustLock(e.a)
	for range 30 {
		e.wait(lease / 10)
		e.wantTTL(0)
	}
})

var renewsOnlyItsOwn = atEachCommand("it never touches another's lock", (*experiment).passLockToB)

var outlastsAnError = atEachCommand("one failed renewal does not lose the lock", func(e *experiment, nth int) {
	e.keep(nth)
	e.loseKept()
	e.failIf(e.until(2*lease, func() bool { return !e.key.Exists() }), "The lease ran out. After a renewal fails, there must be another before it does.")
})

// A watchdog may miss its stop signal while it sleeps, or while it waits for
// Redis, if the next Lock has reset the signal by the time it looks.
var endsWithItsHold = tryOut("a watchdog does not live on into the next hold", lease, holdOften(false), holdOften(true))

// holdOften has A hold the lock so often that old watchdogs would send more than
// twice the usual renewals, which jitter does not.
func holdOften(midRenewal bool) func(*experiment) {
	return func(e *experiment) {
		e.mustLock(e.a)
		byOne := e.wait(2 * lease)
		for range 2*byOne + 5 {
			if midRenewal {
				e.keep(1)
			}
			err := e.call(e.a, "Unlock and Lock", func() error { return errors.Join(e.a.unlock(), e.a.lock()) }, func() {
				if !e.until(lease/50, e.a.returned) { // Unlock waits for the watchdog
					e.loseKept()
				}
			})
			e.failIf(err != nil, "Nobody else wanted the lock, but A could not unlock and lock again: %v", err)
		}
		e.loseKept()
		sent := e.wait(2 * lease)
		e.failIf(sent > 2*byOne+2, "In two leases, A's first hold sent %d commands, and its last %d. The watchdog of an earlier hold is still running: "+
			"the next hold had reset its signal to stop. Give each watchdog a signal of its own, in a variable that the next hold does not change.", byOne, sent)
	}
}

// atEachCommand has A take the lock, in more experiments than a release or a
// renewal has commands: WATCH, GET, MULTI, DEL and EXEC are five.
func atEachCommand(name string, steps func(e *experiment, nth int)) check {
	experiments := make([]func(*experiment), 8)
	for i := range experiments {
		experiments[i] = func(e *experiment) { e.mustLock(e.a); steps(e, i+1) }
	}
	return tryOut(name, lease, experiments...)
}

func (e *experiment) mustLock(w *worker) {
	err := e.call(w, "Lock", w.lock)
	e.failIf(err != nil, "The lock was free, but %s did not get it: %v", w.id, err)
}

func (e *experiment) unlock(meanwhile ...func()) error {
	return e.call(e.a, "Unlock", e.a.unlock, meanwhile...)
}

// passLockToB does so while A's nth command is on its way, unless A has released the lock.
func (e *experiment) passLockToB(nth int) {
	if found := e.keep(nth); found && e.key.Exists() {
		e.ForgetKey(e.a.id)
		e.mustLock(e.b)
		e.wait(lease / 100) // or a renewal would set the TTL that the key has already
	}
	e.kept = nil
}

// wantTTL allows for jitter, and for a lease rounded up to a second.
func (e *experiment) wantTTL(atLeast time.Duration) {
	ttl := e.key.Expires - e.Now()
	e.failIf(!e.key.Exists(), "A holds the lock, but there is no key %q.", e.LockKey)
	e.failIf(e.key.Expires == 0, "The key has no TTL, so a dead holder would keep it for ever.")
	e.failIf(ttl < atLeast || ttl > e.Lease*3/2, "The lease is %v, but the key has %v to live.", e.Lease, ttl)
}

func (e *experiment) wantNotHeld(err error) {
	e.failIf(!errors.Is(err, sim.ErrNotHeld), "Unlock should return kit.ErrNotHeld in Go, and False in Starlark: its caller must learn that the work was not protected.")
}
