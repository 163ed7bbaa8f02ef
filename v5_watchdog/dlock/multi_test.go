package dlock_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

func TestMultiMutexTakesEveryNameOnce(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		a := w.Peer()
		hold := w.Must(a.MultiMutex("b", "a", "b").Lock(w.Context()))
		time.Sleep(testbed.Lease + 200*time.Millisecond)
		for _, name := range []string{"a", "b"} {
			w.Busy(a.Mutex(name))
			state := w.State(a.Mutex(name))
			assert.Equal(w, []any{hold.Owner(), 1}, []any{state.Holder, state.Count})
		}
		require.Error(w, hold.Downgrade(w.Context()))
		w.Unlock(hold)
		w.Free(a.Mutex("a"))
		w.Free(a.Mutex("b"))
		assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
	})
}

func TestMultiMutexesInOppositeOrdersDoNotDeadlock(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		var transfers errgroup.Group
		var inside atomic.Int32
		for _, names := range [][]string{{"a", "b"}, {"b", "a"}, {"c", "b", "a"}, {"b"}} {
			m := w.Peer().MultiMutex(names...)
			transfers.Go(func() error {
				for range 5 {
					hold, err := m.Lock(w.Context(), dlock.WithWait(10*time.Second))
					if err != nil {
						return err
					}
					assert.EqualValues(w, 1, inside.Add(1))
					time.Sleep(time.Millisecond)
					inside.Add(-1)
					assert.NoError(w, hold.Unlock(w.Context()))
				}
				return nil
			})
		}
		require.NoError(w, transfers.Wait())
	})
}

func TestMultiMutexThatFailsKeepsNoName(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		w.Must(b.Lock(w.Context()))
		m, minHold := a.MultiMutex("a", testbed.Name, "z"), dlock.WithMinHold(time.Hour)
		givenBack := func() { w.Soon("no name is kept", func() bool { return w.Do("EXISTS", "a", "z") == int64(0) }) }

		w.Go(m.TryLock, minHold).Fails(0, dlock.ErrNotAcquired)
		givenBack()

		first := w.Must(b.Mutex("a").Lock(w.Context()))
		timed := w.Go(m.Lock, minHold, dlock.WithWait(2*time.Second))
		time.Sleep(time.Second)
		w.Unlock(first)
		timed.Fails(time.Second, dlock.ErrNotAcquired) // one wait for all names
		givenBack()

		cancelled := w.Queue(m.Lock, minHold)
		cancelled.Cancel()
		cancelled.Fails(0, context.Canceled)
		givenBack()

		closed := w.Queue(m.Lock, minHold)
		require.NoError(w, a.Close())
		closed.Fails(0, dlock.ErrClosed)
		givenBack()
	})
}

func TestMultiMutexWaiterThatDiesLeavesItsNamesWithinTheWatchdogsLease(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		live, dead := w.Peer(), w.Peer()
		w.Must(live.Lock(w.Context()))
		w.Queue(dead.MultiMutex("a", testbed.Name).Lock, dlock.WithLease(time.Hour))
		w.Busy(live.Mutex("a"))
		dead.Link.Die()
		w.Go(live.Mutex("a").Lock).Enters(testbed.Lease)
	})
}

func TestLateRequestsDoNotShortenAMultiMutexsLease(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a := w.Peer()
		var stragglers []testbed.Send
		late := func(ctx context.Context, call driver.Call, send testbed.Send) (driver.Reply, error) {
			stragglers = append(stragglers, send)
			return testbed.Drop(ctx, call, send)
		}
		blocker := w.Must(w.Peer().Lock(w.Context()))
		a.Link.Next(script.Acquire, late)
		a.Link.Next(script.Renew, late)
		call := w.Queue(a.MultiMutex("a", testbed.Name).Lock, dlock.WithLease(time.Hour))
		time.Sleep(testbed.Lease / 2)
		w.Unlock(blocker)
		call.Enters(0)

		require.Len(w, stragglers, 2)
		for _, send := range stragglers {
			_, err := send()
			require.NoError(w, err)
			assert.Greater(w, w.TTL("a"), 59*time.Minute)
		}
	})
}

func TestMultiMutexGivesBackALongLeaseAfterAnOutage(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a := w.Peer()
		a.Link.Next(script.QuorumRenew, func(ctx context.Context, call driver.Call, send testbed.Send) (driver.Reply, error) {
			a.Link.Break(testbed.Drop)
			return testbed.DropReply(ctx, call, send)
		})
		w.Go(a.MultiMutex("a").Lock, dlock.WithLease(time.Hour)).Fails(time.Second, dlock.ErrUnavailable)
		time.Sleep(3 * testbed.Lease)
		require.Greater(w, w.TTL("a"), 59*time.Minute)
		a.Link.Heal()
		time.Sleep(testbed.Lease)
		w.Free(a.Mutex("a"))
	})
}

func TestMultiMutexHoldEndsWithAnyName(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		a := w.Peer()
		for lost, kept := range map[string]string{"a": "b", "b": "a"} {
			hold := w.Must(a.MultiMutex("a", "b").Lock(w.Context()))
			w.Do("DEL", lost)
			assert.ErrorContains(w, w.Ends(hold, testbed.Lease/3), `(key "`+lost+`")`)
			w.Busy(a.Mutex(kept))
			assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
			w.Free(a.Mutex(kept))
		}
	})
}

func TestMultiMutexStartsOverIfANameIsLostDuringTheWait(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		a := w.Peer()
		blocker := w.Must(a.Lock(w.Context()))
		call := w.Queue(a.MultiMutex("a", testbed.Name).Lock)
		w.Do("DEL", "a")
		time.Sleep(testbed.Lease/3 + w.Slack)
		w.Unlock(blocker)
		hold := call.Enters(0)
		assert.Equal(w, hold.Owner(), w.State(a.Mutex("a")).Holder)
		w.Unlock(hold)
	})
}

func TestMultiMutexCountsItsTimesFromTheLastName(t *testing.T) {
	for name, option := range map[string]func(time.Duration) dlock.LockOption{
		"lease": dlock.WithLease, "max hold": dlock.WithMaxHold, "min hold": dlock.WithMinHold,
	} {
		for _, d := range []time.Duration{time.Second, 4 * time.Second} {
			t.Run(name+" of "+d.String(), func(t *testing.T) {
				testbed.Simulate(t, func(w *testbed.World) {
					a := w.Peer()
					blocker := w.Must(a.Lock(w.Context()))
					call := w.Queue(a.MultiMutex("a", testbed.Name).Lock, option(d))
					time.Sleep(5 * time.Second)
					w.Unlock(blocker)
					hold := call.Enters(0)
					if name == "min hold" {
						w.Unlock(hold)
					}

					time.Sleep(d * 98 / 100)
					assert.EqualValues(w, 2, w.Do("EXISTS", "a", testbed.Name))
					assert.Equal(w, name == "min hold", hold.Context().Err() != nil)
					time.Sleep(d*2/100 - time.Millisecond)
					assert.Error(w, hold.Context().Err())
					time.Sleep(2 * time.Millisecond)
					assert.EqualValues(w, 0, w.Do("EXISTS", "a", testbed.Name))
				})
			})
		}
	}
}

func TestMultiMutexFenceRisesForEveryName(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		a, ahead := w.Peer(), time.Now().Add(time.Hour).UnixMicro()
		w.Do("SET", keys.For("b").Fence, ahead) // as on a node whose clock is ahead
		both := w.Must(a.MultiMutex("a", "b", "c").Lock(w.Context(), dlock.WithFence()))
		assert.Greater(w, both.Fence(), ahead)
		w.Unlock(both)
		for _, name := range []string{"a", "b", "c"} {
			assert.Greater(w, w.Must(a.Mutex(name).Lock(w.Context(), dlock.WithFence())).Fence(), both.Fence(), name)
		}
	})
}

func TestMultiMutexReentersAndIsReentered(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		a := w.Peer()
		outer := w.Must(a.Mutex("b").Lock(w.Context()))
		both := w.Must(a.MultiMutex("a", "b").TryLock(dlock.Reentrant(outer.Context())))
		inner := w.Must(a.Mutex("a").TryLock(dlock.Reentrant(both.Context())))
		w.Unlock(both)
		w.Busy(a.Mutex("a"))
		w.Busy(a.Mutex("b"))
		w.Unlock(inner)

		w.Must(a.Mutex("c").Lock(w.Context()))
		_, err := a.MultiMutex("b", "c").TryLock(dlock.Reentrant(outer.Context()))
		require.ErrorIs(w, err, dlock.ErrNotAcquired)
		w.Soon("the re-entry is undone", func() bool { return w.State(a.Mutex("b")).Count == 1 })
		w.Unlock(outer)
		w.Unlock(w.Must(a.MultiMutex("a", "b").TryLock(w.Context())))
	})
}

func TestMultiMutexUnlockCanBeRepeatedAfterAnOutage(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a := w.Peer()
		hold := w.Must(a.MultiMutex("a", "b").Lock(w.Context()))
		a.Link.Break(testbed.Drop)
		require.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrUnavailable)
		a.Link.Heal()
		w.Unlock(hold)
		assert.EqualValues(w, 0, w.Do("EXISTS", "a", "b"))
	})
}

func TestMultiMutexRefusesBadNamesBeforeItTakesAny(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a := w.Peer()
		for want, names := range map[string][]string{"at least one name": nil, "name is empty": {"a", ""}, "dlock's own": {"a", "z:dlock:queue"}} {
			_, err := a.MultiMutex(names...).Lock(w.Context())
			assert.ErrorContains(w, err, want)
		}
		assert.Empty(w, a.Link.Calls(nil))
	})
}
