package race

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog/cure"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Told is a finding of a search, in words.
type Told struct {
	search.Finding
	Title   string
	Story   view.Race
	Repeats bool // a bug that was told before it has the same schedule
}

// TellSearch tells what a search found: the bugs, and then the findings.
func TellSearch(lock string, r search.Result) (told []Told) {
	for _, f := range slices.Concat(r.Bugs, r.Findings) {
		next := TellFinding(lock, f)
		next.Repeats = f.Bug == "" && slices.ContainsFunc(told, func(t Told) bool { return t.Schedule.String() == f.Schedule.String() })
		told = append(told, next)
	}
	return told
}

// TellFinding tells one of a search's findings or bugs.
func TellFinding(lock string, f search.Finding) Told {
	story, v := TellHistory(lock, f.History)
	heading := "Limit: "
	if i := slices.IndexFunc(v.Bugs, func(b analysis.Bug) bool { return b.Cause == f.Bug }); i >= 0 {
		heading, story.Cure, story.CureLock, story.Chapter = fmt.Sprintf("Bug %s: ", f.Bug), "", "", ""
		bug := v.Bugs[i].Failure
		bug.Reasons = []analysis.Reason{v.Bugs[i].Reason}
		story = withCure(story, cure.Case{Lock: lock, Verdict: v}, bug)
	} else if len(v.Bugs) > 0 {
		heading = "Found: "
	}
	title := fmt.Sprintf("%s%s, with %s and %s", heading, view.Name(f.Kind), view.Count(f.Preemptions, "preemption"), view.Count(f.Faults, "fault"))
	return Told{Finding: f, Title: title, Story: story}
}

// NoReplay stands in for the replay command of a finding that has none.
const NoReplay = "The lock acts by chance, so this cannot be replayed. It did happen."

// Coverage says which bugs a search found, what it covered, and what it did not
// find there.
func Coverage(s search.Search, r search.Result) string {
	var absent []string
	for _, kind := range analysis.Kinds {
		if (kind.Harmful() || kind == analysis.Overlap) && !slices.ContainsFunc(r.Findings, func(f search.Finding) bool { return f.Kind == kind }) {
			absent = append(absent, "no "+view.Name(kind))
		}
	}
	name, schedules := s.Config.Lock.Name, view.Count(r.Schedules, "schedule")
	text := fmt.Sprintf("The search of %s finished after %s: %s.", name, schedules, bounds(s.Bounds))
	ending := " Within those bounds there is %s."
	if !r.Complete {
		text = fmt.Sprintf("The search of %s did NOT finish: it stopped after %s, of %s.", name, schedules, bounds(s.Bounds))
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
	if len(r.Deeper) > 0 {
		var extents []string
		for _, e := range r.Deeper {
			extents = append(extents, Extent(e))
		}
		text += fmt.Sprintf(" It went on to look for bugs in %s: %s.", view.Size(r.Deeper[0].Workers, r.Deeper[0].Increments), strings.Join(extents, "; "))
	}
	return text + "\n\n" + BugSummary(name, r)
}

// BugSummary names the bugs that a search found, or says that it found none.
func BugSummary(lock string, r search.Result) string {
	var causes []analysis.Cause
	for _, f := range r.Bugs {
		causes = append(causes, f.Bug)
	}
	switch {
	case causes != nil:
		return fmt.Sprintf("%s has %s of its own: %s.", lock, view.Count(len(causes), "bug"), view.List(causes, "and"))
	case !r.Complete:
		return fmt.Sprintf("No bug was found in %s, but the search is not complete.", lock)
	case len(r.Findings) > 0:
		return fmt.Sprintf("No bug was found in %s. What fails is a limit that every lease has.", lock)
	default:
		return fmt.Sprintf("No bug was found in %s.", lock)
	}
}

func bounds(b search.Bounds) string {
	faults := "no fault"
	if b.Faults > 0 && len(b.FaultKinds) > 0 {
		var kinds []string
		for _, kind := range b.FaultKinds {
			kinds = append(kinds, kind.String())
		}
		faults = fmt.Sprintf("%s (%s)", view.Count(b.Faults, "fault"), strings.Join(kinds, ", "))
	}
	return fmt.Sprintf("%s, up to %s, %s and one delay shorter than the lease", view.Size(b.Workers, b.Increments), view.Count(b.Preemptions, "preemption"), faults)
}

// Extent says how much a deeper search covered.
func Extent(e search.Extent) string {
	schedules, faults := view.Count(e.Schedules, "schedule"), "no fault"
	if e.Faults > 0 {
		faults = view.Count(e.Faults, "fault")
	}
	if e.Covered < e.Faults {
		return fmt.Sprintf("%s with up to %s, which is not all of them", schedules, faults)
	}
	return fmt.Sprintf("%s, which covered up to %s with %s", schedules, view.Count(e.Covered-e.Faults, "preemption"), faults)
}
