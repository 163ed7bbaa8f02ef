package dlock_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

func TestWatchdogKeepsTheLock(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		time.Sleep(4500 * time.Millisecond)

		w.Busy(b.Mutex(testbed.Name))
		require.NoError(w, hold.Context().Err())
		if !w.Real {
			assert.Len(w, a.Link.Calls(script.Renew), 4, "one renewal each third of a lease")
		}
		w.Unlock(hold)
		assert.Equal(w, dlock.ErrReleased, context.Cause(hold.Context()))
		w.Free(b.Mutex(testbed.Name))
	})
}

func TestDefaultLeaseIsThirtySecondsRenewedEachTen(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		client, err := dlock.New(w.Pool())
		require.NoError(w, err)
		defer client.Close()
		w.Must(client.Mutex("m").Lock(w.Context()))

		time.Sleep(9 * time.Second)
		assert.Equal(w, 21*time.Second, w.TTL("m"))
		time.Sleep(2 * time.Second)
		assert.Equal(w, 29*time.Second, w.TTL("m"))
	})
}

func TestDroppedReleaseIsRepeatedInTheBackground(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		next := w.Queue(b.Mutex(testbed.Name).Lock)

		a.Link.Break(testbed.Drop)
		require.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrUnavailable)
		a.Link.Heal()

		require.Error(w, hold.Context().Err())
		next.Enters(time.Second) // the release went on in the background
		w.Unlock(hold)
		w.Busy(a.Mutex(testbed.Name))
	})
}

func TestSecondUnlockSucceedsAfterADroppedRelease(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		for _, fault := range []testbed.Fault{testbed.Drop, testbed.DropReply} {
			a := w.Peer()
			hold := w.Must(a.Lock(w.Context()))
			a.Link.Break(fault)
			require.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrUnavailable)
			a.Link.Heal()

			w.Unlock(hold)
			w.Free(a.Mutex(testbed.Name))
			assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
		}
	})
}

func TestOneFailedRenewalIsRetriedInTime(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		next := w.Queue(b.Mutex(testbed.Name).Lock)

		for _, fault := range []testbed.Fault{testbed.Drop, testbed.Hang, testbed.Refuse("READONLY")} {
			a.Link.Next(script.Renew, fault)
			time.Sleep(3400 * time.Millisecond)
		}
		next.Waits()
		w.Unlock(hold)
	})
}

func TestSilentHolderIsToldBeforeTheNextEnters(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		// The last good renewal is slow, which must not lengthen the lease.
		a.Link.Next(script.Renew, testbed.DelayReply(800*time.Millisecond))
		hold := w.Must(a.Lock(w.Context()))
		next := w.Queue(b.Mutex(testbed.Name).Lock)
		time.Sleep(1400 * time.Millisecond)
		a.Link.Silence()

		next.Enters(testbed.Lease)
		assert.ErrorContains(w, w.Lost(hold), "could not be renewed")
		a.Link.Heal()
		assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
		w.Busy(a.Mutex(testbed.Name))
	})
}

func TestHolderLearnsOfADeletedKeyWithinARenewalPeriod(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a := w.Peer()
		for _, opts := range [][]dlock.LockOption{nil, {dlock.WithLease(time.Hour)}} {
			hold := w.Must(a.Lock(w.Context(), opts...))
			w.Do("DEL", testbed.Name)
			require.ErrorIs(w, w.Ends(hold, testbed.Lease/3), dlock.ErrNotHeld)
			assert.Negative(w, w.TTL(testbed.Name), "a renewal brought the lock back")
			assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
		}
	})
}

func TestUnlockReportsALossThatNoRenewalSaw(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a := w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		w.Do("FLUSHALL")
		a.Link.Next(script.Release, testbed.Drop) // a connection from before the restart
		assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
	})
}

func TestLockIsFreeAfterItsLeaseOrItsMaximumHoldTime(t *testing.T) {
	cases := map[string]struct {
		option dlock.LockOption
		lasts  time.Duration
		cause  string
	}{
		"lease":          {dlock.WithLease(2 * time.Second), 2 * time.Second, "lease ran out"},
		"short max hold": {dlock.WithMaxHold(2 * time.Second), 2 * time.Second, "maximum hold time"},
		"long max hold":  {dlock.WithMaxHold(4500 * time.Millisecond), 4500 * time.Millisecond, "maximum hold time"},
	}
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(w *testbed.World) {
				a, b := w.Peer(), w.Peer()
				hold := w.Must(a.Lock(w.Context(), c.option))
				next := w.Go(b.Mutex(testbed.Name).Lock)
				time.Sleep(c.lasts*99/100 - w.Slack)
				require.NoError(w, hold.Context().Err())

				next.Enters(c.lasts/100 + w.Slack)
				assert.ErrorContains(w, w.Lost(hold), c.cause)
				assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
			})
		})
	}
}

func TestContextOfLockBoundsOnlyTheWait(t *testing.T) {
	type key struct{}
	testbed.Each(t, func(w *testbed.World) {
		a := w.Peer()
		ctx, cancel := context.WithCancel(context.WithValue(w.Context(), key{}, "trace"))
		hold := w.Must(a.Lock(ctx))
		cancel()

		require.NoError(w, hold.Context().Err())
		assert.Equal(w, "trace", hold.Context().Value(key{}))
		require.NoError(w, hold.Unlock(ctx))
		w.Free(a.Mutex(testbed.Name))
	})
}

func TestRenewalsAreBatched(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a := w.Peer()
		var holds []*dlock.Hold
		for i := range 260 {
			holds = append(holds, w.Must(a.Mutex(fmt.Sprint(i)).Lock(w.Context())))
		}
		w.Do("SET", "7", "no longer a lock")
		time.Sleep(1500 * time.Millisecond)

		assert.Len(w, a.Link.Calls(script.Renew), 2)
		for i, hold := range holds {
			assert.Equal(w, i == 7, hold.Context().Err() != nil, "whether hold %d is lost", i)
		}
		assert.Equal(w, 2500*time.Millisecond, w.TTL("259"))
	})
}

type posingAsCluster struct{ driver.Backend }

func (posingAsCluster) Cluster() bool { return true }

func TestEveryScriptStaysInOneClusterSlot(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a := w.PeerOn(posingAsCluster{w.Backend()})
		var holds []*dlock.Hold
		for _, name := range []string{"a", "{a}:b", "a{}b", "a{b", "}a{"} {
			holds = append(holds, w.Must(a.Locker(name)(w.Context())))
		}
		time.Sleep(1500 * time.Millisecond)
		w.Soon("the holds are renewed", func() bool { return len(a.Link.Calls(script.Renew)) >= 4 })
		for _, hold := range holds {
			w.Unlock(hold)
		}

		for _, call := range a.Link.Calls(nil) {
			for _, key := range call.Keys {
				assert.Equal(w, keys.Slot(call.Keys[0]), keys.Slot(key), "%q and %q", call.Keys[0], key)
			}
		}
	})
}

func TestRenewalsAreSplitOnceTheServerRefusesSeveralSlots(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a, refused := w.Peer(), 0
		a.Link.Break(func(_ context.Context, call driver.Call, send testbed.Send) (driver.Reply, error) {
			if keys.Slot(call.Keys[0]) != keys.Slot(call.Keys[len(call.Keys)-1]) {
				refused++
				return driver.Reply{}, driver.Error("CROSSSLOT Keys in request don't hash to the same slot")
			}
			return send()
		})
		first, second := w.Must(a.Locker("order:1")(w.Context())), w.Must(a.Locker("order:2")(w.Context()))
		time.Sleep(2 * testbed.Lease)
		w.Unlock(first)
		w.Unlock(second)
		assert.Equal(w, 1, refused)
	})
}

func TestCloseEndsWaitsAndHoldsButReleasesNothing(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		waiter := w.Queue(a.Mutex(testbed.Name).Lock)
		require.NoError(w, a.Close())

		waiter.Fails(0, dlock.ErrClosed)
		assert.ErrorIs(w, context.Cause(hold.Context()), dlock.ErrClosed)
		assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrNotHeld)
		_, err := a.Lock(w.Context())
		assert.ErrorIs(w, err, dlock.ErrClosed)
		assert.Empty(w, w.State(b.Mutex(testbed.Name)).Waiters)
		w.Busy(b.Mutex(testbed.Name))
		w.Go(b.Mutex(testbed.Name).Lock).Enters(testbed.Lease)
	})
}
