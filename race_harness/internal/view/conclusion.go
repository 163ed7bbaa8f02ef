package view

import (
	"fmt"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

const (
	// AllWell opens the conclusion of a race with no failure.
	AllWell = "Nothing went wrong. "
	// Livelock is the conclusion of a race that ends in one.
	Livelock = "The lock keeps changing hands, but every holder is turned away before it can write: a livelock."
)

// conclude says how the race has ended. frames are those of the rows from offset on.
func (r *Recorder) conclude(frames []Frame, offset int) string {
	failed, v := r.firstFailures(), r.Analysis.Verdict()
	mark := func(i int, words string) {
		if i >= offset && i-offset < len(frames) {
			frames[i-offset].Mark = r.rows[i].fill(r.setup, words)
		}
	}
	switch {
	case slices.ContainsFunc(failed, func(f *row) bool { return f.Failure.Kind != analysis.Overlap }):
		return explain(r.setup, failed)
	case !r.ended && !r.cut: // a game that goes on
		return ""
	case v.Livelocked:
		return Livelock
	case !v.OK():
		return "The counter does not end at the number of writes, so something else has changed it."
	case failed != nil:
		return r.afterOverlap(failed, v, mark)
	}
	if i := r.find(func(s *row) bool { return s.Kind == history.UnlockFailed }); i >= 0 && v.Faults == 0 {
		w := r.rows[i].Worker
		if slices.ContainsFunc(r.rows[:i], func(s *row) bool {
			return s.Kind == history.Expired && s.changesHands() && s.Before.Owner == w && s.workers[w].Phase == history.Holding
		}) {
			return fmt.Sprintf("%s's lease ran out while it was still inside, and its Unlock failed. No update was lost, but that was luck: nobody else came in meanwhile.", w)
		}
		return fmt.Sprintf("No update was lost, but %s's Unlock failed, with no fault to blame: %s.", w, plain(r.setup, r.rows[i].Reply))
	}
	fault := r.find(func(s *row) bool { return s.Kind.IsFault() })
	for _, h := range highlights {
		for i := fault + 1; i < len(r.rows); i++ {
			if s := r.rows[i]; h.shows(r.setup, s.step) {
				mark(i, h.mark)
				return AllWell + s.fill(r.setup, h.sentence)
			}
		}
	}
	return AllWell + "There was one holder at a time, and no update was lost."
}

// highlights are steps that are worth pointing at in a race with no failure, the
// most telling first. Each sentence says what that step did, and no more.
var highlights = []struct {
	shows          func(history.Setup, *step) bool
	mark, sentence string
}{
	{
		func(_ history.Setup, s *step) bool { return s.Role == analysis.Try && s.shutOut() },
		"too late: the lock is {owner}'s", "{owner} wrote to the lock first. {w} wrote to it just after, but stayed out, so only one got in.",
	},
	{
		func(_ history.Setup, s *step) bool {
			return s.Kind == history.Locked && s.workers.In(history.Dead) != nil
		},
		"the dead worker is not in the way", "{dead} died without unlocking, but {w} got the lock after it, and was alone inside.",
	},
	{
		func(_ history.Setup, s *step) bool {
			return s.Phase == history.Unlocking && (s.Role == analysis.Check || s.Use == history.Aborted) && s.After.Owner != s.Worker && s.After.Owner != history.Nobody
		},
		"{holder}'s lock is not deleted", "{w}'s release came when the lock was already {holder}'s, and it did not delete that lock.",
	},
	{
		func(_ history.Setup, s *step) bool {
			return s.Role == analysis.Refusal && s.shutOut() && s.count(s.owner()) < len(s.lock)
		},
		"{owner} still has a majority", "{owner} still had the lock on most of the servers, so {w} could not win a majority.",
	},
	{
		func(_ history.Setup, s *step) bool { return s.Role == analysis.Refusal && s.workers[s.Worker].Skewed },
		"refused, whatever {w}'s clock says", "{w}'s clock was ahead, but it was refused all the same: the lock was {is}.",
	},
	{
		func(setup history.Setup, s *step) bool {
			return s.Role == analysis.Renewal && setup.Work >= setup.Lease
		},
		"renewed before it runs out", "The work outlasted the lease, but {w} renewed the lease while it worked.",
	},
	{
		func(_ history.Setup, s *step) bool {
			return s.Role == analysis.Refusal && s.After.Expires == 0 && s.After.Deadline == 0
		},
		"refused: the lock is {is}", "{w} was refused while the lock was {is}, with no TTL to run out, and waited its turn.",
	},
	{
		func(_ history.Setup, s *step) bool { return s.Role == analysis.Refusal },
		"refused: the lock is {is}", "{w} was refused while the lock was {is}, and waited its turn.",
	},
}

// afterOverlap concludes a race in which two workers were inside, to no harm.
func (r *Recorder) afterOverlap(overlap []*row, v analysis.Verdict, mark func(int, string)) string {
	var refused []string
	for _, s := range r.rows {
		if what := s.Worker.String() + map[history.Kind]string{history.Read: "'s read", history.Write: "'s write"}[s.Kind]; s.Refused && !slices.Contains(refused, what) {
			refused = append(refused, what)
		}
	}
	opening, victim := explain(r.setup, overlap), overlap[0].Failure.Victim
	switch gaveUp := r.find(func(s *row) bool { return s.Kind == history.GaveUp }); {
	case r.setup.Atomic:
		return "They were inside together, which does no harm: one command reads and writes, so no lock is needed."
	case refused != nil:
		return opening + " But the store checks fences, and refused " + List(refused, "and") +
			", so no update was lost. A fence protects the data; it does not keep a second holder out."
	case gaveUp >= 0:
		mark(gaveUp, "it has noticed in time")
		return opening + " But " + r.rows[gaveUp].Worker.String() + " checked before its write, and gave up. That was luck: the lock can also be lost just after the check."
	case r.workers[victim].Hung:
		mark(r.find(func(s *row) bool { return s.Before.Owner == victim && s.changesHands() }), "the others can go on")
		return opening + " That is harmless, as long as " + victim.String() + " never wakes to write."
	case !r.cut && !r.anyActive() && !v.Fenced:
		return opening + " No update was lost this time, but nothing in the race prevented it."
	default:
		return opening
	}
}

// find returns the index of the first matching row, or -1.
func (r *Recorder) find(matches func(*row) bool) int { return slices.IndexFunc(r.rows, matches) }
