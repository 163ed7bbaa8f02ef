package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/judge"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A SearchRequest names one pass of a search, so that threads can share them out.
type SearchRequest struct {
	Script string `json:"script"`
	Pass   int    `json:"pass"` // 0 for the default bounds, then the deeper ones
}

// Found is what a search has found so far.
type Found struct {
	Bugs     []Bug  `json:"bugs"`
	Complete bool   `json:"complete"`
	Coverage string `json:"coverage"`
}

// A Bug is a cause that the script could do without, and the race that shows it.
type Bug struct {
	Cause analysis.Cause `json:"cause"`
	Words string         `json:"words"`
	Line  int            `json:"line,omitzero"` // of the command that is to blame, if one is
	Race  html.Race      `json:"race"`
}

// patience is how long a search may take. The reader can stop it sooner.
const patience = 5 * time.Minute

// Search runs one pass of a script's search. progress is given the bugs whenever there are more.
func (e *Engine) Search(ctx context.Context, request SearchRequest, progress func(schedules int, f *Found)) (*Found, error) {
	lock, err := find("", request.Script)
	if err != nil {
		return nil, err
	}
	told := 0
	s := search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: lock.Lock}, Progress: func(r search.Result) {
		var news *Found
		if len(r.Bugs) > told {
			told, news = len(r.Bugs), &Found{Bugs: bugsOf(lock, r)}
		}
		progress(r.Schedules, news)
	}}
	s = append([]search.Search{s}, s.Deeper()...)[request.Pass]
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r, err := s.Run(ctx, e.run)
	coverage, _, _ := strings.Cut(race.Coverage(s, r), "\n") // the page sums up all the passes
	if request.Pass > 0 {
		coverage = "With " + view.Size(s.Workers, s.Increments) + ": " + race.Extent(search.Extent{Bounds: s.Bounds, Schedules: r.Schedules, Covered: r.Covered}) + "."
	}
	return &Found{bugsOf(lock, r), r.Complete, coverage}, err
}

func bugsOf(lock catalog.Entry, r search.Result) []Bug {
	bugs := []Bug{}
	for _, f := range r.Bugs {
		reason := f.Verdict.Bugs[slices.IndexFunc(f.Verdict.Bugs, func(b analysis.Bug) bool { return b.Cause == f.Bug })].Reason
		bug := Bug{Cause: f.Bug, Words: view.Reason(reason), Race: report.Show(race.TellFinding(lock.Name, f).Story, lock.Files)}
		if reason.Event.Source.File == scriptName {
			bug.Line = reason.Event.Source.Line
		}
		bugs = append(bugs, bug)
	}
	return bugs
}

// Judge sends each check as it is made. A mistake in the script is an error.
func (e *Engine) Judge(ctx context.Context, exercise, script string, send func(html.Race)) (solved bool, err error) {
	answer, err := find("", script)
	if err != nil {
		return false, err
	}
	err = judge.Mark(ctx, e.run, exercise, answer.Lock, patience, func(check view.Race) { send(report.Show(check, answer.Files)) })
	if errors.As(err, new(*sim.Mistake)) {
		return false, err
	}
	return err == nil, nil
}
