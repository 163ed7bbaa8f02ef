package race

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// FindingTitle heads the story of a search's finding.
func FindingTitle(f search.Finding) string {
	return fmt.Sprintf("Found: %s, with %s and %s", view.Name(f.Kind), view.Count(f.Preemptions, "preemption"), view.Count(f.Faults, "fault"))
}

// NoReplay stands in for the replay command of a finding that has none.
const NoReplay = "The lock acts by chance, so this cannot be replayed. It did happen."

// Coverage says what a search covered, and what it did not find there.
func Coverage(s search.Search, r search.Result) string {
	faults := "no fault"
	if s.Faults > 0 && len(s.FaultKinds) > 0 {
		var kinds []string
		for _, kind := range s.FaultKinds {
			kinds = append(kinds, kind.String())
		}
		faults = fmt.Sprintf("%s (%s)", view.Count(s.Faults, "fault"), strings.Join(kinds, ", "))
	}
	bounds := fmt.Sprintf("%s, up to %s, %s and one delay shorter than the lease", view.Size(s.Workers, s.Increments), view.Count(s.Preemptions, "preemption"), faults)

	var absent []string
	for _, kind := range analysis.Kinds {
		if !slices.ContainsFunc(r.Findings, func(f search.Finding) bool { return f.Kind == kind }) {
			absent = append(absent, "no "+view.Name(kind))
		}
	}
	text := fmt.Sprintf("The search of %s finished after %s: %s.", s.Config.Lock.Name, view.Count(r.Schedules, "schedule"), bounds)
	ending := " Within those bounds there is %s."
	if !r.Complete {
		text = fmt.Sprintf("The search of %s did NOT finish: it stopped after %s, of %s.", s.Config.Lock.Name, view.Count(r.Schedules, "schedule"), bounds)
		for _, reason := range r.Reasons {
			text += " " + reason + "."
		}
		if r.Covered >= 0 {
			text += fmt.Sprintf(" It covered all schedules whose preemptions and faults add up to at most %d.", r.Covered)
		}
		ending = " In what it covered, it found %s."
	}
	if absent != nil {
		text += fmt.Sprintf(ending, strings.Join(absent, ", "))
	}
	return text
}
