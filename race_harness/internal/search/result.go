package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// A Finding is the simplest game found that ends in a kind of failure: it has
// the fewest faults, then preemptions, then moves.
type Finding struct {
	Kind                analysis.Kind
	Schedule            schedule.Schedule
	Preemptions, Faults int
	History             history.History // of the game, up to the failure
	Replays             bool            // false if the lock acts by chance
}

// A Result is what a search found.
type Result struct {
	Findings  []Finding // at most one of each kind, in the order of analysis.Kinds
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
}

// A tally sums up the games so far.
type tally struct {
	findings map[analysis.Kind]Finding
	games    int
	rested   bool
	diverged bool
}

func (t *tally) add(g game) {
	t.games++
	t.rested = t.rested || g.rested
	for _, f := range g.findings {
		best, ok := t.findings[f.Kind]
		// Faults count first: any lease fails under a stall, and that must not
		// hide a lock that fails with no fault at all.
		if !ok || cmp.Or(cmp.Compare(f.Faults, best.Faults), cmp.Compare(f.Preemptions, best.Preemptions),
			cmp.Compare(len(f.Schedule.Moves), len(best.Schedule.Moves))) < 0 {
			t.findings[f.Kind] = f
		}
	}
}

// result reports on the search so far. It is finished if no game is left to play.
func (tr *tree) result(finished bool) Result {
	r := Result{Schedules: tr.games, Positions: len(tr.positions), Covered: tr.level.preemptions + tr.level.faults - 1}
	if !finished {
		r.Reasons = append(r.Reasons, "It ran out of time")
	}
	if tr.rested {
		r.Reasons = append(r.Reasons, fmt.Sprintf("A worker sent one command more than %d times without sleeping, "+
			"and was made to rest: what more tries in that instant would do is not known", schedule.MaxRepeats))
	}
	if tr.diverged {
		r.Reasons = append(r.Reasons, "The lock acts by chance, as with a random retry delay, so its schedules were sampled")
	}
	r.Complete, r.Sampled = r.Reasons == nil, finished && tr.diverged && !tr.rested
	switch {
	case r.Complete:
		r.Covered = tr.Preemptions + tr.Faults
	case tr.rested || tr.diverged:
		r.Covered = -1
	}
	for _, kind := range analysis.Kinds {
		if f, ok := tr.findings[kind]; ok {
			f.History, f.Replays = ended(f.History), !tr.diverged
			r.Findings = append(r.Findings, f)
		}
	}
	return r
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
