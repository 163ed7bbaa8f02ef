package dlock_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

// withDeadline is lock under a context that ends after d.
func withDeadline(lock testbed.LockFunc, d time.Duration) testbed.LockFunc {
	return func(ctx context.Context, opts ...dlock.LockOption) (*dlock.Hold, error) {
		ctx, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		return lock(ctx, opts...)
	}
}

func TestHalfOpenSubscriptionIsReplacedBeforeTheDeadline(t *testing.T) {
	defaultLease := dlock.WithWatchdog(30 * time.Second)
	story := func(w *testbed.World, holder, waiter testbed.LockFunc, hang func(), client io.Closer, log *bytes.Buffer) {
		hold := w.Must(holder(w.Context()))
		call := w.Go(withDeadline(waiter, 5*time.Second))
		time.Sleep(300 * time.Millisecond)
		hang()
		w.Unlock(hold)
		call.Enters(3 * time.Second)
		require.NoError(w, client.Close())
		assert.Contains(w, log.String(), "gone silent")
	}
	simulateQuorum(t, 3, func(e *quorumWorld) {
		var log bytes.Buffer
		b := e.process(defaultLease, dlock.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		story(e.World, e.process(defaultLease).Lock, b.Lock, func() { b.each((*testbed.Link).HangSubscriptions) }, b.quorum, &log)
	})
	testbed.Each(t, func(w *testbed.World) {
		var log bytes.Buffer
		b := w.Peer(defaultLease, dlock.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		story(w, w.Peer(defaultLease).Mutex(testbed.Name).Lock, b.Lock, b.Link.HangSubscriptions, b, &log)
	})
}

func TestHalfOpenSubscriptionIsReplacedAfterACancelledWait(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		hold, b := w.Must(w.Peer(rareHeartbeats).Lock(w.Context())), w.Peer(rareHeartbeats)
		first := w.Queue(b.Lock)
		b.Link.HangSubscriptions()
		first.Cancel()
		first.Fails(0, context.Canceled)
		next := w.Queue(b.Lock)
		w.Unlock(hold)
		next.Enters(2 * time.Second)
	})
}

func TestCheckOfAHealthySubscriptionWakesNobody(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		w.Must(w.Peer(rareHeartbeats).Lock(w.Context()))
		b := w.Peer(rareHeartbeats)
		w.Go(b.Lock, dlock.WithWait(time.Minute)).Fails(time.Minute, dlock.ErrNotAcquired)
		_, ever := b.Link.Subscriptions()
		assert.Equal(w, 1, ever)
		assert.Len(w, b.Link.Calls(nil), 4, "queue, subscribed, time is up, leave")
	})
}

func TestWaitersWhoseProcessesAreGoneCostHalfASecondInAll(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		hold := w.Must(w.Peer(rareHeartbeats).Mutex(testbed.Name).Lock(w.Context()))
		live := w.Peer(rareHeartbeats)
		var dead []*testbed.Peer
		var calls []*testbed.Call
		for i := range 2 {
			dead = append(dead, w.Peer(rareHeartbeats))
			w.Queue(dead[i].Lock)
			w.Queue(dead[i].Mutex(testbed.Name).Lock)
			calls = append(calls, w.Queue(live.Mutex(testbed.Name).Lock))
		}
		time.Sleep(w.Slack)
		dead[0].Link.Die()
		dead[1].Link.Die()
		time.Sleep(w.Slack)
		assert.Len(w, w.State(live.Mutex(testbed.Name)).Waiters, len(calls), "Inspect leaves out the dead")

		w.Unlock(hold)
		w.Unlock(calls[0].Enters(500 * time.Millisecond))
		w.Unlock(calls[1].Enters(0))
		w.Free(live.Mutex(testbed.Name))
	})
}

func TestWaiterKeepsItsPlaceWhileItsSubscriptionIsRestored(t *testing.T) {
	for name, tc := range map[string]struct {
		restoring time.Duration
		order     []int
	}{
		"quickly: it is not overtaken":       {400 * time.Millisecond, []int{0, 1, 2}},
		"slowly: it is next once it is back": {800 * time.Millisecond, []int{1, 0, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Simulate(t, func(w *testbed.World) {
				a, b := w.Peer(rareHeartbeats), w.Peer(rareHeartbeats)
				hold := w.Must(a.Lock(w.Context()))
				calls := []*testbed.Call{w.Queue(b.Lock), w.Queue(a.Lock), w.Queue(a.Lock)}
				b.Link.DelaySubscribe(tc.restoring)
				b.Link.CutSubscriptions()
				w.Settle()
				for _, i := range tc.order {
					w.Unlock(hold)
					hold = calls[i].Enters(500 * time.Millisecond)
					time.Sleep(time.Second)
				}
				assert.Negative(w, w.TTL(keys.For(testbed.Name).Waiters))
			})
		})
	}
}

// In a cluster, a waiter may be subscribed on a node that does not have its lock.
func TestWaiterThatTheServerNeverSawSubscribedIsNotSkipped(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		b.Link.DelaySubscribe(time.Hour)
		hold := w.Must(a.Lock(w.Context()))
		first, second := w.Queue(b.Lock), w.Queue(a.Lock)
		w.Unlock(hold)
		first.Enters(testbed.Lease / 3)
		second.Waits()
	})
}

func TestPublishRefusedAsCrossSlotDoesNotFailTheRelease(t *testing.T) {
	refusePublish := func(peer *server.Peer, command string, _ ...string) bool {
		refused := strings.EqualFold(command, "PUBLISH")
		if refused {
			peer.WriteError("CROSSSLOT Keys in request don't hash to the same slot")
		}
		return refused
	}
	story := func(w *testbed.World, a, b testbed.LockFunc) {
		hold := w.Must(a(w.Context()))
		next := w.Go(b)
		next.Waits()
		w.Unlock(hold)
		w.Unlock(next.Enters(testbed.Lease / 3))
	}
	for _, opts := range [][]dlock.Option{nil, {dlock.WithRedisson()}} {
		testbed.Simulate(t, func(w *testbed.World) {
			w.Do("PING") // miniredis has no server until the first connection
			w.Mini.Server().SetPreHook(refusePublish)
			story(w, w.Peer(opts...).Lock, w.Peer(opts...).Lock)
			story(w, w.Peer(opts...).Lock, w.Peer(opts...).RWMutex(testbed.Name).RLock)
		})
	}
	simulateQuorum(t, 3, func(e *quorumWorld) {
		a := e.process()
		e.Unlock(e.Must(a.Lock(e.Context())))
		e.Settle()
		for _, mini := range e.servers {
			mini.Server().SetPreHook(refusePublish)
		}
		story(e.World, a.Lock, e.process().Lock)
	})
}
