package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

var (
	// The kinds of failure that a check forbids.
	anything  = []analysis.Kind{analysis.LostUpdate, analysis.ForeignDelete, analysis.Deadlock, analysis.Overlap}
	harm      = []analysis.Kind{analysis.LostUpdate, analysis.ForeignDelete, analysis.Deadlock}
	avoidable = []analysis.Kind{analysis.ForeignDelete, analysis.Deadlock} // by a lock whose lease has run out

	takesTurns   = survives("with no fault, workers take turns", "calm", 0.01, anything)
	slowHolder   = survives("a slow holder does not delete the next one's lock", "slow-work", 1.5, avoidable)
	slowWork     = survives("work may take 1.5 leases", "slow-work", 1.5, anything)
	slowerWork   = survives("work may take 10 leases", "slow-work", 10, anything)
	pausedHolder = survives("a paused holder cannot undo a later holder's write", "pause", 0.01, harm)

	crashes         = withstands("a crash at any moment does no harm", anything, 2, schedule.Crash)
	stalls          = withstands("a stall at any moment never makes it delete another's lock", avoidable, 2, schedule.Stall)
	failovers       = withstands("after a failover, it does not delete the new holder's lock", avoidable, 2, schedule.Forget)
	storeStalls     = withstands("a stall at any moment loses no update", harm, 1, schedule.Stall)
	storeFailovers  = withstands("a failover, which can repeat a fence, loses no update", harm, 1, schedule.Forget)
	countsEverySale = withstands("no order of two requests loses a sale", anything, 2)
	// After a lost reply, both workers may poll for a whole lease. If each try
	// changes Redis, as INCR does, two preemptions give too many orders to finish.
	lostReplies = withstands("a lost reply at any moment does no harm", anything, 1, schedule.Drop)
)

// survives races a scenario. Two workers make the shortest stories, and a second
// turn each shows up a lock that works only once.
func survives(name, scenarioName string, workInLeases float64, forbidden []analysis.Kind) check {
	return check{name, func(t *trial) error {
		against, err := scenario.Find(scenarioName)
		if err != nil {
			return err
		}
		r := race.Standard().Race(t.answer, against)
		r.Workers, r.Increments, r.Work = 2, 2, time.Duration(workInLeases*float64(r.Lease))
		o, story, err := r.Tell(t.ctx, t.run)
		isForbidden := func(f analysis.Failure) bool { return slices.Contains(forbidden, f.Kind) }
		if err != nil || o.Tried && !o.Verdict.Livelocked && !slices.ContainsFunc(o.Verdict.Firsts, isForbidden) {
			return err
		}
		t.story = story
		return errors.New(story.Conclusion)
	}}
}

// withstands searches every schedule of two workers that has at most one fault.
func withstands(name string, forbidden []analysis.Kind, preemptions int, faults ...schedule.Kind) check {
	return check{name, func(t *trial) error {
		ctx, cancel := context.WithTimeout(t.ctx, t.searchTime)
		defer cancel()
		bounds := search.Bounds{Workers: 2, Increments: 1, Lease: time.Second, Preemptions: preemptions, Faults: len(faults), FaultKinds: faults}
		result, err := search.Search{Bounds: bounds, Config: sim.Config{Lock: t.answer}}.Run(ctx, t.run)
		i := slices.IndexFunc(result.Findings, func(f search.Finding) bool { return slices.Contains(forbidden, f.Kind) })
		switch {
		case err != nil:
			return err
		case i >= 0:
			t.story, _ = race.TellHistory(t.answer.Name, result.Findings[i].History)
			return errors.New(t.story.Conclusion)
		case result.Sampled:
			t.story.Note = fmt.Sprintf("This was sampled, not searched completely: the lock acts by chance. None of %d schedules broke it.", result.Schedules)
		case !result.Complete:
			return fmt.Errorf("the search found no failure in %d schedules, but it did not finish, and that is no pass. %s. "+
				"Look for commands that the lock can do without", result.Schedules, strings.Join(result.Reasons, ". "))
		}
		return nil
	}}
}
