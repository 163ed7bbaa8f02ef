package scenario_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	grid "github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

var small = grid.Settings{Workers: 3, Increments: 1, Lease: time.Second, Seed: 1, Keep: grid.KeepEnough}

func pinned(e catalog.Entry) bool { return e.Name != catalog.Scratch }

func run(t *testing.T, s grid.Settings, locks ...sim.Lock) []grid.Row {
	g, err := s.Run(t.Context(), sim.Simulated(t), locks)
	require.NoError(t, err)
	return g.Rows
}

func TestOneSeedGivesOneHistory(t *testing.T) {
	first := run(t, small, catalog.Locks(pinned)...)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	for i, row := range run(t, small, catalog.Locks(pinned)...) {
		for j, cell := range row.Cells {
			require.Equal(t, first[i].Cells[j], cell, "%s in %s", row.Lock, scenario.All[j].Name)
		}
	}

	other := small
	other.Seed = 2
	assert.NotEqual(t, first[0], run(t, other, catalog.All[0].Lock)[0])
}

func TestEachFaultStrikesOnceAndOnlyALock(t *testing.T) {
	v4, err := catalog.Find("v4")
	require.NoError(t, err)
	want := map[string][]history.Kind{
		"crash": {history.Crashed}, "stale-takeover": {history.Crashed}, "clock-skew": {history.Skewed},
		"slow-release": {history.Delayed}, "pause": {history.Stalled}, "failover": {history.Forgot}, "hung-holder": {history.Hung},
	}
	rows := run(t, small, v4.Lock, catalog.All[0].Lock)
	for i, s := range scenario.All {
		assert.Equal(t, want[s.Name], faults(rows[0].Cells[i].History), s.Name)
		assert.Empty(t, faults(rows[1].Cells[i].History), "none in %s", s.Name)
	}
}

func faults(h history.History) (kinds []history.Kind) {
	for _, e := range h.Events {
		if e.Kind.IsFault() {
			kinds = append(kinds, e.Kind)
		}
	}
	return kinds
}

func TestAWorkerAloneHarmsNobody(t *testing.T) {
	alone := small
	alone.Workers = 1
	for _, row := range run(t, alone, catalog.Locks(pinned)...) {
		for i, cell := range row.Cells {
			assert.True(t, cell.Verdict.OK(), "%s in %s", row.Lock, scenario.All[i].Name)
		}
	}
}

func TestAMaximumHoldSurvivesAHungHolder(t *testing.T) {
	limited := sim.Lock{New: func(e sim.Env) sim.Locker { return catalog.Dlock(e, dlock.WithMaxHold(3*e.Lease)) }}
	hung := slices.IndexFunc(scenario.All, func(s scenario.Scenario) bool { return s.Name == "hung-holder" })
	outcome, err := small.Race(limited, scenario.All[hung]).Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.True(t, outcome.Verdict.OK())
	assert.Equal(t, 2, outcome.Verdict.Counter)
}

// Redisson sends the last command of its release in the background, so it may come after Unlock.
func TestAStrikeWhoseCommandNeverComesLetsTheRaceFinish(t *testing.T) {
	v4, err := catalog.Find("v4")
	require.NoError(t, err)
	two := small
	two.Workers, two.Increments = 2, 1
	aimed := two.Race(v4.Lock, scenario.Strikes[len(scenario.Strikes)-1])
	aimed.Place = &scenario.Place{Phase: history.Unlocking, Name: history.Command{"DEL"}.Name()}
	outcome, err := aimed.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.False(t, outcome.Tried)
	assert.Equal(t, 2, outcome.Verdict.Counter)
	events := outcome.History.Events
	assert.Less(t, events[len(events)-1].At, two.Lease, "the second worker starts at once, and not when the race seems stuck")
}

func TestStrikesFindALessonsOwnBugs(t *testing.T) {
	for name, want := range map[string][]analysis.Cause{
		"v1-bare": {analysis.NoExpiry}, "v2": {analysis.UncheckedRelease}, "v3": {analysis.SplitRelease},
		"heartbeat": {analysis.UncheckedRenewal}, "v4": nil, "v5": nil, "dlock": nil,
	} {
		lock, err := catalog.Find(name)
		require.NoError(t, err)
		pair := grid.Settings{Workers: 2, Increments: 1, Lease: time.Second, Seed: 1}
		calibrated, err := sim.Calibrate(t.Context(), sim.Simulated(t), pair.Race(lock.Lock, scenario.All[0]).Config)
		require.NoError(t, err)
		var bugs []analysis.Cause
		for _, s := range scenario.Strikes {
			for _, place := range s.Places(calibrated) {
				r := pair.Race(calibrated, s)
				r.Place = &place
				o, err := r.Run(t.Context(), sim.Simulated(t))
				require.NoError(t, err)
				assert.Equal(t, place != scenario.Place{}, o.Tried, "%s in %s at %v", name, s.Name, place)
				for _, bug := range o.Verdict.Bugs {
					bugs = append(bugs, bug.Cause)
				}
			}
		}
		assert.Equal(t, want, slices.Compact(bugs), name)
	}
}
