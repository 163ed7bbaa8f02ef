package search_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

func of(t *testing.T, name string, workers int, kinds ...schedule.Kind) search.Search {
	lock, err := catalog.Find(name)
	require.NoError(t, err)
	s := search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: lock.Lock}}
	if s.Workers = workers; kinds != nil {
		s.FaultKinds = kinds
	}
	return s
}

func run(t *testing.T, s search.Search) search.Result {
	r, err := s.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	require.True(t, r.Complete)
	return r
}

// summary lists each finding with its preemptions and faults.
func summary(r search.Result) (text string) {
	for _, f := range r.Findings {
		text += fmt.Sprintf("%s %d+%d; ", f.Kind, f.Preemptions, f.Faults)
	}
	return text
}

func TestFindsEachFlawAndNoOther(t *testing.T) {
	const stalled, deletes = "lost_update 0+1; overlap 0+1; ", "lost_update 0+1; foreign_delete 1+1; overlap 0+1; "
	for _, c := range []struct {
		search search.Search
		want   string
	}{
		{of(t, "none", 2), "lost_update 1+0; overlap 0+0; "},
		{of(t, "v1-bare", 2), "deadlock 0+1; "},
		{of(t, "v1-unchecked", 3, schedule.Crash), "lost_update 2+1; overlap 2+1; "},
		{of(t, "v1", 3, schedule.Crash), ""},
		{of(t, "v1", 2, schedule.Skew), "lost_update 1+1; foreign_delete 2+1; overlap 1+1; "},
		{of(t, "v1", 2), deletes},
		{of(t, "v2", 2), deletes},
		{of(t, "v3", 2), deletes},
		{of(t, "v4", 2), stalled},
		{of(t, "v4", 2, schedule.Crash, schedule.Drop, schedule.Skew), ""},
		{of(t, "v4", 2, schedule.Forget), stalled},
		{of(t, "v5", 2), stalled},
		{of(t, "v5-fenced", 2, schedule.Stall, schedule.Forget), "overlap 0+1; "},
		{of(t, "dlock", 2, schedule.Stall), stalled},
	} {
		r := run(t, c.search)
		assert.Equal(t, c.want, summary(r), "%s %v", c.search.Config.Lock.Name, c.search.FaultKinds)
		var bugs []analysis.Cause
		for _, f := range r.Bugs {
			bugs = append(bugs, f.Bug)
		}
		name := c.search.Config.Lock.Name
		sound := slices.Contains([]string{"v4", "v5", "v5-fenced", "dlock"}, name)
		assert.Equal(t, c.want != "" && !sound, bugs != nil, "%s has the bugs %v", name, bugs)
		for _, f := range r.Findings {
			h, err := schedule.Replay(t.Context(), sim.Simulated(t), c.search.Config, f.Schedule)
			require.NoError(t, err)
			firsts := analysis.Of(h).Firsts
			assert.Equal(t, f.Kind, firsts[len(firsts)-1].Kind, f.Schedule.String())
		}
	}
}

// A reduction may skip games, but never a position or a finding.
func TestReductionsLoseNothing(t *testing.T) {
	three, twice := of(t, "v1", 3), of(t, "none", 2, schedule.Drop)
	three.Faults, three.Preemptions, twice.Increments, twice.Preemptions = 0, 0, 2, 1
	compareReductions(t, of(t, "v3", 2, schedule.Stall, schedule.Crash), of(t, "v1", 2, schedule.Skew, schedule.Forget), three, twice)
}

func compareReductions(t *testing.T, searches ...search.Search) {
	skipped := map[string]int{}
	for _, s := range searches {
		name := s.Config.Lock.Name
		with := func(repeats, symmetric, independent bool) search.Result {
			s.KeepRepeats, s.KeepSymmetric, s.KeepIndependent = !repeats, !symmetric, !independent
			return run(t, s)
		}
		plain := with(false, false, false)
		for reduction, reduced := range map[string]search.Result{
			"repeats": with(true, false, false), "independent commands": with(false, false, true), "both": with(true, false, true),
		} {
			assert.Equal(t, plain.Positions, reduced.Positions, "%s, %s", name, reduction)
			assert.Equal(t, summary(plain), summary(reduced), "%s, %s", name, reduction)
			skipped[reduction] += plain.Schedules - reduced.Schedules
		}
		for _, reduced := range []search.Result{with(false, true, false), with(true, true, true)} {
			assert.Equal(t, summary(plain), summary(reduced), "%s, symmetric", name)
			assert.Less(t, reduced.Schedules, plain.Schedules, "%s, symmetric", name)
		}
	}
	for reduction, games := range skipped {
		assert.Positive(t, games, "%s skipped nothing, so this proves nothing", reduction)
	}
}

func TestResultDoesNotDependOnCores(t *testing.T) {
	s := of(t, "v3", 2)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := run(t, s)
	runtime.GOMAXPROCS(8)
	assert.Equal(t, one, run(t, s))
}

func TestDeadlineLeavesTheSearchIncomplete(t *testing.T) {
	ctx, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	r, err := of(t, "v3", 2).Run(ctx, sim.Simulated(t))
	require.NoError(t, err)
	assert.False(t, r.Complete)
	assert.Equal(t, -1, r.Covered)
}

// poller is v1-bare with an expiry, and any pause between its tries.
type poller struct {
	sim.Env
	pause func() time.Duration
}

func (p poller) do(command string, args ...any) (any, error) {
	conn := p.Pool.Get()
	defer conn.Close()
	return conn.Do(command, args...)
}

func (p poller) Lock(context.Context) error {
	for {
		if reply, err := p.do("SET", p.Key, 1, "NX", "EX", 1); reply != nil || err != nil {
			return err
		}
		time.Sleep(p.pause())
	}
}

func (p poller) Unlock(context.Context) error {
	_, err := redis.Int(p.do("DEL", p.Key))
	return err
}

func pollerSearch(t *testing.T, pause func() time.Duration) search.Search {
	s := of(t, "v2", 2, schedule.Stall)
	s.Preemptions, s.Config.Lock.New = 1, func(e sim.Env) sim.Locker { return poller{e, pause} }
	return s
}

func TestLockThatPollsWithoutSleepingIsSearchedButNotCompletely(t *testing.T) {
	s := pollerSearch(t, func() time.Duration { return 0 })
	r, err := s.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.Contains(t, summary(r), "foreign_delete")
	assert.False(t, r.Complete || r.Sampled)
	assert.Contains(t, r.Reasons[0], "without sleeping")
}

func TestLockThatActsByChanceIsSampled(t *testing.T) {
	s := pollerSearch(t, func() time.Duration { return 200*time.Millisecond + rand.N(100*time.Millisecond) })
	r, err := s.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.True(t, r.Sampled && !r.Complete)
	require.Len(t, r.Findings, 3)
	for _, f := range r.Findings {
		_, told := analysis.Of(f.History).First(f.Kind)
		assert.True(t, told && !f.Replays, f.Kind)
	}
}

// deaf is a poller that ignores errors, as well as its context.
type deaf struct{ poller }

func (d deaf) Lock(ctx context.Context) error {
	for d.poller.Lock(ctx) != nil {
		time.Sleep(d.pause())
	}
	return nil
}

func TestLockThatNeverGivesUpIsSearched(t *testing.T) {
	s := of(t, "v2", 2, schedule.Stall, schedule.Crash)
	s.Config.Lock.New = func(e sim.Env) sim.Locker { return deaf{poller{e, func() time.Duration { return e.Lease / 10 }}} }
	assert.Contains(t, summary(run(t, s)), "foreign_delete")
}
