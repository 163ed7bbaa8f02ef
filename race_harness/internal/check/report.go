package check

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/race"
)

// A Report is all the races of one check.
type Report struct {
	Scenarios []*Result
	Strikes   []*Result // one fault at one command
	Threads   []*Result // none if the adapter has no threads
}

// A Result is one race, and its outcome.
type Result struct {
	Race race.Race
	race.Outcome
	// Err, if not nil, is why there is no Outcome: an adapter's misbehaviour, or
	// [ErrBusy].
	Err error
}

// ErrBusy is in the error of a race during which the machine stood still.
var ErrBusy = errors.New("the machine was too busy")

// Broken reports whether the race has no verdict.
func (r *Result) Broken() bool { return r.Err != nil }

// All returns every race.
func (r Report) All() []*Result { return slices.Concat(r.Scenarios, r.Strikes, r.Threads) }

// A Bug is one of the lock's own, and the race that shows it best.
type Bug struct {
	analysis.Bug
	*Result
}

// Bugs returns one Bug for each cause. Its race is the smallest, and has the
// fewest other bugs.
func (r Report) Bugs() (bugs []Bug) {
	races := slices.Concat(r.Strikes, r.Scenarios)
	slices.SortStableFunc(races, func(a, b *Result) int { return cmp.Compare(len(a.Verdict.Bugs), len(b.Verdict.Bugs)) })
	for _, result := range slices.Concat(races, r.Threads) {
		for _, bug := range result.Verdict.Bugs {
			// A watchdog's commands may be taken for the other thread's.
			doubtful := slices.Contains(r.Threads, result) && bug.Failure.Kind != analysis.Overlap && bug.Failure.Kind != analysis.ForeignDelete
			if !doubtful && !slices.ContainsFunc(bugs, func(known Bug) bool { return known.Cause == bug.Cause }) {
				bugs = append(bugs, Bug{bug, result})
			}
		}
	}
	slices.SortFunc(bugs, func(a, b Bug) int {
		return cmp.Compare(slices.Index(analysis.Causes, a.Cause), slices.Index(analysis.Causes, b.Cause))
	})
	return bugs
}
