// Package race runs a lock against a scenario, or many against all, judges the
// result, and finds the smallest race that tells it.
package race

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// The standard race.
const (
	DefaultWorkers    = 10
	DefaultIncrements = 10
	DefaultLease      = time.Second
	DefaultSeed       = 1
)

// A Race is one lock against one scenario.
type Race struct {
	sim.Config
	Scenario scenario.Scenario
	Seed     int64
	Place    *scenario.Place // where the fault strikes; nil until the race is aimed
	// Keep is how many events to keep, and Frames how many frames, from the
	// start. The verdict covers all. A race that is to be told needs Frames.
	Keep, Frames int

	fixedWork bool
}

// WithWork returns the race with work that takes this long, whatever the lock's TTL.
func (r Race) WithWork(work time.Duration) Race {
	r.Work, r.fixedWork = work, true
	return r
}

// StoryFrames is enough Frames for a story: faults strike the first holder.
const StoryFrames = 1000

// Summary says what happens in the race.
func (r Race) Summary() string {
	switch {
	case r.Work == r.Scenario.Work(r.Lease):
		return r.Scenario.Summary
	case r.Scenario.Slow:
		return fmt.Sprintf("all work takes %v", r.Work)
	default:
		return fmt.Sprintf("%s; the work takes %v", r.Scenario.Summary, r.Work)
	}
}

// KeepEnough holds all the events of a standard race.
const KeepEnough = 200_000

// An Outcome is a race that has been run and judged.
type Outcome struct {
	History history.History // its first Keep events
	Verdict analysis.Verdict
	// Tried says that the scenario has no fault, or that its fault struck and
	// another worker came to the lock while it lasted.
	Tried bool

	place    scenario.Place
	recorder *view.Recorder
}

// Cell sums the outcome up.
func (o Outcome) Cell() view.Cell { return view.CellOf(o.Verdict, o.Tried) }

// Run runs the race and judges it. Unless it has been aimed, it calls Aim first.
func (r Race) Run(ctx context.Context, run sim.Runner) (Outcome, error) {
	r, err := r.Aim(ctx, run)
	if err != nil {
		return Outcome{}, err
	}
	o := Outcome{place: *r.Place, recorder: &view.Recorder{Limit: r.Frames}}
	err = run(ctx, r.Config, func(w *sim.World) {
		o.History.Setup = w.Setup
		w.Watch(func(e history.Event) {
			if len(o.History.Events) < r.Keep {
				o.History.Events = append(o.History.Events, e)
			}
			if r.Frames > 0 {
				o.recorder.Observe(w.Setup, e)
			} else {
				o.recorder.Analysis.Observe(w.Setup, e)
			}
		})
		r.Scenario.Drive(r.Seed, *r.Place)(w)
	})
	if err != nil {
		return Outcome{}, err
	}
	v := o.recorder.Analysis.Verdict()
	o.Verdict, o.Tried = v, r.Scenario.Gentle || v.Contended || v.Faults > 0 && v.Deadlocked
	return o, nil
}

// Aim returns the race with all decided that depends on the lock. Slow work
// outlasts the lock's real TTL. The fault is tried at each of the scenario's
// places, in the small race, and the one that does most harm is kept.
func (r Race) Aim(ctx context.Context, run sim.Runner) (_ Race, err error) {
	if r.Place != nil {
		return r, nil
	}
	if r.Lock, err = sim.Calibrate(ctx, run, r.Config); err != nil {
		return r, err
	}
	if !r.fixedWork && r.Work == r.Scenario.Work(r.Lease) {
		r.Work = min(r.Scenario.Work(r.TTL()), sim.MaxWorkLeases*r.Lease)
	}
	places := r.Scenario.Places(r.Lock)
	if r.Place = &places[0]; len(places) == 1 {
		return r, nil
	}
	small, worst := r, []int(nil)
	small.Workers, small.Increments = min(r.Workers, max(r.Scenario.Needs, 2)), 1
	small.Keep, small.Frames, small.Observe, small.SkipSources = 0, 0, nil, true
	for _, place := range places {
		small.Place = &place
		o, err := small.Run(ctx, run)
		if err != nil {
			return r, err
		}
		if harm := o.harm(); slices.Compare(harm, worst) > 0 {
			r.Place, worst = &place, harm
		}
	}
	return r, nil
}

// harm ranks an outcome among those of other places. Where none does any, the
// one that tells most is a fault that meets the lock's owner as it writes.
func (o Outcome) harm() []int {
	v, rank := o.Verdict, map[bool]int{true: 1}
	return []int{rank[!v.OK()], len(v.Harms()), len(v.Bugs), len(v.Firsts), rank[o.Tried], rank[v.StruckOwner], rank[o.place.Changes]}
}
