package view_test

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

func run(t *testing.T, workers int, lockName, scenarioName string) history.History {
	lock, err := catalog.Find(lockName)
	require.NoError(t, err)
	against, err := scenario.Find(scenarioName)
	require.NoError(t, err)
	settings := race.Standard()
	settings.Workers, settings.Increments, settings.Keep = workers, 1, race.KeepEnough
	outcome, err := settings.Race(lock.Lock, against).Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	return outcome.History
}

// find returns the first frame of a small race whose label has these words.
func find(t *testing.T, lock, against, words string) view.Frame {
	frames := view.Record(run(t, 2, lock, against)).Whole().Frames
	i := slices.IndexFunc(frames, func(f view.Frame) bool { return strings.Contains(f.Label, words) })
	require.GreaterOrEqual(t, i, 0, words)
	return frames[i]
}

func TestAForeignDeleteIsMarkedWhereItHappens(t *testing.T) {
	f := find(t, "v3", "slow-release", "DEL lock")
	assert.Equal(t, "foreign delete: that was B's lock", f.Mark)
	assert.Equal(t, "Worker A removes the lock, but it was B's. The command was sent at 0.019s.", f.Caption)
	assert.Equal(t, "free", f.LockText())
	assert.Empty(t, f.Band)
	assert.Equal(t, view.Inside, f.Workers[1].State, "nobody told it")
	assert.Equal(t, "v3_token_owner/lock.go", f.Source.File)
	assert.Equal(t, f.Source, f.Workers[0].Cursor)
}

func TestAKeyWithNoExpirySaysSo(t *testing.T) {
	f := find(t, "v1", "calm", "SETNX")
	assert.Equal(t, "A no TTL", f.LockText())
	assert.Equal(t, []view.Key{
		{Name: "lock", Value: "@1.000s", TTL: "no TTL", Main: true, Changed: true},
		{Name: "test", Value: "0", TTL: "no TTL", Main: true, Owner: view.Nobody},
	}, f.Keys)
}

func TestDrawingAFenceIsCalledThat(t *testing.T) {
	assert.Equal(t, "Worker A draws the number 1 from the counter lock:fence.", find(t, "v5-fenced", "calm", "EVAL draw").Caption)
}

func TestTheBandTapersToNothingAsALeaseRunsOut(t *testing.T) {
	frames := view.Record(run(t, 2, "v4", "pause")).Whole().Frames
	expiry := slices.IndexFunc(frames, func(f view.Frame) bool { return f.Label == "lock expires" })
	require.Positive(t, expiry)
	before := frames[expiry-1]

	assert.Equal(t, []view.Slice{{To: 1000, Start: int(frames[expiry].At-before.At) / 10}}, before.Band)
	assert.NotEmpty(t, before.Wait)
	assert.Equal(t, "is inside, cut off", frames[expiry].Workers[0].Words)
}

func TestFoldedRenewalsStillShowInTheBand(t *testing.T) {
	f := find(t, "v5", "hung-holder", "EVAL renew")
	assert.Equal(t, view.Renewal, f.Role)
	assert.Greater(t, f.Times, 10)
	require.Greater(t, len(f.Band), 5)
	for _, slice := range f.Band[:len(f.Band)-1] {
		assert.Equal(t, 100, slice.Start)
		assert.InDelta(t, 66, slice.End, 1)
	}
}

func TestOneCommandToSeveralServersIsOneFrame(t *testing.T) {
	f := find(t, "redlock", "calm", "EVAL acquire")
	assert.True(t, strings.HasPrefix(f.Label, "#1,2,3 "), f.Label)
	assert.Equal(t, "A A A", f.LockText())
	assert.Len(t, f.Band, 3)
}

func TestFoldingLosesNoCommandAndNoFailure(t *testing.T) {
	for _, workers := range []int{3, 8} {
		for _, lock := range []string{"v1", "v2", "dlock"} {
			h := run(t, workers, lock, "slow-work")
			frames, commands, failures := view.Record(h).Whole().Frames, 0, map[analysis.Kind]int{}
			for _, f := range frames {
				if f.Command != "" {
					commands += f.Times
				}
				failures[analysis.Kind(f.Failure)]++
				assert.NotEmpty(t, f.Caption, f.Label)
			}
			v := analysis.Of(h)
			assert.Len(t, slices.DeleteFunc(h.Events, func(e history.Event) bool { return !e.Kind.IsCommand() }), commands)
			assert.Equal(t, v.ForeignDeletes, failures[analysis.ForeignDelete])
			assert.Equal(t, v.Overlaps, failures[analysis.Overlap])
		}
	}
}

func TestWithNoFaultAWorkerThatIsInsideHasTheBand(t *testing.T) {
	for _, lock := range []string{"v1", "v4", "v5-fenced", "dlock", "redlock"} {
		for _, f := range view.Record(run(t, 6, lock, "calm")).Whole().Frames {
			for w, worker := range f.Workers {
				owns := slices.ContainsFunc(f.Band, func(s view.Slice) bool { return s.Owner == w && s.To == 1000 })
				assert.True(t, owns || worker.State != view.Inside, "%s at %s", lock, f.Clock)
			}
		}
	}
}

var setup = history.Setup{Workers: 2, Servers: 1, Lease: time.Second, LockKey: "lock", DataKey: "test"}

func TestPollsCostNoMemory(t *testing.T) {
	var r view.Recorder
	r.Observe(setup, history.Event{Kind: history.LockCalled})
	polls := 0
	heapAfter := func(more int) int64 {
		for range more {
			polls++
			r.Observe(setup, history.Event{At: time.Duration(polls) * time.Millisecond, Kind: history.Served, Command: history.Command{"GET", "lock"}})
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter(1000)
	assert.Less(t, heapAfter(100_000)-before, int64(100_000), "less than a byte each")
	assert.Equal(t, polls, r.Whole().Frames[0].Times)
}

func TestABoardShowsTheCommandsThatWait(t *testing.T) {
	r := view.Record(history.History{Setup: setup, Events: []history.Event{{Kind: history.LockCalled, Worker: 1}}})
	source := history.Source{File: "/home/someone/mine/lock.go", Line: 7}
	board := r.Board(time.Second, []history.Event{{Kind: history.Served, Worker: 1, Command: history.Command{"SET", "\x1b[2J"}, Source: source}})

	b := board.Workers[1]
	assert.Equal(t, "wants the lock", b.Words)
	assert.Equal(t, `SET \x1b[2J`, b.Next[0].Label)
	assert.Equal(t, "lock.go:7", b.Cursor.Label)
	assert.Empty(t, r.Whole().Conclusion, "the game goes on")
	encoded, err := json.Marshal(board)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), "someone")
}

func TestACellThatWasNotTriedIsNeverOK(t *testing.T) {
	assert.Equal(t, "not tried", view.CellOf(analysis.Verdict{}, false).Text())
	assert.Equal(t, "not tried", view.CellOf(analysis.Verdict{Overlaps: 1}, false).Text())
	assert.Equal(t, "L2 not tried", view.CellOf(analysis.Verdict{LostUpdates: 2}, false).Text())
	assert.Equal(t, "ok*", view.CellOf(analysis.Verdict{Overlaps: 1}, true).Text())
}
