package view

import (
	"fmt"
	"slices"
	"strings"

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
		if failed[0].failure.Kind == analysis.Overlap { // go on, to see what came of it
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
		if row.failure.Kind != "" || row.Refused {
			n++
		}
	}
	return n
}

// firstFailures returns the first row of each kind of harm. If there is none,
// it returns the first overlap, or nil.
func (r *Recorder) firstFailures() (failed []*row) {
	for _, next := range r.rows {
		kind := next.failure.Kind
		if kind != "" && !slices.ContainsFunc(failed, func(f *row) bool { return f.failure.Kind == kind }) {
			failed = append(failed, next)
		}
	}
	if len(failed) > 1 {
		failed = slices.DeleteFunc(failed, func(f *row) bool { return f.failure.Kind == analysis.Overlap })
	}
	return failed
}

// tell returns the view of some of the rows, with its conclusion.
func (r *Recorder) tell(from, to int) Race {
	v := r.race(from, to)
	v.Notation = notation(v.Frames)
	failed := r.firstFailures()
	switch {
	case failed != nil && failed[0].failure.Kind != analysis.Overlap:
		v.Conclusion = explain(failed)
	case !r.ended && !r.cut: // a game that goes on
	case r.judge.Verdict().Livelocked:
		v.Conclusion = Livelock
	case !r.judge.Verdict().OK():
		v.Conclusion = "The counter does not end at the number of writes, so something else has changed it."
	default:
		v.Conclusion = r.survival(failed, v.Frames, from)
	}
	return v
}

// explain says what went wrong in these rows, and why. It gives each cause once.
func explain(failed []*row) string {
	var (
		sentences []string
		given     []analysis.Cause
	)
	for _, row := range failed {
		var clauses []string
		for _, reason := range row.reasons {
			if reason.Cause != analysis.Unknown && !slices.Contains(given, reason.Cause) {
				clauses, given = append(clauses, reason.String()), append(given, reason.Cause)
			}
		}
		why, result := strings.Join(clauses, ", and then "), row.fill(failures[row.failure.Kind].result)
		switch {
		case why == "" && sentences != nil:
			why = "as a result, " + result
		case why == "":
			why = result
		case row.failure.Kind != analysis.ForeignDelete: // whose last reason is the delete
			why += ", so " + result
		}
		sentences = append(sentences, strings.ToUpper(why[:1])+why[1:]+".")
	}
	return strings.Join(sentences, " ")
}

// find returns the index of the first matching row, or -1.
func (r *Recorder) find(matches func(*row) bool) int {
	return slices.IndexFunc(r.rows, matches)
}

// Reasons returns why the first failure of a kind happened, if a frame shows one.
func (r *Recorder) Reasons(kind analysis.Kind) []analysis.Reason {
	if i := r.find(func(s *row) bool { return s.failure.Kind == kind }); i >= 0 {
		return r.rows[i].reasons
	}
	return nil
}
