package check

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// checkThenSet looks before it writes, so it fails even with no fault.
type checkThenSet struct{ sim.Env }

func (l checkThenSet) do(command string, args ...any) (any, error) {
	conn := l.Pool.Get()
	defer conn.Close()
	return conn.Do(command, args...)
}

func (l checkThenSet) Lock(context.Context) error {
	for ; ; time.Sleep(l.Lease / 10) {
		if taken, err := redis.Bool(l.do("EXISTS", l.Key)); err != nil || !taken {
			_, err = l.do("SET", l.Key, 1, "PX", l.Lease.Milliseconds())
			return err
		}
	}
}

func (l checkThenSet) Unlock(context.Context) error {
	_, err := l.do("DEL", l.Key)
	return err
}

// fenced gives a lock fences.
type fenced struct {
	sim.Locker
	latest *atomic.Int64
	fence  int64
}

func (f *fenced) Lock(ctx context.Context) error {
	defer func() { f.fence = f.latest.Add(1) }()
	return f.Locker.Lock(ctx)
}

func (f *fenced) Fence() int64 { return f.fence }

func TestResemblanceFollowsFromRowsAndCauses(t *testing.T) {
	names := []string{"none", "v1-bare", "v1", "v2", "v3", "v4", "v5", "v5-fenced"}
	locks := catalog.Locks(func(e catalog.Entry) bool { return slices.Contains(names, e.Name) })
	rows := func(seed int64, locks ...sim.Lock) []race.Row {
		grid, err := race.Settings{Workers: 3, Increments: 2, Lease: time.Second, Seed: seed}.Run(t.Context(), sim.Simulated(t), locks)
		require.NoError(t, err)
		return grid.Rows
	}
	lessons := rows(1, locks...)

	for _, row := range rows(2, locks...) {
		nearest := Resembles(row.Cells, nil, lessons)
		require.Len(t, nearest, 1, row.Lock)
		assert.Equal(t, row.Lock, nearest[0].Lesson.Lock)
		assert.Empty(t, nearest[0].Differences, row.Lock)
	}

	v2, v3, v4 := lessons[3], lessons[4], lessons[5]
	nearest := Resembles(v3.Cells, nil, []race.Row{v2, v4})
	require.Len(t, nearest, 2, "v3 lies between its neighbours")
	assert.Equal(t, []string{"also suffers from split-release", "does not show unchecked-release"}, nearest[0].Differences)
	assert.Equal(t, []string{"ends differently in slow-release", "also suffers from split-release"}, nearest[1].Differences)

	bugs := []Bug{{Bug: analysis.Bug{Reason: analysis.Reason{Cause: analysis.UncheckedRenewal}}}}
	assert.Equal(t, []string{"has the bug unchecked-renewal"}, Resembles(lessons[6].Cells, bugs, lessons)[0].Differences)

	var fences atomic.Int64
	fencedV4 := rows(1, sim.Lock{New: func(e sim.Env) sim.Locker { return &fenced{Locker: locks[5].New(e), latest: &fences} }})[0]
	nearest = Resembles(fencedV4.Cells, nil, lessons)
	require.Len(t, nearest, 1)
	assert.Equal(t, "v4 [has a fence]", fmt.Sprint(nearest[0].Lesson.Lock, " ", nearest[0].Differences))

	stranger := rows(1, sim.Lock{New: func(e sim.Env) sim.Locker { return checkThenSet{e} }})[0]
	assert.Empty(t, Resembles(stranger.Cells, nil, lessons))
}
