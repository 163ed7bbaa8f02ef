package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// A Finding is the simplest game found that ends in a kind of failure, or in a
// bug: it has the fewest faults, then preemptions, then moves.
type Finding struct {
	Kind                analysis.Kind
	Bug                 analysis.Cause // if it is one of a Result's Bugs
	Schedule            schedule.Schedule
	Preemptions, Faults int
	History             history.History  // of the game, up to the failure
	Verdict             analysis.Verdict // on that much
	Replays             bool             // false if the lock acts by chance
}

// Causes names the causes behind the finding, its Bug first.
func (f Finding) Causes() []string {
	names := f.Verdict.CauseNames()
	if i := slices.Index(names, string(f.Bug)); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, string(f.Bug))
	}
	return names
}

// simpler puts faults first: any lease fails under a stall, and that must not
// hide a lock that fails with no fault at all.
func (f Finding) simpler(g Finding) bool {
	return cmp.Or(cmp.Compare(f.Faults, g.Faults), cmp.Compare(f.Preemptions, g.Preemptions), cmp.Compare(len(f.Schedule.Moves), len(g.Schedule.Moves))) < 0
}

// A Result is what a search found.
type Result struct {
	Findings  []Finding // at most one of each kind, in the order of analysis.Kinds
	Bugs      []Finding // at most one of each cause, in the order of analysis.Causes; then those of Deeper
	Schedules int       // games played
	Positions int       // distinct positions reached
	Complete  bool      // every game within the bounds is covered
	Reasons   []string  // why it is not, each a sentence without its full stop
	// Sampled says that the lock acts by chance, that all the random games for
	// such a lock were played, and that nothing else was cut short.
	Sampled bool
	// Covered is the most preemptions plus faults of which every game is
	// covered, or -1.
	Covered int
	// Deeper is how far the search went on beyond its bounds. It adds only to Bugs.
	Deeper []Extent
}

// An Extent is how much of some bounds was covered.
type Extent struct {
	Bounds
	Schedules, Covered int // as a Result has them
}

// with returns r with what a deeper search has found.
func (r Result) with(bounds Bounds, deeper Result) Result {
	r.Deeper = append(slices.Clip(r.Deeper), Extent{bounds, deeper.Schedules, deeper.Covered})
	for _, f := range deeper.Bugs {
		if !slices.ContainsFunc(r.Bugs, func(known Finding) bool { return known.Bug == f.Bug }) {
			r.Bugs = append(slices.Clip(r.Bugs), f)
		}
	}
	return r
}

// A tally sums up the games so far.
type tally struct {
	findings map[analysis.Kind]Finding
	bugs     map[analysis.Cause]Finding
	games    int

	rested, diverged bool
	cut, full        bool // games were left unplayed; for want of memory
	sampling         bool
}

func (t *tally) add(g game) {
	t.games++
	t.rested = t.rested || g.rested
	for _, f := range g.findings {
		keepSimpler(t.findings, f.Kind, f)
	}
	for _, f := range g.bugs {
		keepSimpler(t.bugs, f.Bug, f)
	}
}

func keepSimpler[K comparable](best map[K]Finding, key K, f Finding) {
	if old, ok := best[key]; !ok || f.simpler(old) {
		best[key] = f
	}
}

const outOfTime = "It ran out of time"

// result reports on the search so far. It is finished unless time has run out.
func (tr *tree) result(finished bool) Result {
	r := Result{Schedules: tr.games, Positions: len(tr.positions), Covered: tr.level.preemptions + tr.level.faults - 1}
	if !finished {
		r.Reasons = append(r.Reasons, outOfTime)
	}
	if tr.full {
		r.Reasons = append(r.Reasons, "It reached its limit of memory, and went on with random schedules")
	}
	if tr.rested {
		r.Reasons = append(r.Reasons, fmt.Sprintf("A worker sent one command more than %d times without sleeping, "+
			"and was made to rest: what more tries in that instant would do is not known", schedule.MaxRepeats))
	}
	if tr.diverged {
		r.Reasons = append(r.Reasons, "The lock acts by chance, as with a random retry delay, so its schedules were sampled")
	}
	r.Complete, r.Sampled = r.Reasons == nil && !tr.cut, finished && tr.diverged && len(r.Reasons) == 1
	switch {
	case r.Complete:
		r.Covered = tr.Preemptions + tr.Faults
	case tr.rested || tr.diverged:
		r.Covered = -1
	}
	r.Findings, r.Bugs = inOrder(tr.findings, analysis.Kinds, !tr.diverged), inOrder(tr.bugs, analysis.Causes, !tr.diverged)
	return r
}

func inOrder[K comparable](best map[K]Finding, order []K, replays bool) (findings []Finding) {
	for _, key := range order {
		if f, ok := best[key]; ok {
			f.History, f.Replays = ended(f.History), replays
			findings = append(findings, f)
		}
	}
	return findings
}

// ended returns h with the last event that it would have had, had its game
// stopped there.
func ended(h history.History) history.History {
	latest := h.Events[len(h.Events)-1]
	if latest.Kind.IsLast() {
		return h
	}
	end := history.Event{Kind: history.Ended, Worker: history.Nobody, At: latest.At}
	for _, e := range h.Events {
		if e.Wrote() {
			end.Number = e.Number
		}
	}
	h.Events = append(slices.Clip(h.Events), end)
	return h
}
