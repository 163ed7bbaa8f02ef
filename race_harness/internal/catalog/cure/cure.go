// Package cure says which lock of the catalog answers a cause. It imports none
// of them, so locktest can name a cure too.
package cure

import (
	"cmp"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
)

// A Cure is what to do about a failure.
type Cure struct {
	Lock  string // the lock to look at next; empty if no other lock is needed
	Words string // a clause: "v4 checks and deletes in one atomic script"
}

func lesson(lock, how string) Cure { return Cure{Lock: lock, Words: lock + " " + how} }

var (
	aFence     = lesson("v5-fenced", "has the store refuse a stale holder")
	aWatchdog  = lesson("v5", "renews the lease while the work goes on")
	oneCommand = lesson("v2", "takes the lock and sets its TTL in one command, and only if it is free")
)

var cures = map[analysis.Cause]Cure{
	analysis.NoLock:           lesson("v1", "takes a lock first"),
	analysis.NoExpiry:         lesson("v2", "gives the key its TTL in the command that creates it"),
	analysis.UncheckedRelease: lesson("v3", "checks whose lock it is first"),
	analysis.SplitRelease:     lesson("v4", "checks and deletes in one atomic script"),
	analysis.SharedToken:      lesson("v3", "makes a new random token for each acquisition"),
	analysis.LeaseTooShort:    aWatchdog,
	analysis.LeaseTooLong:     {Words: "no TTL should be longer than the lease, so check its unit: seconds or milliseconds"},
	analysis.PausedHolder:     aFence,
	analysis.ClientClock:      lesson("v2", "leaves the time to Redis"),
	analysis.ForcedEntry:      oneCommand,
	analysis.LockForgotten:    aFence,
	analysis.EndlessRenewal:   lesson("dlock", "ends such a hold if given WithMaxHold"),

	analysis.UnlockWithoutLock: {Words: "call Unlock only after a Lock that succeeded"},
	analysis.LockBypassed:      {Words: "every path to the data must take the lock, and stop if it cannot"},
	analysis.DifferentKeys:     {Words: "build the key from one spelling of the data's name, in one place"},
	analysis.EarlyUnlock:       {Words: "unlock only when the write has landed"},
	analysis.EarlyRead:         {Words: "take the lock first, and then read"},
}

// ownCures are for the locks that are there to show one mistake, and that have a
// neighbour without it. With no Words, the usual ones are right.
var ownCures = map[string]struct {
	cause analysis.Cause
	Cure
}{
	"v1-bare":        {analysis.NoExpiry, lesson("v1", "lets a dead holder's lock run out")},
	"v1-unchecked":   {analysis.ForcedEntry, lesson("v1", "checks GETSET's reply, so that only one wins")},
	"v5-lease":       {analysis.LeaseTooShort, Cure{"v5", nameNoLease}},
	"default-lease":  {analysis.LeaseTooShort, Cure{"with-lock", nameNoLease}},
	"early-defer-v2": {analysis.UnlockWithoutLock, Cure{Lock: "with-lock-v2"}},
	"self-call":      {analysis.LockBypassed, Cure{Lock: "self-call-fixed"}},
	"two-keys":       {analysis.DifferentKeys, Cure{Lock: "two-keys-fixed"}},
	"late-commit":    {analysis.EarlyUnlock, Cure{Lock: "late-commit-fixed"}},
	"goroutine":      {analysis.EarlyUnlock, Cure{Lock: "goroutine-fixed"}},
	"early-read":     {analysis.EarlyRead, Cure{Lock: "early-read-fixed"}},
}

const nameNoLease = "name no lease, so that the watchdog renews the lock while the work goes on"

// Of returns the usual cure for a cause. Unknown has none.
func Of(cause analysis.Cause) (Cure, bool) {
	c, ok := cures[cause]
	return c, ok
}

// For returns the cure for one failure of the named lock, given its reasons and
// the race's diagnosis. There is none if the lock already is or has that cure.
func For(lock string, d analysis.Diagnosis, reasons []analysis.Reason) (Cure, bool) {
	if len(reasons) == 0 {
		return Cure{}, false
	}
	r := chief(reasons)
	c, ok := Of(r.Cause)
	switch own := ownCures[lock]; {
	case own.cause == r.Cause:
		c = Cure{Lock: own.Lock, Words: cmp.Or(own.Words, c.Words)}
	case r.InRenewal:
		c = lesson("v5", "renews the lease only if the lock is still its own")
	case r.Cause == analysis.EndlessRenewal && r.By != r.Holder:
		c = oneCommand
	case r.Cause == analysis.EndlessRenewal && slices.Contains([]string{"dlock", "dlock-fenced", "redlock"}, lock):
		c = Cure{Words: "the option WithMaxHold ends such a hold"}
	case c == aFence && d.Fenced, c == aWatchdog && d.Renewed:
		ok = false
	}
	if !ok || c.Lock == lock && lock != "" {
		return Cure{}, false
	}
	return c, true
}

// chief picks the reason to act on: the last, unless the trouble began with a
// worker that should never have got so far.
func chief(reasons []analysis.Reason) analysis.Reason {
	for _, r := range reasons {
		if r.Cause == analysis.ClientClock || r.Cause == analysis.ForcedEntry || r.Cause == analysis.UnlockWithoutLock {
			return r
		}
	}
	return reasons[len(reasons)-1]
}
