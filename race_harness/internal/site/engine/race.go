package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A RaceRequest names a race. With no Workers, it is the standard race, as in the table.
type RaceRequest struct {
	Lock       string `json:"lock,omitzero"`
	Script     string `json:"script,omitzero"` // in place of a Lock
	Scenario   string `json:"scenario"`
	Workers    int    `json:"workers"`
	Increments int    `json:"increments"`
	Lease      int64  `json:"lease"` // in milliseconds
	Work       int64  `json:"work"`  // likewise
}

// An Outcome is a race's result and its story.
type Outcome struct {
	Cell view.Cell        `json:"cell"`
	Race html.Race        `json:"race"`
	Bugs []analysis.Cause `json:"bugs,omitzero"`
	// AfterCrash is the price of the lease: how long a dead holder keeps the lock.
	AfterCrash string `json:"afterCrash"`
}

// Race runs a race.
func (e *Engine) Race(ctx context.Context, request RaceRequest) (*Outcome, error) {
	lock, err := find(request.Lock, request.Script)
	if err != nil {
		return nil, err
	}
	against, err := scenario.Find(request.Scenario)
	if err != nil {
		return nil, err
	}
	r := race.Standard().Race(lock.Lock, against)
	if request.Workers > 0 {
		r.Workers, r.Increments, r.Lease = request.Workers, request.Increments, time.Duration(request.Lease)*time.Millisecond
		r = r.WithWork(time.Duration(request.Work) * time.Millisecond)
	}
	o, story, err := r.Tell(ctx, e.run)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Cell: o.Cell(), Race: report.Show(story, lock.Files)}
	for _, bug := range o.Verdict.Bugs {
		outcome.Bugs = append(outcome.Bugs, bug.Cause)
	}
	if request.Workers > 0 { // only the sliders show it
		outcome.AfterCrash, err = e.afterCrash(ctx, r)
	}
	return outcome, err
}

// afterCrash kills the first holder of a race like r, and times the wait.
func (e *Engine) afterCrash(ctx context.Context, r race.Race) (_ string, err error) {
	if r.Scenario, err = scenario.Find("crash"); err != nil {
		return "", err
	}
	r.Workers, r.Increments = 2, 1
	crashed, wait := time.Duration(-1), "for ever"
	r.Observe = func(_ history.Setup, e history.Event) {
		if e.Kind == history.Crashed {
			crashed = e.At
		} else if e.Kind == history.Locked && crashed >= 0 {
			wait = fmt.Sprintf("%.1f s", (e.At - crashed).Seconds())
		}
	}
	_, err = r.Run(ctx, e.run)
	return fmt.Sprintf("With this lease, a holder that crashes keeps the next worker waiting %s.", wait), err
}
