// Package redigo is dlock's [driver.Backend] on a pool of redigo connections.
package redigo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

// A Backend runs scripts on connections borrowed from a pool.
type Backend struct {
	pool    *redis.Pool
	maxWait time.Duration
	close   func() error

	// turns has a token for each call in progress. It makes calls queue for a
	// full pool whether or not the pool would, and is nil if the pool has no limit.
	turns chan struct{}

	// spare has the one connection that calls share while the pool's other users
	// have all of its own. It is dialled when first needed.
	spare *redis.Pool

	// vetted is set once a connection has proved to have the methods that Run needs.
	vetted atomic.Bool

	// suspect is set when a connection has failed. The idle ones have probably
	// met the same fate, and trying each in turn would cost a request apiece.
	suspect atomic.Bool

	eviction   *driver.EvictionCheck
	reconnects atomic.Int64 // signs that the pool may lead to another server now
	hadScript  atomic.Bool  // the server has run a call that takes a lock, since the last of those
}

// New returns a Backend on pool. If maxWait is positive, a call waits no longer
// for its turn at a full pool. The Backend's Close calls onClose.
func New(pool *redis.Pool, maxWait time.Duration, onClose func() error) *Backend {
	b := &Backend{pool: pool, maxWait: maxWait, close: onClose, spare: spareFor(pool), eviction: driver.NewEvictionCheck()}
	if pool.MaxActive > 0 {
		b.turns = make(chan struct{}, pool.MaxActive)
	}
	return b
}

// Cluster reports false: redigo talks to one server.
func (b *Backend) Cluster() bool { return false }

// Close implements [driver.Backend].
func (b *Backend) Close() error { return errors.Join(b.spare.Close(), b.close()) }

// Run implements [driver.Backend].
func (b *Backend) Run(ctx context.Context, call driver.Call) (driver.Reply, error) {
	deadline := time.Now().Add(call.Timeout)
	reply, err := b.runOnOne(ctx, call, deadline, call.Timeout/4)
	// The first failure drops all idle connections, but other calls may be doing the same.
	for range 3 {
		if errors.Is(err, errClosedWhileIdle) && ctx.Err() == nil && time.Now().Before(deadline) {
			reply, err = b.runOnOne(ctx, call, deadline, time.Until(deadline))
		}
	}
	return reply, err
}

var errClosedWhileIdle = errors.New("no answer to PING")

// runOnOne runs call on one connection. If call cannot be repeated, the connection
// must first answer PING within pingTimeout: the server's idle timeout may be short.
func (b *Backend) runOnOne(ctx context.Context, call driver.Call, deadline time.Time, pingTimeout time.Duration) (driver.Reply, error) {
	conn, err := b.borrow(ctx, deadline)
	if err != nil {
		return driver.Reply{}, translate(err)
	}
	defer b.giveBack(conn)
	if err := b.vet(conn); err != nil {
		return driver.Reply{}, err
	}
	if ctx.Done() != nil {
		defer severWhenDone(ctx, conn)()
	}

	if call.Once {
		_, _ = redis.DoWithTimeout(conn, max(pingTimeout, 1), "PING") // even an error reply is a sign of life
		if err := conn.Err(); err != nil {
			b.lostConnection()
			return driver.Reply{}, fmt.Errorf("%w: %w", errClosedWhileIdle, err)
		}
	}

	reply, err := b.run(ctx, conn, call, deadline)
	if err != nil && ctx.Err() == nil && (conn.Err() != nil || strings.Contains(err.Error(), "READONLY")) {
		// After READONLY the address may lead to the new master, but this connection never will.
		sever(conn)
		b.lostConnection()
	}
	return reply, translate(err)
}

func (b *Backend) lostConnection() {
	b.suspect.Store(true)
	b.Reconnected()
}

// Reconnected tells b that its pool has replaced a broken connection by itself.
func (b *Backend) Reconnected() {
	b.hadScript.Store(false)
	b.reconnects.Add(1)
}

// vet refuses a wrapper that hides the methods by which a call is timed and
// interrupted. A pooled connection always has them, but only passes them on, so
// they are tried on the empty command, which sends nothing.
func (b *Backend) vet(conn redis.Conn) error {
	if b.vetted.Load() {
		return nil
	}
	_, noTimeout := redis.DoWithTimeout(conn, 0, "")
	_, noContext := redis.DoContext(conn, context.Background(), "")
	if err := cmp.Or(noTimeout, noContext); err != nil {
		if conn.Err() != nil {
			return err
		}
		return fmt.Errorf("%w: the pool's connections must implement redis.ConnWithTimeout and redis.ConnWithContext", errors.ErrUnsupported)
	}
	b.vetted.Store(true)
	return nil
}

func (b *Backend) run(ctx context.Context, conn redis.Conn, call driver.Call, deadline time.Time) (reply driver.Reply, err error) {
	do := func(command string, args ...any) (any, error) {
		// To redigo, a timeout of zero means none.
		return redis.DoWithTimeout(conn, max(time.Until(deadline), 1), command, args...)
	}

	checkEviction := func() error {
		if !call.RefuseEviction {
			return nil
		}
		return b.eviction.Run(ctx, deadline, b.reconnects.Load(), func() (string, error) {
			text, err := redis.String(do("INFO", "memory"))
			return text, translate(err)
		})
	}

	args := make([]any, 0, 2+len(call.Keys)+len(call.Args))
	args = append(args, call.Script.SHA1, len(call.Keys))
	for _, key := range call.Keys {
		args = append(args, key)
	}
	for _, arg := range call.Args {
		args = append(args, arg)
	}
	result, err := do("EVALSHA", args...)
	if err != nil && strings.HasPrefix(err.Error(), "NOSCRIPT") {
		if call.RefuseEviction && b.hadScript.Swap(false) {
			b.Reconnected() // a pool may hide that, but a server that has lost the script is new
		}
		if err := checkEviction(); err != nil {
			return driver.Reply{}, err
		}
		args[0] = call.Script.Source
		result, err = do("EVAL", args...)
	}
	if err == nil {
		// Afterwards, so that the check never keeps a request that is sent again from the server.
		err = checkEviction()
	}
	if err != nil {
		return driver.Reply{}, err
	}
	if call.RefuseEviction {
		b.hadScript.Store(true)
	}

	if reply.Values, err = values(result); err == nil && call.Replicas > 0 {
		reply.Replicas, err = redis.Int(do("WAIT", call.Replicas, call.ReplicaTimeout.Milliseconds()))
	}
	return reply, err
}

// values returns a script's result as [driver.Reply] has it.
func values(result any) ([]string, error) {
	list, isList := result.([]any)
	if !isList {
		list = []any{result}
	}
	for i, value := range list {
		if n, ok := value.(int64); ok {
			list[i] = strconv.FormatInt(n, 10)
		}
	}
	return redis.Strings(list, nil)
}

// translate makes an error reply a [driver.Error].
func translate(err error) error {
	if err == nil {
		return nil
	}
	var reply redis.Error
	if !errors.As(err, &reply) {
		return err
	}
	before, after, _ := strings.Cut(err.Error(), string(reply))
	return fmt.Errorf("%s%w%s", before, driver.Error(reply), after)
}

// expired is a context whose deadline has passed, by any clock.
var expired = func() context.Context {
	ctx, cancel := context.WithDeadline(context.Background(), time.Time{})
	cancel()
	return ctx
}()

// sever breaks a pooled connection, so that a call in progress on it fails and
// the pool discards it. Close would only hand it back, but ReceiveContext closes
// the socket, without reading from it, when its context is past its deadline.
func sever(conn redis.Conn) { _, _ = redis.ReceiveContext(conn, expired) }

// severWhenDone severs conn if ctx ends before stop is called. It does the work
// of redigo's DoContext without a goroutine for each command.
func severWhenDone(ctx context.Context, conn redis.Conn) (stop func()) {
	severed := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		sever(conn)
		close(severed)
	})
	return func() {
		if !cancel() {
			<-severed
		}
	}
}
