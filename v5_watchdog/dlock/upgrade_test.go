package dlock_test

import (
	"context"
	"crypto/sha1"
	"fmt"
	"os"
	"strings"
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

// releases lists the files in testdata from which each earlier release made its scripts.
var releases = map[string]map[*driver.Script]string{
	"release1": {
		script.Acquire: "holders queue acquire", script.Release: "holders queue release",
		script.Downgrade: "holders queue downgrade", script.ForceUnlock: "holders queue force_unlock",
		script.Inspect: "holders queue inspect", script.Renew: "holders renew", script.Recount: "holders recount",
		script.QuorumAcquire: "quorum_acquire", script.QuorumRenew: "quorum_renew", script.QuorumRelease: "quorum_release",
	},
	"release2": {
		script.Acquire: "calls acquire_fast holders grant queue acquire", script.Release: "calls release_fast holders grant queue release",
		script.Downgrade: "calls holders grant queue downgrade", script.ForceUnlock: "calls holders grant queue force_unlock",
		script.Inspect: "calls holders grant queue inspect", script.Renew: "calls holders renew", script.Recount: "calls holders recount",
		script.QuorumAcquire: "calls quorum_acquire", script.QuorumRenew: "calls quorum_renew", script.QuorumRelease: "calls quorum_release",
	},
}

func eachRelease(t *testing.T, test func(t *testing.T, release string)) {
	t.Parallel()
	for release := range releases {
		t.Run(release, func(t *testing.T) { test(t, release) })
	}
}

// A releasedBackend makes a Client run an earlier release's scripts, and listen as that release did.
type releasedBackend struct {
	driver.Backend
	first   bool
	scripts map[*driver.Script]*driver.Script
}

func released(t testing.TB, release string, backend driver.Backend) driver.Backend {
	b := releasedBackend{backend, release == "release1", map[*driver.Script]*driver.Script{}}
	for present, files := range releases[release] {
		var source []byte
		for file := range strings.FieldsSeq(files) {
			text, err := os.ReadFile("testdata/" + release + "/" + file + ".lua")
			require.NoError(t, err)
			source = append(source, text...)
		}
		b.scripts[present] = &driver.Script{Source: string(source), SHA1: fmt.Sprintf("%x", sha1.Sum(source))}
	}
	return b
}

func (b releasedBackend) Run(ctx context.Context, call driver.Call) (driver.Reply, error) {
	withRedisson := len(call.Keys) == 7
	if b.first && withRedisson && (call.Script == script.Release || call.Script == script.ForceUnlock) {
		call.Args = append(call.Args, keys.For(call.Keys[0]).RedissonChannel())
	}
	call.Script = b.scripts[call.Script]
	return b.Backend.Run(ctx, call)
}

func (b releasedBackend) Subscribe(ctx context.Context, channel string, sharded bool) (driver.Subscription, error) {
	sub, err := b.Backend.Subscribe(ctx, channel, sharded)
	if b.first {
		sub = releasedSubscription{sub}
	}
	return sub, err
}

type releasedSubscription struct{ driver.Subscription }

func (s releasedSubscription) Add(channel string) error {
	if strings.HasPrefix(channel, keys.WakeChannel("redisson")) {
		return nil
	}
	return s.Subscription.Add(channel)
}

func oldPeer(w *testbed.World, release string, opts ...dlock.Option) *testbed.Peer {
	return w.PeerOn(released(w, release, w.Backend()), opts...)
}

func TestOldAndNewProcessesTakeTurnsInOneQueue(t *testing.T) { eachRelease(t, takeTurnsInOneQueue) }

func takeTurnsInOneQueue(t *testing.T, release string) {
	testbed.Each(t, func(w *testbed.World) {
		before, after := oldPeer(w, release, rareHeartbeats), w.Peer(rareHeartbeats)
		hold := w.Must(before.Mutex(testbed.Name).Lock(w.Context()))
		var calls []*testbed.Call
		for _, p := range []*testbed.Peer{after, before, before, after, after, before} {
			calls = append(calls, w.Queue(p.Lock), w.Queue(p.Mutex(testbed.Name).Lock))
		}
		assert.Equal(w, w.State(before.Mutex(testbed.Name)).Waiters, w.State(after.Mutex(testbed.Name)).Waiters)

		var fence int64
		for _, call := range calls {
			call.Waits()
			w.Unlock(hold)
			hold = call.Enters(10 * time.Millisecond) // with Redisson, old processes yield and are yielded to
			if hold.Fence() != 0 {
				assert.Greater(w, hold.Fence(), fence)
				fence = hold.Fence()
			}
		}
	})
}

func TestOldProcessesRespectWhatNewOnesStore(t *testing.T) { eachRelease(t, respectWhatIsStored) }

func respectWhatIsStored(t *testing.T, release string) {
	testbed.Run(t, func(w *testbed.World) {
		before, after := oldPeer(w, release), w.Peer()
		w.Unlock(w.Must(after.MultiMutex("a", "b").Lock(w.Context(), dlock.WithMinHold(2*time.Second))))
		w.Busy(before.Mutex("a"))
		w.Go(before.Mutex("b").Lock).Enters(2 * time.Second)
		if release != "release1" {
			return // the later ones know of grace
		}

		// A waiter's grace has begun, and an old process moves the queue.
		hold, reconnecting := w.Must(after.Lock(w.Context())), w.Peer()
		first := w.Queue(reconnecting.Lock)
		time.Sleep(w.Slack)
		reconnecting.Link.DelaySubscribe(time.Hour)
		reconnecting.Link.CutSubscriptions()
		w.Settle()
		w.Unlock(hold)
		second := w.Go(before.Lock)
		w.Unlock(first.Enters(testbed.Lease / 3))
		second.Enters(0)
	})
}

func TestOldAndNewQuorumsExcludeAndWakeEachOther(t *testing.T) { eachRelease(t, shareAQuorum) }

func shareAQuorum(t *testing.T, release string) {
	simulateQuorum(t, 3, func(e *quorumWorld) {
		before, after := e.process(), e.process()
		before.each(func(link *testbed.Link) { link.Backend = released(e, release, link.Backend) })
		hold := e.Must(before.Lock(e.Context(), dlock.WithFence()))
		for _, next := range []*process{after, before} {
			call := e.Go(next.Lock, dlock.WithFence())
			time.Sleep(testbed.Lease + 500*time.Millisecond)
			call.Waits()
			e.Unlock(hold)
			last := hold.Fence()
			hold = call.Enters(0)
			assert.Greater(e, hold.Fence(), last)
		}
	})
}
