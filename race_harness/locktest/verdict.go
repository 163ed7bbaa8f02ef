package locktest

import (
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// The kinds of [Failure] and [Finding].
const (
	LostUpdate     = "lost_update"     // By's write undid Victim's
	ForeignDelete  = "foreign_delete"  // By deleted Victim's lock
	Deadlock       = "deadlock"        // Victim waits for ever; By, if anyone, has the lock
	Overlap        = "overlap"         // By got in while Victim thought it held the lock
	NotReleased    = "not_released"    // By's Unlock met no fault, but its lock still keeps the others out
	ForeignRenewal = "foreign_renewal" // By had lost the lock, and renewed Victim's
)

// A Failure is a property that broke, and between which workers.
type Failure struct {
	Kind       string
	By, Victim string
}

// A Verdict is the outcome of one race.
type Verdict struct {
	// LostUpdates is Writes less Counter. ForeignDeletes counts commands that
	// removed another worker's lock. Overlaps counts Locks that succeeded while
	// another live worker was inside. FailedUnlocks counts Unlock's errors.
	LostUpdates, ForeignDeletes, Overlaps, FailedUnlocks int
	// Deadlocked: workers waited in Lock, and nothing moved for five leases.
	Deadlocked bool
	// Livelocked: the lock kept changing hands, but no write landed.
	Livelocked bool

	// Faults counts those injected. It is 0 in calm and slow-work, and where a
	// scenario found nothing to strike, as when Lock writes nothing to Redis.
	Faults int

	Writes  int           // of the counter, that its store accepted
	Counter int           // its value at the end
	Elapsed time.Duration // in simulated time

	Failures []Failure // the first of each kind, in order of time
	// Story is plain text. From Run it tells the smallest race with the same
	// outcome, whose workers need not be those that Failures name.
	Story string

	// Tried is false if the scenario's fault found nothing to strike, or no other
	// worker came to the lock while it lasted. OK then says nothing about that fault.
	// calm and slow-work are always tried.
	Tried bool
	// Causes names every cause behind the failures, such as "split-release".
	// docs/reference/causes.md lists them.
	Causes []string

	untried bool // unlike !Tried, it is false in a Verdict that a program made itself
}

func verdictOf(o race.Outcome, story view.Race) Verdict {
	v := o.Verdict
	out := Verdict{
		LostUpdates: v.LostUpdates, ForeignDeletes: v.ForeignDeletes, Overlaps: v.Overlaps, FailedUnlocks: v.FailedUnlocks,
		Deadlocked: v.Deadlocked, Livelocked: v.Livelocked,
		Faults: v.Faults, Writes: v.Writes, Counter: v.Counter, Elapsed: v.Elapsed, Story: text.Plain(text.Race(story)),
		Tried: o.Tried, Causes: v.CauseNames(), untried: !o.Tried,
	}
	for _, f := range v.Firsts {
		out.Failures = append(out.Failures, Failure{string(f.Kind), f.By.String(), f.Victim.String()})
	}
	return out
}

func (v Verdict) counts() analysis.Verdict {
	return analysis.Verdict{
		LostUpdates: v.LostUpdates, ForeignDeletes: v.ForeignDeletes, Overlaps: v.Overlaps, FailedUnlocks: v.FailedUnlocks,
		Deadlocked: v.Deadlocked, Livelocked: v.Livelocked, Writes: v.Writes, Counter: v.Counter,
	}
}

// OK reports whether no harm was done: no lost update, foreign delete, deadlock
// or livelock. Holders may still have overlapped.
func (v Verdict) OK() bool { return v.counts().OK() }

// String sums the verdict up in a sentence.
func (v Verdict) String() string { return view.Summary(v.counts(), !v.untried) }

// Expect fails t unless the harmful Failures (LostUpdate, ForeignDelete and
// Deadlock) are exactly those given, in order. With none given, it demands that
// the race was OK. It also fails t if the scenario was not tried.
//
// With LOCKRACE_STRICT=1 in the environment it always demands that, so that a
// test which pins a known flaw goes red.
func (v Verdict) Expect(t *testing.T, want ...Failure) {
	t.Helper()
	got := v.harms()
	switch {
	case v.untried:
		t.Errorf("the scenario was not tried, so it shows nothing about its fault: %v", v)
	case strict() || len(want) == 0:
		if !v.OK() {
			t.Errorf("want a correct lock, got %v", v)
		}
	case !slices.Equal(got, want) || v.Livelocked:
		t.Errorf("want the failures %+v, got %+v: %v", want, got, v)
	}
}

func (v Verdict) harms() []Failure {
	return slices.DeleteFunc(slices.Clone(v.Failures), func(f Failure) bool { return !analysis.Kind(f.Kind).Harmful() })
}

func strict() bool {
	on, _ := strconv.ParseBool(os.Getenv("LOCKRACE_STRICT")) // unset or anything else: not strict
	return on
}
