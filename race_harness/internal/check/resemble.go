package check

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
)

// A Likeness is how a lock's row differs from a lesson's.
type Likeness struct {
	Lesson    race.Row
	Scenarios []string         // that end differently
	Extra     []analysis.Cause // of harm to the lock, but not to the lesson
	Missing   []analysis.Cause // of harm to the lesson, but not to the lock
}

func (l Likeness) differences() int { return len(l.Scenarios) + len(l.Extra) + len(l.Missing) }

// One changed idea mostly changes one scenario and one cause.
const maxDifferences = 2

// Resembles returns the lessons that are most like a lock, whose outcomes are
// in the order of scenario.All. That is one lesson, unless there is a tie or
// none is near. It compares kinds of harm and their causes, for in real time
// the counts vary.
func Resembles(lock []race.Outcome, lessons []race.Row) (nearest []Likeness) {
	for _, lesson := range lessons {
		l := Likeness{Lesson: lesson, Extra: without(Causes(lock), Causes(lesson.Cells)), Missing: without(Causes(lesson.Cells), Causes(lock))}
		for i, against := range scenario.All {
			if endingOf(lock[i]) != endingOf(lesson.Cells[i]) {
				l.Scenarios = append(l.Scenarios, against.Name)
			}
		}
		switch {
		case l.differences() > maxDifferences:
		case nearest == nil || l.differences() < nearest[0].differences():
			nearest = []Likeness{l}
		case l.differences() == nearest[0].differences():
			nearest = append(nearest, l)
		}
	}
	return nearest
}

// An ending is a verdict without what depends on the interleaving. Whether a
// foreign delete also loses an update does.
type ending struct{ tried, damaged, stuck bool }

func endingOf(o race.Outcome) ending {
	v := o.Verdict
	return ending{o.Tried, v.LostUpdates != 0 || v.ForeignDeletes != 0, v.Deadlocked || v.Livelocked}
}

// Causes returns the causes of the harm in some races, in the order of analysis.Causes.
func Causes(outcomes []race.Outcome) []analysis.Cause {
	return slices.DeleteFunc(slices.Clone(analysis.Causes), func(cause analysis.Cause) bool {
		return !slices.ContainsFunc(outcomes, func(o race.Outcome) bool { return Harmed(o, cause) })
	})
}

// Harmed reports whether a cause is behind a race's harm.
func Harmed(o race.Outcome, cause analysis.Cause) bool {
	return !o.Verdict.OK() && slices.Contains(o.Verdict.Causes, cause)
}

func without(causes, others []analysis.Cause) []analysis.Cause {
	return slices.DeleteFunc(causes, func(c analysis.Cause) bool { return slices.Contains(others, c) })
}
