package dlock_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

func TestWaitersAreServedInArrivalOrder(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		m := w.Peer().Mutex(testbed.Name)
		hold := w.Must(m.Lock(w.Context()))
		var calls []*testbed.Call
		for range 5 {
			calls = append(calls, w.Queue(w.Peer().Lock))
		}
		time.Sleep(testbed.Lease + time.Second) // only heartbeats keep their places

		for _, call := range calls {
			w.Unlock(hold)
			w.Busy(m) // a newcomer cannot slip in
			hold = call.Enters(0)
		}
	})
}

func TestHandOffCostsTwoCommandsAndWakesOneWaiter(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a, b, c := w.Peer(), w.Peer(), w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		first, second := w.Queue(b.Lock), w.Queue(c.Lock)
		w.Unlock(hold)
		hold = first.Enters(0)
		_, subscribed := a.Link.Subscriptions()
		assert.Zero(w, subscribed, "a Client that has never waited")
		assert.Len(w, a.Link.Calls(nil), 2, "uncontended")
		assert.Len(w, c.Link.Calls(nil), 2, "one request to queue, and one on subscribing")

		before := len(b.Link.Calls(nil))
		again := w.Queue(b.Lock)
		w.Unlock(hold)
		w.Unlock(second.Enters(0))
		again.Enters(0)
		assert.Len(w, b.Link.Calls(nil), before+2, "one release, and one request to queue")
	})
}

// docs/dlock/speed.md says what each of these is for.
func TestCommandsThatTheScriptsRun(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a := w.Peer(rareHeartbeats)
		hold := w.Must(a.Lock(w.Context()))
		first := w.Queue(a.Lock) // it subscribes

		var mu sync.Mutex
		var commands []string
		w.Mini.Server().SetPreHook(func(_ *server.Peer, command string, _ ...string) bool {
			mu.Lock()
			defer mu.Unlock()
			commands = append(commands, command)
			return false
		})
		ran := func() string {
			synctest.Wait()
			mu.Lock()
			defer mu.Unlock()
			defer func() { commands = nil }()
			return strings.Join(commands, " ")
		}

		w.Unlock(w.Must(a.Mutex("free").Lock(w.Context())))
		ran() // the release is loaded
		w.Unlock(w.Must(a.Mutex("free").Lock(w.Context())))
		assert.Equal(w, "EVALSHA EXISTS HSET PEXPIRE EVALSHA HKEYS LRANGE HDEL SET", ran())

		w.Go(a.Lock)
		assert.Equal(w, "EVALSHA EXISTS HEXISTS PTTL TIME PUBSUB HSETNX RPUSH PTTL", ran())
		w.Unlock(hold)
		first.Enters(0)
		assert.Equal(w, "EVALSHA HKEYS LRANGE HMGET PUBSUB LPOP HDEL SET HSET PEXPIREAT HDEL PUBLISH", ran())
	})
}

// docs/dlock/speed.md quotes these.
func TestLongWaitCostsItsHeartbeatsAndAConfirmation(t *testing.T) {
	const defaultLease = 30 * time.Second
	for _, tc := range []struct {
		holderLease, wait time.Duration
		commands          int
	}{
		{defaultLease, time.Second, 2},
		{defaultLease, 4 * time.Second, 3},
		{defaultLease, 25 * time.Second, 5},
		// An expiry is not announced, so the waiter asks each time that this lease could have ended.
		{3 * time.Second, 25 * time.Second, 10},
	} {
		testbed.Simulate(t, func(w *testbed.World) {
			a, b := w.Peer(dlock.WithWatchdog(tc.holderLease)), w.Peer(dlock.WithWatchdog(defaultLease))
			cost := func(wait time.Duration) int {
				hold, before := w.Must(a.Lock(w.Context())), len(b.Link.Calls(nil))
				next := w.Queue(b.Lock)
				time.Sleep(wait)
				w.Unlock(hold)
				w.Unlock(next.Enters(0))
				return len(b.Link.Calls(nil)) - before
			}
			assert.Equal(w, 3, cost(0), "the wait that subscribes")
			assert.Equal(w, tc.commands, cost(tc.wait), "%+v", tc)
		})
	}
}

func TestReleaseWakesAWaiterLongBeforeItsHeartbeat(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(dlock.WithWatchdog(time.Hour)), w.Peer(dlock.WithWatchdog(time.Hour))
		for _, cut := range []bool{false, true} {
			hold := w.Must(a.Mutex(testbed.Name).Lock(w.Context()))
			next := w.Queue(b.Lock)
			if cut {
				b.Link.CutSubscriptions()
			}
			w.Unlock(hold)
			w.Unlock(next.Enters(0))
		}
	})
}

func TestWaitersDoNotPoll(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		w.Must(w.Peer().Lock(w.Context()))
		b := w.Peer()
		for range 20 {
			w.Go(b.Lock)
		}
		time.Sleep(500 * time.Millisecond)
		before := len(b.Link.Calls(nil))
		time.Sleep(10 * time.Second)

		assert.LessOrEqual(w, len(b.Link.Calls(nil))-before, 20*10)
		_, subscribed := b.Link.Subscriptions()
		assert.Equal(w, 1, subscribed)
	})
}

func TestGoroutinesThatShareAMutexExcludeEachOther(t *testing.T) {
	testbed.Run(t, func(w *testbed.World) {
		pool := w.Pool()
		pool.MaxActive, pool.Wait = 1, true // and the smallest pool starves none of them
		client, err := dlock.New(pool, dlock.WithWatchdog(testbed.Lease))
		require.NoError(w, err)
		defer client.Close()

		m := client.Mutex(testbed.Name)
		var counter atomic.Int32
		var workers sync.WaitGroup
		for range 8 {
			workers.Go(func() {
				hold, err := m.Lock(w.Context())
				if assert.NoError(w, err) {
					seen := counter.Load()
					time.Sleep(500 * time.Millisecond)
					counter.Store(seen + 1)
					assert.NoError(w, hold.Unlock(w.Context()))
				}
			})
		}
		workers.Wait()
		assert.EqualValues(w, 8, counter.Load())
	})
}

func TestWaiterThatGivesUpLeavesTheQueue(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		m := a.Mutex(testbed.Name)
		hold := w.Must(m.Lock(w.Context()))
		began := time.Now()
		timed := w.Queue(b.Lock, dlock.WithWait(1500*time.Millisecond))
		cancelled, patient := w.Queue(b.Lock), w.Queue(b.Lock)

		cancelled.Cancel()
		cancelled.Fails(0, context.Canceled)
		timed.Fails(1500*time.Millisecond, dlock.ErrNotAcquired)
		assert.GreaterOrEqual(w, time.Since(began), 1500*time.Millisecond)
		w.Soon("one waiter is left", func() bool { return len(w.State(m).Waiters) == 1 })
		w.Unlock(hold)
		patient.Enters(0)
	})
}

func TestReleaseBeforeTheSubscriptionIsNotMissed(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Mutex(testbed.Name).Lock(w.Context()))
		b.Link.DelaySubscribe(300 * time.Millisecond)
		next := w.Queue(b.Lock)
		w.Unlock(hold)
		next.Enters(300 * time.Millisecond)
	})
}

func TestDroppedMessageCostsOneHeartbeat(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Mutex(testbed.Name).Lock(w.Context()))
		next := w.Queue(b.Lock)
		b.Link.DropMessages()
		w.Unlock(hold)
		next.Enters(testbed.Lease / 3)
	})
}

func TestSubscriptionThatDiedSilentlyIsReplaced(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		next := w.Queue(b.Lock)
		w.Queue(b.Lock)
		b.Link.DropMessages()
		w.Unlock(hold)
		next.Enters(testbed.Lease / 3)

		time.Sleep(time.Second) // the message might only be late
		open, ever := b.Link.Subscriptions()
		assert.Equal(w, []int{1, 2}, []int{open, ever})
	})
}

func TestWaiterRidesOutAnOutage(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Mutex(testbed.Name).Lock(w.Context()))
		patient, timed := w.Queue(b.Lock), w.Queue(b.Lock, dlock.WithWait(2*time.Second))
		b.Link.Break(testbed.Drop)
		b.Link.CutSubscriptions()

		timed.Fails(2500*time.Millisecond, dlock.ErrUnavailable) // and not "busy": it cannot know
		time.Sleep(testbed.Lease)
		b.Link.Heal()
		time.Sleep(time.Second)
		patient.Waits()
		w.Unlock(hold)
		patient.Enters(0)
	})
}

func TestLateHandOffDoesNotOverstateTheLease(t *testing.T) {
	// The first delay is short enough to be trusted; the second must be confirmed.
	t.Parallel()
	for _, delay := range []time.Duration{100 * time.Millisecond, 800 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			testbed.Each(t, func(w *testbed.World) {
				a, b := w.Peer(), w.Peer()
				hold := w.Must(a.Mutex(testbed.Name).Lock(w.Context()))
				b.Link.DelayMessages(delay)
				next := w.Queue(b.Lock)
				w.Unlock(hold)
				late := next.Enters(delay)
				b.Link.Silence()

				w.Go(a.Mutex(testbed.Name).Lock).Enters(testbed.Lease)
				assert.ErrorContains(w, w.Lost(late), "could not be renewed")
			})
		})
	}
}

func TestHandOffThatHasSinceExpiredIsNotBelieved(t *testing.T) {
	testbed.Simulate(t, func(w *testbed.World) {
		a, b := w.Peer(), w.Peer()
		hold := w.Must(a.Lock(w.Context()))
		next := w.Queue(b.Lock)
		b.Link.DelayMessages(4 * time.Second)
		b.Link.Break(testbed.Drop)
		w.Unlock(hold)

		// The grant expires unseen, and A gets in again.
		began := time.Now()
		w.Go(a.Lock).Enters(testbed.Lease)
		// B queues anew just before the message arrives, so its last request is fresh.
		time.Sleep(3900*time.Millisecond - time.Since(began))
		b.Link.Heal()
		time.Sleep(time.Second)
		next.Waits()
	})
}

func TestDeadWaitersCostOneLeaseInAll(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		a, dead, live := w.Peer(), w.Peer(), w.Peer()
		hold := w.Must(a.Mutex(testbed.Name).Lock(w.Context()))
		for range 2 {
			w.Queue(dead.Lock)
			w.Queue(dead.Mutex(testbed.Name).Lock)
		}
		w.Queue(dead.Lock, dlock.WithLease(time.Hour))
		next := w.Queue(live.Mutex(testbed.Name).Lock)
		dead.Link.Silence()
		time.Sleep(time.Second) // the one lease runs from their last heartbeat, not from the release
		w.Unlock(hold)

		w.Unlock(next.Enters(testbed.Lease - time.Second))
		assert.Negative(w, w.TTL(keys.For(testbed.Name).Queue))
		assert.Negative(w, w.TTL(keys.For(testbed.Name).Waiters))
	})
}

func TestKeysOfDeadHoldersAndWaitersVanish(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		dead := w.Peer()
		w.Must(dead.Lock(w.Context()))
		w.Queue(dead.Mutex(testbed.Name).Lock)
		dead.Link.Silence()
		time.Sleep(2*testbed.Lease + w.Slack)
		assert.Subset(w, []string{keys.For(testbed.Name).Fence}, w.Strings("KEYS", "*"))
	})
}

func TestLongWaitEndsInAWholeLease(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		leases := map[string]time.Duration{"short": time.Second, "equal": testbed.Lease, "long": time.Minute}
		a, b := w.Peer(), w.Peer()
		holds, calls := map[string]*dlock.Hold{}, map[string]*testbed.Call{}
		for name, lease := range leases {
			holds[name] = w.Must(a.Mutex(name).Lock(w.Context()))
			calls[name] = w.Go(b.Locker(name), dlock.WithLease(lease))
		}
		time.Sleep(4900 * time.Millisecond)

		for name, lease := range leases {
			w.Unlock(holds[name])
			calls[name].Enters(0)
			assert.InDelta(w, lease*95/100, w.TTL(name), float64(lease/20+w.Slack), name)
		}
	})
}

func TestWaitsLeakNothing(t *testing.T) {
	testbed.Each(t, func(w *testbed.World) {
		names := 20
		if w.Real {
			names = 1000
		}
		a, b := w.Peer(), w.Peer()
		for batch := range names / 20 {
			var holds []*dlock.Hold
			var calls []*testbed.Call
			for i := range 20 {
				name := fmt.Sprint(batch, "-", i)
				holds = append(holds, w.Must(a.Mutex(name).Lock(w.Context())))
				calls = append(calls, w.Go(b.Locker(name)))
			}
			time.Sleep(10 * time.Millisecond)
			for i, call := range calls {
				if i%2 == 0 {
					call.Cancel()
					call.Fails(time.Second, context.Canceled)
					w.Unlock(holds[i])
				} else {
					w.Unlock(holds[i])
					w.Unlock(call.Enters(time.Second))
				}
			}
		}
		time.Sleep(testbed.Lease + w.Slack)

		for _, key := range w.Strings("KEYS", "*") {
			assert.Contains(w, key, ":dlock:fence:")
		}
		w.Soon("no channel is left", func() bool { return len(w.Strings("PUBSUB", "CHANNELS")) == 0 })
		w.Soon("no subscription is left", func() bool { open, _ := b.Link.Subscriptions(); return open == 0 })
	})
}
