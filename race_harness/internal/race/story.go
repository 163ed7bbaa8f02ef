package race

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog/cure"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// Tell runs a race in simulated time, and returns its outcome and its Story.
func (r Race) Tell(ctx context.Context, run sim.Runner) (Outcome, view.Race, error) {
	r.Frames = cmp.Or(r.Frames, StoryFrames)
	o, err := r.Run(ctx, run)
	if err != nil {
		return o, view.Race{}, err
	}
	story, err := r.Story(ctx, run, o)
	return o, story, err
}

// Story tells the smallest race that has the outcome o, under the counts of o.
// If there is none, it tells OwnStory. It runs many races, so it is for
// simulated time.
func (r Race) Story(ctx context.Context, run sim.Runner, o Outcome) (view.Race, error) {
	lock, err := sim.Calibrate(ctx, run, r.Config) // once, for all the races to come
	if err != nil {
		return view.Race{}, err
	}
	r.Lock, r.Work, r.Place = lock, o.History.Work, &o.place
	small, outcome, found := r.smallest(ctx, run, o)
	if !found {
		story := r.OwnStory(o)
		if r.Workers > 3 || !o.recorder.Fits() {
			story.Note = strings.TrimSpace("No small race was found with the same outcome. " + story.Note)
		}
		return story, ctx.Err()
	}
	story := r.head(o, small.OwnStory(outcome))
	if small.Workers != r.Workers || small.Increments != r.Increments || small.Seed != r.Seed {
		story.Note = strings.TrimSpace(fmt.Sprintf("Shown here is the smallest race with the same outcome: %s, seed %d. %s",
			view.Size(small.Workers, small.Increments), small.Seed, story.Note))
	}
	return story, nil
}

// OwnStory tells the race itself, or if that is long, the part that matters.
// It needs no other race, so it suits one that ran in real time.
func (r Race) OwnStory(o Outcome) view.Race { return r.head(o, r.conclude(o, o.recorder.Story())) }

// Whole returns all the frames that were kept of the race itself.
func (r Race) Whole(o Outcome) view.Race { return r.head(o, r.conclude(o, o.recorder.Whole())) }

// TellHistory tells a lock's history whole: a finding, a replay or a game. Its
// cure is for the latest kind of failure, which a schedule is cut to end on.
func TellHistory(lock string, h history.History) (view.Race, analysis.Verdict) {
	recorder := view.Record(h)
	story, v := recorder.Whole(), recorder.Analysis.Verdict()
	if len(v.Firsts) > 0 && !h.Atomic {
		last := v.Firsts[len(v.Firsts)-1]
		if n := len(v.Bugs); n > 0 && v.Bugs[n-1].Failure.Event > last.Event {
			last = v.Bugs[n-1].Failure
		}
		story = withCure(story, cure.Case{Lock: lock, Verdict: v}, last)
	}
	return story, v
}

// conclude adds to a view of o the cure for its worst failure. Frames that end
// before that must not say that all went well.
func (r Race) conclude(o Outcome, v view.Race) view.Race {
	failures := o.Verdict.Harms()
	if len(failures) == 0 {
		failures = o.Verdict.Firsts
	}
	switch shown := slices.ContainsFunc(failures, func(f analysis.Failure) bool { return o.recorder.Shows(f.Kind) }); {
	case shown || !v.Cut:
	case o.Verdict.Livelocked:
		v.Conclusion = view.Livelock
	case !o.Verdict.OK() || len(failures) > 0:
		v.Conclusion = "The race does not end well, but it goes wrong after the steps that are shown."
	}
	if r.Lock.Workload.Atomic || len(failures) == 0 { // INCR needs no lock
		return v
	}
	rank := func(f analysis.Failure) []int { // the earlier lessons cure a foreign delete
		yes := map[bool]int{true: 1}
		return []int{yes[slices.ContainsFunc(f.Reasons, analysis.Reason.IsBug)], yes[f.Kind == analysis.ForeignDelete], yes[f.Kind.Harmful()]}
	}
	worst := slices.MaxFunc(o.Verdict.Firsts, func(a, b analysis.Failure) int { return slices.Compare(rank(a), rank(b)) })
	return withCure(v, cure.Case{Lock: r.Lock.Name, Scenario: r.Scenario.Name, Verdict: o.Verdict}, worst)
}

// withCure adds the cure for one failure. Where there is other harm too,
// it says which: v3 ends v2's foreign deletes, but not its lost updates.
func withCure(v view.Race, of cure.Case, f analysis.Failure) view.Race {
	opening := "The cure: "
	if slices.ContainsFunc(of.Verdict.Harms(), func(other analysis.Failure) bool { return other.Kind != f.Kind }) {
		opening = "The cure for the " + view.Name(f.Kind) + ": "
	}
	if c, ok := of.Cure(f); ok {
		v.Cure, v.CureFor, v.CureLock, v.Chapter = opening+c.String(), string(f.Kind), c.Lock, c.Chapter
	}
	return v
}

// Title names the race.
func (r Race) Title() string {
	return fmt.Sprintf("%s in %s: %s", r.Lock.Name, r.Scenario.Name, r.Summary())
}

// head gives a view the title and the counts of r.
func (r Race) head(o Outcome, v view.Race) view.Race {
	r.Work = o.History.Work
	v.Title = r.Title()
	v.Totals = fmt.Sprintf("The full race, %s, had %s.", view.Size(r.Workers, r.Increments), o.Cell().Summary)
	if !o.Tried {
		v.Title = fmt.Sprintf("%s in %s: not tried", r.Lock.Name, r.Scenario.Name)
		switch {
		case o.Verdict.Faults == 0:
			v.Totals += " No fault was injected: the scenario found nothing to strike."
		case o.Verdict.HeldUpOwner:
			v.Totals += " The holder was held up, but meanwhile no other worker found that its lease had run out."
		default:
			v.Totals += " The fault was injected, but no other worker came to the lock while it lasted."
		}
		v.Conclusion = strings.TrimPrefix(v.Conclusion, view.AllWell)
	}
	return v
}

// The sizes to try, and how many seeds for each.
var (
	sizes = []struct{ workers, increments int }{{1, 1}, {2, 1}, {3, 1}, {2, 2}, {3, 2}}
	seeds = [...]int64{1: 1, 2: 16, 3: 96} // by workers; most seeds start them out of order
)

// smallest searches for a race of few workers, who appear in the order of
// their names, that has the outcome o. It prefers one that is short enough to
// be told whole, which a livelock never is.
func (r Race) smallest(ctx context.Context, run sim.Runner, o Outcome) (best Race, outcome Outcome, found bool) {
	small := r
	small.Keep, small.Frames = 0, StoryFrames
	for _, size := range sizes {
		if size.workers > r.Workers || size.increments > r.Increments || size.workers < min(r.Workers, max(r.Scenario.Needs, 2)) {
			continue
		}
		small.Workers, small.Increments = size.workers, size.increments
		for n := range seeds[size.workers] {
			small.Seed = r.Seed + n
			got, err := small.runInOrder(ctx, run)
			switch {
			case errors.Is(err, errOutOfOrder):
			case err != nil: // the lock bore the full race, but not this one
				return best, outcome, found
			case !got.standsFor(o):
			case got.recorder.Fits() || got.Verdict.Livelocked:
				return small, got, true
			case !found:
				best, outcome, found = small, got, true
			}
		}
	}
	return best, outcome, found
}

var errOutOfOrder = errors.New("the workers act out of the order of their names")

// runInOrder runs a race, but gives up as soon as a worker acts before one
// with an earlier name has.
func (r Race) runInOrder(ctx context.Context, run sim.Runner) (Outcome, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	next := history.Worker(0)
	r.Observe = func(_ history.Setup, e history.Event) {
		switch {
		case e.Kind == history.LockCalled || e.Worker < next:
		case e.Worker == next:
			next++
		default:
			giveUp(errOutOfOrder)
		}
	}
	o, err := r.Run(ctx, run)
	return o, cmp.Or(context.Cause(ctx), err)
}

// standsFor reports whether o has the same kinds of failure as a larger race,
// for no other cause, and was tried if that was.
func (o Outcome) standsFor(large Outcome) bool {
	for _, kind := range analysis.Kinds {
		_, here := o.Verdict.First(kind)
		_, there := large.Verdict.First(kind)
		if here != there {
			return false
		}
	}
	isNew := func(c analysis.Cause) bool { return !slices.Contains(large.Verdict.Causes, c) }
	return o.Tried == large.Tried && o.Verdict.OK() == large.Verdict.OK() && o.Verdict.Livelocked == large.Verdict.Livelocked &&
		!slices.ContainsFunc(o.Verdict.Causes, isNew)
}
