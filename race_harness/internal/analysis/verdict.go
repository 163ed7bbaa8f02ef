package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Kind is a way for a lock to fail.
type Kind string

// The kinds of failure.
const (
	// LostUpdate: a write undid another, because its holder's read was stale.
	LostUpdate Kind = "lost_update"
	// ForeignDelete: a command removed a live lock that was another worker's, or
	// overwrote that of a worker that was inside.
	ForeignDelete Kind = "foreign_delete"
	// Deadlock: workers wait in Lock, nothing has moved for five leases, and no
	// key will expire within a hundred.
	Deadlock Kind = "deadlock"
	// Overlap: a Lock succeeded while another worker thought it held the lock.
	// It is how harm begins, but need not end in any.
	Overlap Kind = "overlap"
	// NotReleased: an Unlock met no fault, but its lock still keeps the others out.
	NotReleased Kind = "not_released"
	// ForeignRenewal: a worker that had lost the lock renewed another's.
	ForeignRenewal Kind = "foreign_renewal"
	// Livelock: the lock keeps changing hands, but no write lands. No one step
	// is to blame, so only a Bug has this kind.
	Livelock Kind = "livelock"
)

// Kinds lists the kinds of failure that a step can be, the harmful ones first.
var Kinds = []Kind{LostUpdate, ForeignDelete, Deadlock, Overlap, NotReleased, ForeignRenewal}

// Harmful reports whether a failure of this kind makes a race not OK.
func (k Kind) Harmful() bool { return slices.Contains(Kinds[:3], k) }

// A Failure is one event that broke a property.
type Failure struct {
	Kind  Kind
	Event int // its index in the history
	At    time.Duration
	// By wrote, deleted, got in, renewed, or still has the lock. Victim lost its
	// write or its lock, was inside, or waits.
	By, Victim history.Worker
	// Reasons has at least one, the earliest first: the last led straight to the failure.
	Reasons []Reason
}

// A Bug is a reason that lies in the lock itself, and the first failure that it led to.
type Bug struct {
	Reason
	Failure Failure
}

// A Duplicate is a shipment number that was issued more than once.
type Duplicate struct {
	Number  string
	Workers []history.Worker
}

// A Verdict is the outcome of a race.
type Verdict struct {
	Writes         int // that the store accepted
	Counter        int // its value at the end
	LostUpdates    int // Writes less Counter
	ForeignDeletes int
	Overlaps       int
	FailedUnlocks  int
	Faults         int // that were injected
	Refusals       int // reads and writes that the fenced store turned down
	Deadlocked     bool
	Livelocked     bool
	Elapsed        time.Duration

	Firsts     []Failure // the first of each kind, in order of time
	Causes     []Cause   // behind any failure, in order of first appearance
	Bugs       []Bug     // one for each of the Causes that is a bug
	Duplicates []Duplicate

	HeldUpOwner bool // a fault held up the lock's owner, which counts only once its lease has run out
	Contended   bool // another worker came to the lock while a fault lasted
	StruckOwner bool // a fault struck a worker that had the lock

	// What the lock was seen to do.
	Fenced    bool // it gave the store fences
	Renewed   bool // a holder renewed its lease
	AtomicTTL bool // one command created the lock, with its TTL
}

// Verdict returns the verdict on the events so far. Its Counter and
// LostUpdates are known only after the last.
func (a *Analysis) Verdict() Verdict {
	v := a.verdict
	for number, workers := range a.counter.issued {
		if len(workers) > 1 {
			v.Duplicates = append(v.Duplicates, Duplicate{number, workers})
		}
	}
	slices.SortFunc(v.Duplicates, func(a, b Duplicate) int { return cmp.Compare(a.Number, b.Number) })
	return v
}

// fail makes the step a failure, unless it already is a worse one.
func (a *Analysis) fail(kind Kind, by, victim history.Worker, reasons ...Reason) {
	if s := &a.step; !s.Failure.Kind.Harmful() {
		if len(reasons) == 0 {
			reasons = []Reason{a.now().reason(Unknown, victim, by)}
		}
		s.Failure = Failure{kind, s.Index, s.At, by, victim, tidy(reasons)}
	}
}

// count takes in a step.
func (v *Verdict) count(s *Step) {
	v.Elapsed = s.At
	switch {
	case s.Failure.Kind == ForeignDelete:
		v.ForeignDeletes++
	case s.Failure.Kind == Overlap:
		v.Overlaps++
	case s.Kind == history.UnlockFailed:
		v.FailedUnlocks++
	case s.Kind.IsFault():
		v.Faults++
	case s.Refused:
		v.Refusals++
	case s.Wrote():
		v.Writes++
	case s.Kind.IsLast():
		v.Counter, v.LostUpdates = int(s.Number), v.Writes-int(s.Number)
		v.Deadlocked, v.Livelocked = s.Kind == history.Stuck, s.Kind == history.Livelocked
	}
	v.Fenced = v.Fenced || s.Use == history.Fenced
	v.Renewed = v.Renewed || s.Role == Renewal
	v.AtomicTTL = v.AtomicTTL || s.Role == Grant && !s.Before.Exists() && s.After.Expires != 0

	if _, seen := v.First(s.Failure.Kind); !seen && s.Failure.Kind != "" {
		v.Firsts = append(v.Firsts, s.Failure)
	}
	v.blame(s.Failure)
	if s.Kind.IsLast() && !v.OK() && v.Causes == nil { // harm must not pass for having no cause
		kind := LostUpdate
		if v.Livelocked {
			kind = Livelock
		}
		v.blame(Failure{kind, s.Index, s.At, history.Nobody, history.Nobody, []Reason{(&moment{s.Event, s.Index}).reason(Unknown, history.Nobody, history.Nobody)}})
	}
}

func (v *Verdict) blame(f Failure) {
	for _, r := range f.Reasons {
		if !slices.Contains(v.Causes, r.Cause) {
			v.Causes = append(v.Causes, r.Cause)
		}
		if r.IsBug() && !slices.ContainsFunc(v.Bugs, func(b Bug) bool { return b.Cause == r.Cause }) {
			v.Bugs = append(v.Bugs, Bug{r, f})
		}
	}
}

// First returns the first failure of a kind.
func (v Verdict) First(kind Kind) (Failure, bool) {
	i := slices.IndexFunc(v.Firsts, func(f Failure) bool { return f.Kind == kind })
	if i < 0 {
		return Failure{}, false
	}
	return v.Firsts[i], true
}

// Harms returns those of the Firsts that are harmful.
func (v Verdict) Harms() []Failure {
	return slices.DeleteFunc(slices.Clone(v.Firsts), func(f Failure) bool { return !f.Kind.Harmful() })
}

// OK reports whether no harm was done. Holders may still have overlapped.
func (v Verdict) OK() bool {
	return v.LostUpdates == 0 && v.ForeignDeletes == 0 && !v.Deadlocked && !v.Livelocked && len(v.Harms()) == 0
}

// CauseNames returns the Causes as text. The result is never nil.
func (v Verdict) CauseNames() []string {
	names := []string{}
	for _, cause := range v.Causes {
		names = append(names, string(cause))
	}
	return names
}
