package check

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Match is a lesson, and how a lock differs from it.
type Match struct {
	Lesson      race.Row
	Differences []string // each goes on from "it"
	distance    int
}

// One changed idea mostly changes one scenario and one cause.
const maxDistance = 2

// Resembles returns the lessons that are most like a lock, whose outcomes are in
// the order of scenario.All. That is one lesson, unless there is a tie or none is
// near. It compares whether workers were kept apart, and if not, why: in real time
// the counts vary, and a fence changes only the harm that follows.
func Resembles(lock []race.Outcome, bugs []Bug, lessons []race.Row) (nearest []Match) {
	for _, lesson := range lessons {
		m := Match{Lesson: lesson}
		differ := func(weight int, words string, names ...string) {
			if len(names) > 0 {
				m.Differences, m.distance = append(m.Differences, words+" "+view.List(names, "and")), m.distance+weight*len(names)
			}
		}
		var scenarios, ownBugs []string
		for i, against := range scenario.All {
			if endingOf(lock[i]) != endingOf(lesson.Cells[i]) {
				scenarios = append(scenarios, against.Name)
			}
		}
		for _, bug := range bugs {
			ownBugs = append(ownBugs, string(bug.Cause))
		}
		ours, theirs := causes(lock), causes(lesson.Cells)
		differ(0, "has the bug", without(ownBugs, theirs)...) // the lessons do not meet the strikes
		differ(1, "ends differently in", scenarios...)
		differ(1, "also suffers from", without(without(ours, theirs), ownBugs)...)
		differ(1, "does not show", without(theirs, ours)...)
		if fenced := lock[0].Verdict.Fenced; fenced != lesson.Cells[0].Verdict.Fenced {
			differ(1, "has", map[bool]string{true: "a fence", false: "no fence"}[fenced])
		}
		switch {
		case m.distance > maxDistance:
		case nearest == nil || m.distance < nearest[0].distance:
			nearest = []Match{m}
		case m.distance == nearest[0].distance:
			nearest = append(nearest, m)
		}
	}
	return nearest
}

// An ending is a verdict without what depends on the interleaving.
type ending struct{ tried, breached, deadlocked bool }

func endingOf(o race.Outcome) ending {
	v := o.Verdict
	return ending{o.Tried, v.LostUpdates != 0 || v.ForeignDeletes != 0 || v.Overlaps != 0, v.Deadlocked}
}

// causes names the causes in some races, in the order of analysis.Causes.
func causes(outcomes []race.Outcome) (names []string) {
	for _, cause := range analysis.Causes {
		if slices.ContainsFunc(outcomes, func(o race.Outcome) bool { return slices.Contains(o.Verdict.Causes, cause) }) {
			names = append(names, string(cause))
		}
	}
	return names
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
