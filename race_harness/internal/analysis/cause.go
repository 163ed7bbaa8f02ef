package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Cause is why a lock fails. docs/reference/causes.md says what the history
// must show for each.
type Cause string

// The causes that lie in the lock, or in what happens to it.
const (
	NoLock           Cause = "no-lock"
	NoExpiry         Cause = "no-expiry"
	FalseGrant       Cause = "false-grant"
	ForcedEntry      Cause = "forced-entry"
	RemovedByWaiter  Cause = "removed-by-waiter"
	ClientClock      Cause = "client-clock"
	SharedToken      Cause = "shared-token"
	UncheckedRelease Cause = "unchecked-release"
	SplitRelease     Cause = "split-release"
	ReleaseMisses    Cause = "release-misses"
	UncheckedRenewal Cause = "unchecked-renewal"
	SplitRenewal     Cause = "split-renewal"
	LeaseTooLong     Cause = "lease-too-long"
	LeaseTooShort    Cause = "lease-too-short"
	PausedHolder     Cause = "paused-holder"
	LockForgotten    Cause = "lock-forgotten"
	EndlessRenewal   Cause = "endless-renewal"
)

// The causes that lie in the code that calls the lock.
const (
	UnlockWithoutLock Cause = "unlock-without-lock"
	LockBypassed      Cause = "lock-bypassed"
	DifferentKeys     Cause = "different-keys"
	EarlyUnlock       Cause = "early-unlock"
	EarlyRead         Cause = "early-read"
)

// Unknown is the cause of a failure that shows none of the others.
const Unknown Cause = "unknown"

// Causes lists the causes.
var Causes = []Cause{
	NoLock, NoExpiry, FalseGrant, ForcedEntry, RemovedByWaiter, ClientClock, SharedToken,
	UncheckedRelease, SplitRelease, ReleaseMisses, UncheckedRenewal, SplitRenewal,
	LeaseTooLong, LeaseTooShort, PausedHolder, LockForgotten, EndlessRenewal,
	UnlockWithoutLock, LockBypassed, DifferentKeys, EarlyUnlock, EarlyRead, Unknown,
}

// A Form tells apart the ways in which one cause can come about.
type Form int

// The forms, and the causes that have them.
const (
	Usual       Form = iota
	Hung             // PausedHolder: it hung, and was not cut off
	Early            // LeaseTooShort: the lock lasted less than the lease that was asked for
	TTLRemoved       // NoExpiry: the key had a TTL, until another worker's command took it away
	OwnTTL           // NoExpiry: the same, by the holder's own command
	SlowClock        // ClientClock: the holder's clock is behind, not the contender's ahead
	ByOrder          // ClientClock: the lock goes to the earliest timestamp, which need not arrive first
	OwnLock          // RemovedByWaiter: by the holder itself, before Unlock
	InLock           // SharedToken, UncheckedRenewal, EndlessRenewal: by a worker that waits
	InRenewal        // SharedToken
	OwnTry           // UncheckedRenewal: the lock that keeps a waiter out is what a waiter wrote
	Ignored          // UncheckedRelease, UncheckedRenewal: it had read another's token, and went on
	NextHold         // a late release or renewal: against its own worker's next hold
	NoLonger         // FalseGrant: the lock had been granted, but was gone again
	Minority         // FalseGrant: too few servers had granted it
	NothingSent      // ReleaseMisses: Unlock sent no command
	AfterUnlock      // EndlessRenewal: the renewals go on after Unlock
	LockFailed       // LockBypassed: its Lock had failed
)

// A Reason is a cause at work in one race: between whom, and by which step.
type Reason struct {
	Cause  Cause
	Form   Form
	Holder history.Worker // whose lock it was, or Nobody
	By     history.Worker // who acted, or Nobody
	// Event is the command that is to blame or, if none is, the event that shows the cause.
	Event history.Event
	Span  time.Duration // how long the lock lasted, or would last

	index int // when it took effect
}

// IsBug reports whether the lock could do better. The other reasons are limits,
// which every lease has.
func (r Reason) IsBug() bool {
	switch r.Cause {
	case PausedHolder, LockForgotten:
		return false
	case LeaseTooShort:
		return r.Form == Early
	case EndlessRenewal:
		return r.Form == AfterUnlock
	default:
		return true
	}
}

func (m *moment) reason(cause Cause, holder, by history.Worker) Reason {
	return Reason{Cause: cause, Holder: holder, By: by, Event: m.Event, index: m.index}
}

func (r Reason) as(form Form) Reason {
	r.Form = form
	return r
}

// tidy orders reasons by time and keeps the latest of each cause. One mistake
// can set off the next for as long as a race lasts.
func tidy(reasons []Reason) (kept []Reason) {
	byTime := func(a, b Reason) int { return cmp.Compare(a.index, b.index) }
	for _, r := range slices.SortedStableFunc(slices.Values(reasons), byTime) {
		kept = append(slices.DeleteFunc(kept, func(old Reason) bool { return old.Cause == r.Cause }), r)
	}
	return kept
}
