// Package race runs a lock against a scenario, or many against all, judges the
// result, and finds the smallest race that tells it.
package race

import (
	"context"
	"fmt"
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
	// Keep is how many events to keep, and Frames how many frames, from the
	// start. The verdict covers all. A race that is to be told needs Frames.
	Keep, Frames int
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
	History   history.History // its first Keep events
	Verdict   analysis.Verdict
	Diagnosis analysis.Diagnosis
	Tried     bool // the scenario's fault struck, or it has none

	recorder *view.Recorder
}

// Cell sums the outcome up.
func (o Outcome) Cell() view.Cell { return view.CellOf(o.Verdict, o.Tried) }

// Run runs the race and judges it.
func (r Race) Run(ctx context.Context, run sim.Runner) (Outcome, error) {
	var (
		judge  analysis.Judge
		causes analysis.Observer
	)
	o := Outcome{recorder: &view.Recorder{Limit: r.Frames}}
	err := run(ctx, r.Config, func(w *sim.World) {
		o.History.Setup = w.Setup
		w.Watch(func(e history.Event) {
			failure, _ := judge.Observe(w.Setup, e)
			causes.Observe(w.Setup, e, failure)
			if len(o.History.Events) < r.Keep {
				o.History.Events = append(o.History.Events, e)
			}
			if r.Frames > 0 {
				o.recorder.Observe(w.Setup, e)
			}
		})
		r.Scenario.Drive(r.Seed)(w)
	})
	if err != nil {
		return Outcome{}, err
	}
	o.Verdict, o.Diagnosis = judge.Verdict(), causes.Diagnosis()
	o.Tried = r.Scenario.Gentle || o.Verdict.Faults > 0
	return o, nil
}
