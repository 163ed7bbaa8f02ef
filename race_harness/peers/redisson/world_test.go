//go:build realredis

package redisson

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

const (
	name = "orders:42"

	// Both sides' leases are so long that only a message wakes a waiter within patience.
	lease     = time.Hour
	javaLease = "lockWatchdogTimeout: 3600000, "
	patience  = 30 * time.Second

	// quiet is how long a test watches to see that something does not happen.
	quiet = 300 * time.Millisecond
)

// A world is the server that has the lock, and a client on each side.
type world struct {
	*testing.T
	server *redistest.Server
	java   javaClient
	dlock  *dlock.Client
}

func newWorld(t *testing.T) world {
	t.Parallel()
	w := world{T: t, server: redistest.Start(t, documentedUser(t))}
	w.java, w.dlock = newJavaClient(t, "", javaLease+singleServer(w.server.URL())), w.open(dlock.WithRedisson())
	return w
}

func singleServer(url string) string {
	return fmt.Sprintf("singleServerConfig: {address: %q, connectionMinimumIdleSize: 2}", url)
}

// documentedUser returns a line of redis.conf with the manual's ACL rules, under which dlock runs here.
func documentedUser(t *testing.T) string {
	page, err := os.ReadFile("../../../docs/dlock/deployment.md")
	require.NoError(t, err)
	return "user app on >pw " + string(regexp.MustCompile(`(?m)^~\* resetchannels .*$`).Find(page))
}

func (w world) open(opts ...dlock.Option) *dlock.Client {
	client, err := dlock.Open("redis://app:pw@"+w.server.Addr(), append([]dlock.Option{dlock.WithWatchdog(lease)}, opts...)...)
	require.NoError(w, err)
	w.Cleanup(func() { client.Close() })
	return client
}

type lockFunc = func(context.Context, ...dlock.LockOption) (*dlock.Hold, error)

// start calls lock in a goroutine. Nothing comes if that fails.
func (w world) start(lock lockFunc, opts ...dlock.LockOption) <-chan *dlock.Hold {
	holds := make(chan *dlock.Hold, 1)
	go func() {
		if hold, err := lock(w.Context(), opts...); err == nil {
			holds <- hold
		}
	}()
	return holds
}

// queue is start, and returns once the call stands in m's queue and has had time to subscribe.
func (w world) queue(m *dlock.Mutex, lock lockFunc) <-chan *dlock.Hold {
	w.Helper()
	before := len(w.state(m).Waiters)
	holds := w.start(lock)
	w.eventually("Go waits", func() bool { return len(w.state(m).Waiters) > before })
	w.stillWaits(func() int { return len(holds) })
	return holds
}

// queueJava calls l.lock(), and returns once that has had time to subscribe.
func (w world) queueJava(l javaLock) {
	w.Helper()
	l.start("lock")
	w.stillWaits(func() int { return len(l.answers) })
}

func (w world) stillWaits(results func() int) {
	w.Helper()
	time.Sleep(quiet)
	require.Zero(w, results(), "the call should be waiting")
}

func (w world) lock(lock lockFunc, opts ...dlock.LockOption) *dlock.Hold {
	w.Helper()
	hold, err := lock(w.Context(), append(opts, dlock.WithWait(patience))...)
	require.NoError(w, err)
	return hold
}

func (w world) unlock(hold *dlock.Hold) {
	w.Helper()
	require.NoError(w, hold.Unlock(w.Context()))
}

func (w world) busy(try lockFunc) {
	w.Helper()
	_, err := try(w.Context())
	require.ErrorIs(w, err, dlock.ErrNotAcquired)
}

func (w world) state(m *dlock.Mutex) dlock.State {
	state, err := m.Inspect(w.Context())
	require.NoError(w, err)
	return state
}

func (w world) number(command string, args ...any) int64 {
	w.Helper()
	n, err := redis.Int64(w.server.Do(command, args...))
	require.NoError(w, err)
	return n
}

func (w world) eventually(what string, holds func() bool) {
	w.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		require.Less(w, time.Since(began), patience, "waiting until %s", what)
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("the call has not returned after %v", patience)
	}
	return value
}
