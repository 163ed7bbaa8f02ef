package analysis

import (
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Failure is one event that broke a property.
type Failure struct {
	Kind  Kind
	Event int // its index in the history
	At    time.Duration
	// By wrote, deleted, got in, or (in a deadlock) still has the lock.
	// Victim lost its write or its lock, was inside, or waits.
	By, Victim history.Worker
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
	Livelocked     bool // the lock kept changing hands, but no write landed
	Elapsed        time.Duration

	Firsts     []Failure // the first of each kind, in order of time
	Duplicates []Duplicate
}

// First returns the first failure of a kind.
func (v Verdict) First(kind Kind) (Failure, bool) {
	i := slices.IndexFunc(v.Firsts, func(f Failure) bool { return f.Kind == kind })
	if i < 0 {
		return Failure{}, false
	}
	return v.Firsts[i], true
}

// OK reports whether no harm was done. Holders may still have overlapped.
func (v Verdict) OK() bool {
	return v.LostUpdates == 0 && v.ForeignDeletes == 0 && !v.Deadlocked && !v.Livelocked &&
		!slices.ContainsFunc(v.Firsts, func(f Failure) bool { return f.Kind.Harmful() })
}
