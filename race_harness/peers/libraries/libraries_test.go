package libraries

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/locktest"
	v1 "github.com/lockrace/lockrace/v1_setnx_getset"
	v2 "github.com/lockrace/lockrace/v2_set_ex_nx"
	v3 "github.com/lockrace/lockrace/v3_token_owner"
	v4 "github.com/lockrace/lockrace/v4_lua_release"
	v5 "github.com/lockrace/lockrace/v5_watchdog"
)

// A contender is a lock, and for a library the stage that its source predicts.
type contender struct {
	name    string
	newLock func(locktest.Env) locktest.Locker
	options []locktest.Option
	stage   string
}

var goLibraries = []contender{
	{name: "redsync", newLock: asItComes(newRedsync), stage: "v4"},
	{name: "redsync + Extend loop", newLock: withRefreshLoop(newRedsync), stage: "v5"},
	{name: "redsync, 3 servers", newLock: asItComes(newRedsync), stage: "v4, except in failover", options: threeServers},
	{name: "redislock", newLock: asItComes(newRedislock), stage: "v4"},
	{name: "redislock + Refresh loop", newLock: withRefreshLoop(newRedislock), stage: "v5"},
}

// Three commands in flight at once multiply the orders that a search must try.
var threeServers = []locktest.Option{locktest.WithServers(3), locktest.WithPreemptions(0)}

var lessons = []contender{
	{name: "v1", newLock: func(e locktest.Env) locktest.Locker {
		m := v1.New(e.Pool, e.Key, e.Lease)
		m.Now = e.Now
		return m
	}},
	{name: "v2", newLock: func(e locktest.Env) locktest.Locker { return v2.New(e.Pool, e.Key, e.Lease) }},
	{name: "v3", newLock: func(e locktest.Env) locktest.Locker { return v3.New(e.Pool, e.Key, e.Lease) }},
	{name: "v4", newLock: func(e locktest.Env) locktest.Locker { return v4.New(e.Pool, e.Key, e.Lease) }},
	{name: "v5", newLock: func(e locktest.Env) locktest.Locker { return v5.New(e.Pool, e.Key, e.Lease) }},
	{name: "v5-fenced", newLock: func(e locktest.Env) locktest.Locker { return v5.NewFenced(e.Pool, e.Key, e.Lease) }},
}

const workers, increments = 5, 4

// A row is what became of a contender.
type row struct {
	contender
	verdicts []locktest.Verdict // in the order of locktest.Scenarios
	search   locktest.Search
	nearest  string
}

func (c contender) race(t *testing.T) row {
	t.Helper()
	r := row{contender: c}
	options := slices.Concat(c.options, []locktest.Option{locktest.Quiet(), locktest.WithWorkers(workers), locktest.WithIncrements(increments)})
	for _, scenario := range locktest.Scenarios() {
		r.verdicts = append(r.verdicts, locktest.Run(t, scenario, c.newLock, options...))
	}
	return r
}

// nearestLesson names the lesson that fails most like r, and where they differ.
func nearestLesson(r row, lessons []row) string {
	differences := func(lesson row) (scenarios []string) {
		for i, scenario := range locktest.Scenarios() {
			if harm(r.verdicts[i]) != harm(lesson.verdicts[i]) {
				scenarios = append(scenarios, scenario)
			}
		}
		return scenarios
	}
	nearest := slices.MinFunc(lessons, func(a, b row) int { return len(differences(a)) - len(differences(b)) })
	if except := differences(nearest); except != nil {
		return nearest.name + ", except in " + strings.Join(except, " and ")
	}
	return nearest.name
}

// harm returns the kinds of harm in a verdict, without their counts.
func harm(v locktest.Verdict) [4]bool {
	return [...]bool{v.LostUpdates > 0, v.ForeignDeletes > 0, v.Deadlocked, v.Livelocked}
}

func TestLibraries(t *testing.T) {
	var lessonRows []row
	for _, lesson := range lessons {
		lessonRows = append(lessonRows, lesson.race(t))
	}
	for _, library := range goLibraries {
		t.Run(library.name, func(t *testing.T) {
			r := library.race(t)
			r.nearest = nearestLesson(r, lessonRows)
			assert.Equal(t, library.stage, r.nearest)
			calm := r.verdicts[slices.Index(locktest.Scenarios(), "calm")]
			assert.Equal(t, workers*increments, calm.Counter)

			r.search = locktest.Explore(t, library.newLock, slices.Concat(library.options, []locktest.Option{locktest.Quiet()})...)
			assert.True(t, r.search.Complete)
			assert.ElementsMatch(t, []string{locktest.LostUpdate, locktest.Overlap}, kinds(r.search))

			finding, found := r.search.Found(locktest.LostUpdate)
			require.True(t, found)
			assert.Contains(t, finding.Story, "is cut off")
			replayed := locktest.Replay(t, finding.Schedule, library.newLock, library.options...)
			assert.Contains(t, replayed.Failures, locktest.Failure{Kind: locktest.LostUpdate, By: "A", Victim: "B"})

			var bugs, harms []string
			for _, f := range r.search.Bugs {
				bugs = append(bugs, f.Causes...)
			}
			for _, v := range r.verdicts {
				if !v.OK() {
					harms = append(harms, v.Causes...)
				}
			}
			l := libraryNamed(library.name)
			l.keepRow(t, l.row(t, bugs, harms, r.nearest))
		})
	}
}

// The failures above are those of any lease. Without a stall, there are none.
func TestNoHarmFromCrashesLostRepliesOrClocks(t *testing.T) {
	for _, library := range goLibraries {
		t.Run(library.name, func(t *testing.T) {
			options := slices.Concat(library.options, []locktest.Option{locktest.WithFaultKinds("crash", "drop", "skew")})
			search := locktest.Explore(t, library.newLock, options...)
			assert.True(t, search.Complete)
			assert.Empty(t, kinds(search))
		})
	}
}

func kinds(s locktest.Search) (kinds []string) {
	for _, f := range s.Findings {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}
