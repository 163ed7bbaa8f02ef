package locktest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A Finding is the shortest schedule that ends in one kind of failure, or in one bug.
type Finding struct {
	Kind     string // LostUpdate, ForeignDelete, Deadlock, Overlap, NotReleased or ForeignRenewal
	Schedule string // for Replay
	Story    string // as plain text
	// Replays is false if the lock acts by chance. The finding is real, but
	// Replay would diverge from its Schedule.
	Replays bool
	// Causes are as a Verdict has them. In one of a Search's Bugs, that bug is first.
	Causes []string
}

// A Search is the outcome of Explore.
type Search struct {
	// Bugs has the shortest schedule for each cause that is a bug of the lock's
	// own, and not a limit that every lease has, such as "paused-holder".
	Bugs      []Finding
	Findings  []Finding // at most one of each kind, whatever its cause
	Complete  bool      // every schedule within the bounds is covered
	Schedules int       // that were run; the rest could not differ

	Reasons []string // why it is not Complete, a sentence each
	// Sampled says that the lock acts by chance, so that its schedules were
	// sampled, and that this is the only reason why it is not Complete.
	Sampled bool
}

// Found returns the finding of a kind, if there is one.
func (s Search) Found(kind string) (Finding, bool) {
	i := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Kind == kind })
	if i < 0 {
		return Finding{}, false
	}
	return s.Findings[i], true
}

// Explore runs a lock through every order of its Redis commands and every
// placement of a fault, within bounds: by default 2 workers, 1 increment each,
// 2 preemptions and 1 fault. If no option sets a bound, it then looks for more
// Bugs with more increments and preemptions, for a fixed number of schedules.
//
// It calls newLock thousands of times, from several goroutines at once. A lock
// that acts by chance, as with a random retry delay, gets sampled schedules,
// and its search is never Complete.
func Explore(t *testing.T, newLock func(Env) Locker, opts ...Option) Search {
	t.Helper()
	o := newOptions(t, newLock, opts)
	ctx, cancel := context.WithTimeout(t.Context(), o.timeout)
	defer cancel()
	s := search.Search{Bounds: o.bounds, Config: sim.Config{Lock: o.lock}, Deepen: !o.bounded}
	result, err := s.Run(ctx, sim.Simulated(t))
	check(t, err)

	found := Search{Complete: result.Complete, Schedules: result.Schedules, Reasons: result.Reasons, Sampled: result.Sampled}
	for _, deeper := range result.Deeper {
		found.Schedules += deeper.Schedules
	}
	for _, f := range race.TellSearch(o.lock.Name, result) {
		finding := Finding{string(f.Kind), f.Schedule.String(), text.Plain(text.Race(f.Story)), f.Replays, f.Causes()}
		if f.Bug != "" {
			found.Bugs = append(found.Bugs, finding)
		} else {
			found.Findings = append(found.Findings, finding)
		}
		replay := race.NoReplay
		if f.Replays {
			replay = fmt.Sprintf("Replay: locktest.Replay(t, %q, newLock)", f.Schedule)
		}
		if !f.Repeats {
			o.tell(t, "\n"+f.Title+"\n\n"+finding.Story+replay+"\n\n")
		}
	}
	o.tell(t, text.Wrap(text.Normal, race.Coverage(s, result)))
	return found
}

// Replay runs one schedule from Explore again, up to its failure. It fails t
// if the lock no longer does what it did then.
func Replay(t *testing.T, scheduleString string, newLock func(Env) Locker, opts ...Option) Verdict {
	t.Helper()
	o := newOptions(t, newLock, opts)
	s, err := schedule.Parse(scheduleString)
	check(t, err)
	h, err := schedule.Replay(t.Context(), sim.Simulated(t), sim.Config{Lock: o.lock}, s)
	check(t, err)
	story, verdict := race.TellHistory(o.lock.Name, h)
	v := verdictOf(race.Outcome{Verdict: verdict, Tried: true}, story)
	o.tell(t, "\n"+v.Story+"\n")
	return v
}
