package dlock_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

// These tests need simulated time. Those against Redisson itself are in race_harness/peers/redisson.

// listenFor subscribes to Redisson's channel for d, which is all that dlock sees of a Java thread that waits.
func listenFor(w *testbed.World, d time.Duration) {
	sub, err := testbed.NewLink(w.Backend()).Subscribe(w.Context(), keys.For(testbed.Name).RedissonChannel(), false)
	require.NoError(w, err)
	closed := make(chan error)
	time.AfterFunc(d, func() { closed <- errors.Join(sub.Remove(keys.For(testbed.Name).RedissonChannel()), sub.Close()) })
	w.Cleanup(func() { require.NoError(w, <-closed) })
	w.Settle()
}

func TestWaitersThatLeaveDoNotProlongJavasHeadStart(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a := w.Peer(dlock.WithRedisson())
		hold := w.Must(a.Lock(w.Context()))
		next := w.Queue(a.Lock)
		listenFor(w, 50*time.Millisecond)
		w.Unlock(hold)
		next.Waits()
		for range 10 {
			w.Go(a.Lock, dlock.WithWait(4*time.Millisecond)).Fails(0, dlock.ErrNotAcquired)
		}
		assert.NotEmpty(w, w.State(a.Mutex(testbed.Name)).Holder)
		next.Enters(0)
	})
}

func TestReadersEnterOnceJavaHasGivenUp(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		rw := w.Peer(dlock.WithRedisson(), rareHeartbeats).RWMutex(testbed.Name)
		w.Must(rw.RLock(w.Context()))
		listenFor(w, time.Second)
		reader := w.Queue(rw.RLock)
		reader.Waits()
		reader.Enters(1250 * time.Millisecond)
	})
}

func TestWithNoJavaWaitingTheLockIsHandedOverAtOnce(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		rounds := 10
		if w.Real {
			rounds = 200
		}
		race := func(name string, opts ...dlock.Option) time.Duration {
			a, began := w.Peer(opts...), time.Now()
			var workers sync.WaitGroup
			for range 4 {
				workers.Go(func() {
					for range rounds {
						if hold, err := a.Mutex(name).Lock(w.Context()); assert.NoError(w, err) {
							if !w.Real {
								time.Sleep(time.Millisecond)
							}
							assert.NoError(w, hold.Unlock(w.Context()))
						}
					}
				})
			}
			workers.Wait()
			_, subscriptions := a.Link.Subscriptions()
			assert.LessOrEqual(w, subscriptions, 1, name)
			assert.Less(w, len(a.Link.Calls(nil)), 4*rounds*5/2, "%s: requests", name)
			return time.Since(began)
		}
		plain, shared := race("plain"), race("shared", dlock.WithRedisson())
		if !w.Real {
			assert.Equal(w, plain, shared)
		}
	})
}

func TestJavasReadWriteLockOnTheSameNameIsALoss(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a := w.Peer()
		renewed, unlocked := w.Must(a.Locker("renewed")(w.Context())), w.Must(a.Locker("unlocked")(w.Context()))
		for _, name := range []string{"renewed", "unlocked"} {
			w.Do("HSET", name, "mode", "write", "java:write", 1)
			w.Do("PEXPIRE", name, 30_000)
		}

		_, err := a.RWMutex("renewed").TryRLock(w.Context())
		assert.ErrorIs(w, err, dlock.ErrNotAcquired)
		for _, err := range []error{unlocked.Unlock(w.Context()), w.Ends(renewed, testbed.Lease/3)} {
			assert.ErrorIs(w, err, dlock.ErrNotHeld)
			assert.ErrorContains(w, err, "Redisson's read-write lock")
		}
		assert.Greater(w, w.TTL("unlocked"), 20*time.Second, "Java keeps its lease")
	})
}
