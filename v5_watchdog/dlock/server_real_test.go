//go:build realredis

package dlock_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

func openClient(t *testing.T, url string) *dlock.Client {
	client, err := dlock.Open(url, dlock.WithWatchdog(testbed.Lease))
	require.NoError(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func TestRealServerErrorKinds(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "requirepass right")
	for _, url := range []string{"redis://:wrong@" + server.Addr(), server.URL()} {
		_, err := openClient(t, url).Mutex("m").Lock(t.Context())
		assert.ErrorIs(t, err, dlock.ErrDenied)
	}
	server.Kill()
	_, err := openClient(t, server.URL()).Mutex("m").Lock(t.Context())
	assert.ErrorIs(t, err, dlock.ErrUnavailable)
}

func TestScriptThatAnACLStopsHalfwayBlocksNobody(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t,
		"user mute on >pw ~* &* +@all -publish",
		"user deaf on >pw ~* resetchannels +@all",
		"user timeless on >pw ~* &* +@all -pexpire",
	)
	w := testbed.On(t, server.URL())
	as := func(user string) *dlock.RWMutex {
		return openClient(t, "redis://"+user+":pw@"+server.Addr()).RWMutex(testbed.Name)
	}
	m := w.Peer().Mutex(testbed.Name)
	mute, deaf, timeless := as("mute"), as("deaf"), as("timeless")

	for _, lock := range []testbed.LockFunc{mute.Lock, mute.RLock} {
		hold := w.Must(lock(w.Context()))
		next := w.Queue(m.Lock)
		assert.ErrorIs(w, hold.Unlock(w.Context()), dlock.ErrDenied)
		w.Unlock(next.Enters(testbed.Lease / 3))
	}
	for _, lock := range []testbed.LockFunc{deaf.Lock, deaf.RLock} {
		hold := w.Must(m.Lock(w.Context()))
		w.Go(lock).Fails(time.Second, dlock.ErrDenied)
		w.Unlock(hold)
		w.Unlock(w.Go(m.Lock).Enters(0))
	}
	for _, lock := range []testbed.LockFunc{timeless.Lock, timeless.RLock} {
		w.Go(lock).Fails(0, dlock.ErrDenied)
		w.Unlock(w.Go(m.Lock).Enters(testbed.Lease / 3))
	}
}

func TestACLMayLimitKeysToThePrefix(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "user shop on >pw ~shop:* resetchannels &dlock:* +@all -@dangerous")
	w := testbed.On(t, "redis://shop:pw@"+server.Addr())
	rw := w.Peer(dlock.WithPrefix("shop:")).RWMutex("a}{")
	hold := w.Must(rw.Lock(w.Context(), dlock.WithFence()))
	reader := w.Go(rw.RLock)
	time.Sleep(1500 * time.Millisecond)
	w.Unlock(hold)
	w.Unlock(reader.Enters(0))
}

func TestDemotedMasterIsNeverBusy(t *testing.T) {
	t.Parallel()
	master := redistest.Start(t)
	w := testbed.On(t, master.URL())
	w.Must(w.Peer().Lock(w.Context()))
	rw := openClient(t, master.StartReplica().URL()).RWMutex(testbed.Name)
	require.NotEmpty(t, w.State(&rw.Mutex).Holder, "the replica should have the lock")

	for _, lock := range []testbed.LockFunc{rw.Lock, rw.TryLock, rw.RLock, rw.TryRLock} {
		_, err := lock(t.Context())
		assert.ErrorIs(t, err, dlock.ErrUnavailable)
		assert.ErrorContains(t, err, "READONLY")
	}
}

func TestHolderAndWaiterRideOutCutsAndARestart(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr())
	w := testbed.On(t, server.URL())
	rw := openClient(t, proxy.URL()).RWMutex(testbed.Name)
	hold := w.Must(rw.Lock(w.Context()))
	reader, writer := w.Queue(rw.RLock), w.Queue(rw.Lock)

	for range 8 {
		proxy.Cut()
		time.Sleep(500 * time.Millisecond)
	}
	w.Unlock(hold)
	hold = reader.Enters(time.Second)

	server.Restart() // empty: the holder has to be told, and the waiter to ask again
	writer.Enters(time.Second)
	assert.ErrorIs(w, w.Ends(hold, time.Second), dlock.ErrNotHeld)
}
