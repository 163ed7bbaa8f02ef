package sim_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	grid "github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

type call func(context.Context, sim.Env) error

type fake struct {
	env          sim.Env
	lock, unlock call
}

func (f fake) Lock(ctx context.Context) error   { return f.lock(ctx, f.env) }
func (f fake) Unlock(ctx context.Context) error { return f.unlock(ctx, f.env) }

func fine(context.Context, sim.Env) error { return nil }

func sends(command string, args ...any) call {
	return func(_ context.Context, env sim.Env) error {
		conn := env.Pool.Get()
		defer conn.Close()
		_, err := conn.Do(command, args...)
		return err
	}
}

func race(ctx context.Context, t *testing.T, hangLimit time.Duration, lock, unlock call) (grid.Outcome, error) {
	settings := grid.Standard()
	settings.Workers, settings.Increments, settings.HangLimit = 1, 2, hangLimit
	newLock := func(env sim.Env) sim.Locker { return fake{env, lock, unlock} }
	return settings.Race(sim.Lock{New: newLock}, scenario.All[0]).Run(ctx, sim.Simulated(t))
}

func TestBrokenLockIsExplained(t *testing.T) {
	forever := func(context.Context, sim.Env) error { select {} }
	untilCancelled := func(ctx context.Context, _ sim.Env) error { <-ctx.Done(); return ctx.Err() }
	leaks := func(loop func()) call {
		return func(context.Context, sim.Env) error { go loop(); return nil }
	}
	for want, c := range map[string]struct{ lock, unlock call }{
		"panicked in A's Unlock: oops":                {fine, func(context.Context, sim.Env) error { panic("oops") }},
		"A's Lock ended its goroutine":                {func(context.Context, sim.Env) error { runtime.Goexit(); return nil }, fine},
		"A's Lock did not return, even after":         {forever, fine},
		"A's Unlock has not returned for five leases": {fine, untilCancelled},
		"leaks goroutines":                            {leaks(func() { select {} }), fine},
		"leaks goroutines: some still run": {leaks(func() {
			for {
				time.Sleep(time.Second)
			}
		}), fine},
		"no Lock ever succeeded: ERR unknown command": {sends("LOCKIT"), fine},
		"leave the client's at 0":                     {sends("SELECT", 3), fine},
	} {
		_, err := race(t.Context(), t, 0, c.lock, c.unlock)
		assert.ErrorContains(t, err, want)
	}

	outcome, err := race(t.Context(), t, 0, untilCancelled, fine)
	require.NoError(t, err)
	assert.True(t, outcome.Verdict.Deadlocked, "a Lock that waits politely for ever is a verdict")
}

func TestRefusalBeforeAnyCommandIsASettingError(t *testing.T) {
	_, err := race(t.Context(), t, 0, func(context.Context, sim.Env) error { return errors.New("bad lease") }, fine)
	assert.ErrorAs(t, err, new(sim.SettingError))
	assert.EqualError(t, err, "bad lease")
}

// Only the real clock can catch these two, so they take a moment of it. They go
// on once the tests are over, and -race fails if their races then touch t.
func TestLockThatNeverYieldsIsExplained(t *testing.T) {
	t.Parallel() // so that it is the last to end
	var (
		over    atomic.Bool
		outside sync.Mutex
	)
	outside.Lock()
	defer time.AfterFunc(100*time.Millisecond, func() {
		over.Store(true)
		outside.Unlock()
	})
	for _, lock := range []call{
		func(context.Context, sim.Env) error {
			for !over.Load() {
				runtime.Gosched()
			}
			return nil
		},
		func(context.Context, sim.Env) error { outside.Lock(); defer outside.Unlock(); return nil },
	} {
		t.Run("", func(t *testing.T) {
			_, err := race(context.Background(), t, 100*time.Millisecond, lock, fine)
			assert.ErrorContains(t, err, "the lock spins or hangs")
		})
	}
}

func TestCancellingStopsARace(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := race(ctx, t, 0, fine, fine)
	assert.ErrorIs(t, err, context.Canceled)
}

type wrongCheck struct{ fake }

func (wrongCheck) StillHeld(context.Context) bool { return true }

type wrongFence struct{ fake }

func (wrongFence) Fence() uint64 { return 1 }

func TestUnusableLockerIsExplained(t *testing.T) {
	for want, locker := range map[string]sim.Locker{"returned nil": nil, "(bool, error)": wrongCheck{}, "Fence() int64": wrongFence{}} {
		lock := sim.Lock{New: func(sim.Env) sim.Locker { return locker }}
		_, err := grid.Standard().Race(lock, scenario.All[0]).Run(t.Context(), sim.Simulated(t))
		assert.ErrorContains(t, err, want)
	}
}
