// Package testbed sets the stage for dlock's tests: a Redis, clients that reach
// it over links that can be broken, and calls that are still waiting.
//
// A story written for [Run] plays on miniredis in simulated time, and under
// -tags realredis also on a real server in real time.
package testbed

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/redigo"
)

// Lease is the watchdog's lease in every story that sets no other.
const Lease = 3 * time.Second

// A World is one Redis and the test that uses it.
type World struct {
	*testing.T
	// Slack is how far a measured time may be from the theory.
	Slack time.Duration
	// Real tells a real server from miniredis.
	Real bool
	// Mini is the server, unless that is real.
	Mini *miniredis.Miniredis

	kind lockKind
	dial func(context.Context) (redis.Conn, error)
}

// Simulate plays story on miniredis, in a synctest bubble.
func Simulate(t *testing.T, story func(*World)) {
	synctest.Test(t, func(t *testing.T) {
		server := miniredis.NewMiniRedis()
		server.ClockTTL(true)
		t.Cleanup(server.Close)
		dial := func(context.Context) (redis.Conn, error) {
			conn, err := server.Dial()
			if err != nil {
				return nil, err
			}
			return redis.NewConn(conn, 0, 0), nil
		}
		story(&World{T: t, Slack: 20 * time.Millisecond, Mini: server, kind: kinds[0], dial: dial})
	})
}

// Pool returns a new pool of connections to the World's Redis.
func (w *World) Pool() *redis.Pool {
	pool := &redis.Pool{DialContext: w.dial, MaxIdle: 4}
	w.Cleanup(func() { pool.Close() })
	return pool
}

// A Peer stands for one process: a Client, and its Link to Redis.
type Peer struct {
	*dlock.Client
	Link *Link

	kind lockKind
}

// Peer returns a new Peer, which is closed when the test ends.
func (w *World) Peer(opts ...dlock.Option) *Peer { return w.PeerOn(w.Backend(), opts...) }

// Backend returns a new backend for the World's Redis.
func (w *World) Backend() driver.Backend { return redigo.New(w.Pool(), 0, func() error { return nil }) }

// PeerOn is Peer with a backend of the caller's.
func (w *World) PeerOn(backend driver.Backend, opts ...dlock.Option) *Peer {
	link := NewLink(backend)
	client, err := dlock.NewClient(link, slices.Concat([]dlock.Option{dlock.WithWatchdog(Lease)}, w.kind.options, opts)...)
	require.NoError(w, err)
	w.Cleanup(func() {
		link.Heal()
		require.NoError(w, client.Close())
	})
	return &Peer{Client: client, Link: link, kind: w.kind}
}

// Do runs a command, which must succeed.
func (w *World) Do(command string, args ...any) any {
	w.Helper()
	conn, err := w.dial(context.Background())
	require.NoError(w, err)
	defer conn.Close()
	reply, err := conn.Do(command, args...)
	require.NoError(w, err)
	return reply
}

// Strings runs a command that replies with a list.
func (w *World) Strings(command string, args ...any) []string {
	w.Helper()
	list, err := redis.Strings(w.Do(command, args...), nil)
	require.NoError(w, err)
	return list
}

// TTL returns the time that key has left. It is negative if key is missing.
func (w *World) TTL(key string) time.Duration {
	w.Helper()
	ms := w.Do("PTTL", key).(int64)
	return time.Duration(ms) * time.Millisecond
}

// patience is how much longer than in theory a story waits for something.
// Simulated time checks when things happen; a busy machine cannot.
func (w *World) patience() time.Duration {
	if w.Real {
		return 2 * time.Second
	}
	return w.Slack
}

// Settle lets what has been started reach Redis and come to rest.
func (w *World) Settle() { time.Sleep(w.Slack / 5) }

// Soon waits for a condition that should hold as good as now.
func (w *World) Soon(what string, holds func() bool) {
	w.Helper()
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		require.Less(w, time.Since(began), w.patience(), "waiting until %s", what)
	}
}

// Taken waits for a call that has just been started to take the lock [Name].
func (w *World) Taken() { w.Soon("the lock is taken", func() bool { return w.TTL(Name) > 0 }) }

// GivenBack waits for a call that has failed to free the lock [Name].
func (w *World) GivenBack() { w.Soon("the lock is free", func() bool { return w.TTL(Name) < 0 }) }

// Must returns the hold of a call that has to succeed: w.Must(m.Lock(ctx)).
func (w *World) Must(hold *dlock.Hold, err error) *dlock.Hold {
	w.Helper()
	require.NoError(w, err)
	return hold
}

// Unlock unlocks hold, which must succeed.
func (w *World) Unlock(hold *dlock.Hold) {
	w.Helper()
	require.NoError(w, hold.Unlock(w.Context()))
}

// Busy asserts that m cannot be taken now.
func (w *World) Busy(m *dlock.Mutex) {
	w.Helper()
	_, err := m.TryLock(w.Context())
	require.ErrorIs(w, err, dlock.ErrNotAcquired)
}

// Free asserts that m can be taken now.
func (w *World) Free(m *dlock.Mutex) {
	w.Helper()
	w.Unlock(w.Must(m.TryLock(w.Context())))
}

// State inspects m.
func (w *World) State(m *dlock.Mutex) dlock.State {
	w.Helper()
	state, err := m.Inspect(w.Context())
	require.NoError(w, err)
	return state
}

// Ends waits at most d for the context of hold to end, and returns its cause.
func (w *World) Ends(hold *dlock.Hold, d time.Duration) error {
	w.Helper()
	select {
	case <-hold.Context().Done():
	case <-time.After(d + w.patience()):
		w.Fatalf("the hold's context has not ended after %v", d)
	}
	return context.Cause(hold.Context())
}

// Lost asserts that hold has been told of its loss already, and returns the cause.
func (w *World) Lost(hold *dlock.Hold) error {
	w.Helper()
	cause := context.Cause(hold.Context())
	if w.Real {
		cause = w.Ends(hold, 0) // its timer may be waiting for a core
	}
	require.ErrorIs(w, cause, dlock.ErrNotHeld)
	return cause
}

// A LockFunc is Lock, RLock or the like.
type LockFunc func(context.Context, ...dlock.LockOption) (*dlock.Hold, error)

// A Call is a LockFunc running in a goroutine of its own.
type Call struct {
	// Cancel ends the call's context.
	Cancel context.CancelFunc

	w    *World
	done chan struct{}
	hold *dlock.Hold
	err  error
}

// Go starts lock and returns at once.
func (w *World) Go(lock LockFunc, opts ...dlock.LockOption) *Call {
	ctx, cancel := context.WithCancel(w.Context())
	c := &Call{Cancel: cancel, w: w, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.hold, c.err = lock(ctx, opts...)
	}()
	w.Cleanup(func() { <-c.done })
	return c
}

// Queue starts lock and returns once it stands in the queue of the lock [Name].
func (w *World) Queue(lock LockFunc, opts ...dlock.LockOption) *Call {
	w.Helper()
	length := func() int64 { return w.Do("LLEN", keys.For(Name).Queue).(int64) }
	before := length()
	c := w.Go(lock, opts...)
	w.Soon("the call is queued", func() bool { return length() != before })
	w.Settle()
	return c
}

// Waits asserts that the call has not returned.
func (c *Call) Waits() {
	c.w.Helper()
	c.w.Settle()
	select {
	case <-c.done:
		c.w.Fatalf("the call should be waiting, but returned with error %v", c.err)
	default:
	}
}

// Returns waits at most d for the call's result.
func (c *Call) Returns(d time.Duration) (*dlock.Hold, error) {
	c.w.Helper()
	select {
	case <-c.done:
	case <-time.After(d + c.w.patience()):
		c.w.Fatalf("the call has not returned after %v", d)
	}
	return c.hold, c.err
}

// Enters asserts that the call gets the lock within d.
func (c *Call) Enters(d time.Duration) *dlock.Hold {
	c.w.Helper()
	return c.w.Must(c.Returns(d))
}

// Fails asserts that the call fails within d, with an error that matches want.
func (c *Call) Fails(d time.Duration, want error) {
	c.w.Helper()
	_, err := c.Returns(d)
	require.ErrorIs(c.w, err, want)
}
