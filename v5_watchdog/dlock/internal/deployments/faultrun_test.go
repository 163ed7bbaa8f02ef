//go:build realredis

package deployments_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	gored "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

// A fault strikes a site, and returns once the site can serve the lock again.
type fault struct {
	name   string
	strike func()
}

func TestFaultRun(t *testing.T) {
	t.Parallel()
	single := func(way int) func(*testing.T) {
		return func(t *testing.T) {
			s := singleSite(t)
			c := runFaults(t, s.ways[way], fault{"cut connections", s.cut}, fault{"restart empty", s.servers[0].Restart})
			require.Positive(t, c.refused, "the restart should have let a second holder in")
		}
	}
	sentinel := func(way int) func(*testing.T) {
		return func(t *testing.T) {
			s := sentinelSite(redistest.StartGroup(t))
			runFaults(t, s.ways[way], failovers(s)...)
		}
	}
	together(t, map[string]func(*testing.T){
		"single":             single(0),
		"single, go-redis":   single(2),
		"sentinel":           sentinel(0),
		"sentinel, go-redis": sentinel(1),
		"cluster": func(t *testing.T) {
			cluster := redistest.StartCluster(t)
			s := clusterSite(cluster)
			runFaults(t, s.ways[0], append(failovers(s), fault{"reshard", func() { cluster.Reshard("job", func() {}) }})...)
		},
		"sentinel, frozen master": func(t *testing.T) {
			s := sentinelSite(redistest.StartGroup(t))
			runFaults(t, s.ways[0], freezeAndThaw(s)...)
		},
		"sentinel, go-redis, frozen master": func(t *testing.T) {
			s := sentinelSite(redistest.StartGroup(t))
			runFaults(t, s.ways[1], freezeAndThaw(s)...)
		},
		"cluster, frozen master": func(t *testing.T) {
			cluster := redistest.StartCluster(t)
			// go-redis may ask the frozen node for the slot map, and then waits this long.
			impatient := byGoRedis(gored.UniversalOptions{Addrs: cluster.Addrs(), ReadTimeout: 500 * time.Millisecond})
			runFaults(t, impatient, freezeAndThaw(clusterSite(cluster))...)
		},
		"quorum": func(t *testing.T) {
			s := quorumSite(t, 3)
			runFaults(t, s.ways[0],
				fault{"cut connections", s.cut},
				fault{"kill a server", s.servers[0].Kill},
				fault{"restart it empty", s.servers[0].Restart},
				fault{"restart two empty", func() { s.servers[1].Restart(); s.servers[2].Restart() }},
				fault{"freeze a server", s.servers[1].Freeze})
		},
	})
}

func failovers(s site) []fault {
	var dead *redistest.Server
	return []fault{
		{"cut connections", s.cut},
		{"kill the master", func() { dead = s.masters("job")[0]; dead.Kill(); s.masters("job") }},
		{"restart it empty", func() { dead.Restart() }},
		{"restart the master empty", func() { s.masters("job")[0].Restart(); s.masters("job") }},
	}
}

// freezeAndThaw is a failover that no connection is told about, and the return of
// a server that still takes itself for the master.
func freezeAndThaw(s site) []fault {
	var frozen *redistest.Server
	return []fault{
		{"freeze the master", func() { frozen = s.masters("job")[0]; frozen.Freeze(); s.masters("job") }},
		{"thaw it", func() { frozen.Thaw() }},
	}
}

// A crew is workers that increment a fenced counter on a server that nothing strikes.
type crew struct {
	counter *dlock.FencedValue
	pauses  chan chan struct{} // a holder that gets one waits, before its write, until it is closed

	mu       sync.Mutex
	written  []int       // acknowledged values
	progress []time.Time // of each worker's last acknowledged write
	refused  int         // by the fence
}

// runFaults strikes with each fault while a holder is between its read and its
// write, and keeps that holder there so that another has the chance to overtake it.
func runFaults(t *testing.T, w way, faults ...fault) *crew {
	c := &crew{
		counter:  byURL(redistest.Start(t).URL(), dlock.WithTimeout(time.Minute)).connect(t).FencedValue("test"),
		pauses:   make(chan chan struct{}),
		progress: make([]time.Time, 4),
	}
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	workers, ctx := errgroup.WithContext(ctx)
	for worker := range c.progress {
		m := w.connect(t).mutex("job")
		workers.Go(func() error { return c.work(ctx, worker, m) })
	}
	awaitProgress := func(since time.Time) {
		eventually(t, "every worker has made progress", func() bool { return c.slowest().After(since) || ctx.Err() != nil })
		require.NoError(t, context.Cause(ctx))
	}
	awaitProgress(time.Now())

	for _, f := range faults {
		resume := make(chan struct{})
		select {
		case c.pauses <- resume:
		case <-ctx.Done():
		}
		struck, before := time.Now(), c.count()
		f.strike()
		up := time.Now()
		for c.count() == before && time.Since(up) < lease/2 {
			time.Sleep(5 * time.Millisecond)
		}
		close(resume)

		awaitProgress(up)
		t.Logf("%s: up after %.1f s, every worker going %.1f s later", f.name, up.Sub(struck).Seconds(), time.Since(up).Seconds())
		require.Less(t, time.Since(up), lease+slack, f.name)
		eventually(t, "the work goes on", func() bool { return c.count() >= before+100 || ctx.Err() != nil })
	}

	stop()
	require.NoError(t, workers.Wait())
	slices.Sort(c.written)
	for i, value := range c.written {
		require.Equal(t, i+1, value, "an increment was lost")
	}
	final, err := c.counter.Peek(t.Context())
	require.NoError(t, err)
	require.Equal(t, strconv.Itoa(len(c.written)), final)
	t.Logf("%d increments, none lost; %d refused by the fence", len(c.written), c.refused)
	return c
}

func (c *crew) work(ctx context.Context, worker int, m locker) error {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		hold, err := m.Lock(ctx, dlock.WithFence())
		if errors.Is(err, dlock.ErrUnavailable) || ctx.Err() != nil {
			continue
		} else if err != nil {
			return err
		}
		value, err := c.increment(ctx, hold)
		c.mu.Lock()
		if err == nil {
			c.written, c.progress[worker] = append(c.written, value), time.Now()
		} else if errors.Is(err, dlock.ErrStaleFence) {
			c.refused, err = c.refused+1, nil
		}
		c.mu.Unlock()
		_ = hold.Unlock(ctx) // it fails when a fault has struck
		if err != nil {
			return err
		}
	}
	return nil
}

// increment ignores the hold's context, as a holder that was paused would.
func (c *crew) increment(ctx context.Context, hold *dlock.Hold) (int, error) {
	text, err := c.counter.Get(context.Background(), hold)
	if err != nil {
		return 0, err
	}
	value, _ := strconv.Atoi(text) // 0 if it was never set
	select {
	case resume := <-c.pauses:
		select {
		case <-resume:
		case <-ctx.Done():
		}
		// If the lock is gone, the worst moment to write is after the next holder.
		for hold.Context().Err() != nil && c.count() <= value && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
	default:
	}
	return value + 1, c.counter.Set(context.Background(), hold, strconv.Itoa(value+1))
}

func (c *crew) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.written)
}

func (c *crew) slowest() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.MinFunc(c.progress, time.Time.Compare)
}
