package engine

import (
	"context"
	"errors"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/judge"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/starlock"
)

// An Answer is a script for an exercise.
type Answer struct{ Exercise, Script string }

// A Check is one of a judge's. If it failed, its Race concludes with what was wrong.
type Check struct {
	Name string    `json:"name"`
	Note string    `json:"note,omitzero"`
	Race html.Race `json:"race,omitzero"`
}

// Judge sends each check as it is made. A mistake in the script is an error.
func (e *Engine) Judge(ctx context.Context, a Answer, send func(*Check)) (solved bool, mistake error) {
	compile := starlock.Compile
	if a.Exercise == "5" {
		compile = starlock.CompileStore
	}
	answer, mistake := compile(scriptName, a.Script)
	if mistake != nil {
		return false, mistake
	}
	solved = judge.Judge{Run: e.run, Answer: answer, SearchTime: patience}.Mark(ctx, a.Exercise, func(r judge.Result) {
		check := &Check{Name: r.Check, Note: r.Note}
		if errors.As(r.Err, new(*starlock.Error)) {
			mistake = r.Err
		}
		if r.Err != nil {
			r.Story.Conclusion = r.Err.Error()
			check.Race = report.Show(r.Story, []catalog.File{{Name: scriptName, Text: a.Script}})
		}
		send(check)
	})
	return solved, mistake
}
