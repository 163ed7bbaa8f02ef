package analysis

import (
	"cmp"
	"slices"
	"strings"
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
	UncheckedRelease Cause = "unchecked-release"
	SplitRelease     Cause = "split-release"
	SharedToken      Cause = "shared-token"
	LeaseTooShort    Cause = "lease-too-short"
	LeaseTooLong     Cause = "lease-too-long"
	PausedHolder     Cause = "paused-holder"
	ClientClock      Cause = "client-clock"
	ForcedEntry      Cause = "forced-entry"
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
	NoLock, NoExpiry, UncheckedRelease, SplitRelease, SharedToken, LeaseTooShort, LeaseTooLong,
	PausedHolder, ClientClock, ForcedEntry, LockForgotten, EndlessRenewal,
	UnlockWithoutLock, LockBypassed, DifferentKeys, EarlyUnlock, EarlyRead, Unknown,
}

// A Reason is a cause at work in one race: between whom, and when.
type Reason struct {
	Cause  Cause
	Holder history.Worker // whose lock it was, or Nobody
	By     history.Worker // who acted, or Nobody
	Event  int            // the index of the event that shows it
	At     time.Duration
	// InRenewal says that By acted while it renewed its lease, not in a call.
	InRenewal bool

	words string // with the placeholders {holder} and {by}
}

// String says what happened, as a clause: "A's lease ran out while it was cut
// off". For Unknown it says nothing.
func (r Reason) String() string {
	return strings.NewReplacer("{holder}", r.Holder.String(), "{by}", r.By.String()).Replace(r.words)
}

// A moment is a place in the history.
type moment struct {
	event int
	at    time.Duration
}

func (m moment) reason(cause Cause, holder, by history.Worker, words string) Reason {
	return Reason{Cause: cause, Holder: holder, By: by, Event: m.event, At: m.at, words: words}
}

// tidy orders reasons by time and keeps the latest of each cause. One mistake
// can set off the next for as long as a race lasts.
func tidy(reasons []Reason) (kept []Reason) {
	byTime := func(a, b Reason) int { return cmp.Compare(a.Event, b.Event) }
	for _, r := range slices.SortedStableFunc(slices.Values(reasons), byTime) {
		kept = append(slices.DeleteFunc(kept, func(old Reason) bool { return old.Cause == r.Cause }), r)
	}
	return kept
}
