package view

import (
	"fmt"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
)

// MaxLines is the most frames and marks in a story. With its heading and its
// conclusion, a story then has at most 60 lines.
const MaxLines = 44

// Whole returns all the frames that were kept: a whole run, or a game so far.
func (r *Recorder) Whole() Race {
	r.Break()
	return r.tell(0, len(r.rows))
}

// Fits reports whether Story would leave nothing out.
func (r *Recorder) Fits() bool {
	r.Break()
	return !r.cut && lines(r.rows) <= MaxLines
}

// Story returns the whole race if that is short. Of a longer one it returns
// what leads up to the first harm, and its Note says so.
func (r *Recorder) Story() Race {
	if r.Fits() {
		return r.Whole()
	}
	from, to := 0, len(r.rows)
	if failed := r.firstFailures(); failed != nil {
		to = slices.Index(r.rows, failed[0]) + 1
		if failed[0].Failure.Kind == analysis.Overlap { // go on, to see what came of it
			to = min(to+MaxLines/3, len(r.rows))
		}
		for from = max(to-MaxLines, 0); lines(r.rows[from:to]) > MaxLines; {
			from++
		}
	}
	for to = min(to, from+MaxLines); lines(r.rows[from:to]) > MaxLines; {
		to--
	}
	v := r.tell(from, to)
	v.Note = fmt.Sprintf("The race is too long to show whole. This is the part from %s to %s.", Clock(r.rows[from].At), Clock(r.rows[to-1].At))
	if len(v.Lanes) > maxLanes {
		v.Lanes = slices.DeleteFunc(v.Lanes, func(w int) bool {
			return !slices.ContainsFunc(v.Frames, func(f Frame) bool { return f.Worker == w })
		})
	}
	return v
}

// lines counts rows and their marks, and one for the mark of what saved the lock.
func lines(rows []*row) int {
	n := len(rows) + 1
	for _, row := range rows {
		if row.Failure.Kind != "" || row.Refused {
			n++
		}
	}
	return n
}

// firstFailures returns the first row of each kind of failure and of each bug, harm
// first. It leaves out an overlap that led to harm.
func (r *Recorder) firstFailures() (failed []*row) {
	bugs := r.Analysis.Verdict().Bugs
	for _, next := range r.rows {
		isNewKind := !slices.ContainsFunc(failed, func(f *row) bool { return f.Failure.Kind == next.Failure.Kind })
		isNewBug := slices.ContainsFunc(bugs, func(b analysis.Bug) bool { return b.Failure.Event == next.Index })
		if next.Failure.Kind != "" && (isNewKind || isNewBug) {
			failed = append(failed, next)
		}
	}
	if slices.ContainsFunc(failed, func(f *row) bool { return f.Failure.Kind.Harmful() }) {
		failed = slices.DeleteFunc(failed, func(f *row) bool { return f.Failure.Kind == analysis.Overlap })
	}
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(failed, func(a, b *row) int { return rank[a.Failure.Kind.Harmful()] - rank[b.Failure.Kind.Harmful()] })
	return failed
}

// tell returns the view of some of the rows, with its conclusion.
func (r *Recorder) tell(from, to int) Race {
	v := r.race(from, to)
	v.Notation = notation(v.Frames)
	v.Conclusion = r.conclude(v.Frames, from)
	return v
}

// Shows reports whether a frame shows a failure of a kind.
func (r *Recorder) Shows(kind analysis.Kind) bool {
	return r.find(func(s *row) bool { return s.Failure.Kind == kind }) >= 0
}
