package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredigo "github.com/go-redsync/redsync/v4/redis/redigo"
	"github.com/gomodule/redigo/redis"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

const (
	lease = 30 * time.Second
	retry = 10 * time.Millisecond
)

// A locker is one worker's client. lock waits until it has the lock.
type locker struct {
	lock  func(context.Context) (unlock func() error, err error)
	close func()
}

// A contestant is a lock that can run a workload.
type contestant struct {
	name    string
	measure func(addr string, load workload) (sample, error)
}

const ours = "dlock"

var goContestants = []contestant{
	{ours, inGo(joinDlock)},
	{"redsync", inGo(joinRedsync)},
	{"redislock", inGo(joinRedislock)},
	{"bare SET NX", inGo(joinBare)},
	{"rueidislock", inGo(joinRueidis)},
}

// An arena is one lock on one server, and a count of the commands sent for it.
type arena struct {
	addr, name string
	delay      time.Duration // of each request, as if over a network
	commands   atomic.Int64
}

func (a *arena) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	return link{conn, &a.commands, a.delay}, err
}

func (a *arena) pool() *redis.Pool {
	return &redis.Pool{MaxIdle: 16, DialContext: func(ctx context.Context) (redis.Conn, error) {
		return redis.DialContext(ctx, "tcp", a.addr, redis.DialContextFunc(a.dial))
	}}
}

// A link delays requests, and counts their commands, each of which is a RESP array.
type link struct {
	net.Conn
	commands *atomic.Int64
	delay    time.Duration
}

func (c link) Write(p []byte) (int, error) {
	time.Sleep(c.delay)
	n := bytes.Count(p, []byte("\r\n*"))
	if bytes.HasPrefix(p, []byte("*")) {
		n++
	}
	c.commands.Add(int64(n))
	return c.Conn.Write(p)
}

func joinDlock(a *arena) (locker, error) {
	pool := a.pool()
	client, err := dlock.New(pool, dlock.WithWatchdog(lease))
	if err != nil {
		return locker{}, err
	}
	mutex := client.Mutex(a.name)
	return locker{
		lock: func(ctx context.Context) (func() error, error) {
			hold, err := mutex.Lock(ctx)
			return func() error { return hold.Unlock(ctx) }, err
		},
		close: func() { client.Close(); pool.Close() },
	}, nil
}

func joinRedsync(a *arena) (locker, error) {
	pool := a.pool()
	mutex := redsync.New(redsyncredigo.NewPool(pool)).NewMutex(a.name, redsync.WithRetryDelay(retry))
	return locker{
		lock: func(ctx context.Context) (func() error, error) {
			for mutex.LockContext(ctx) != nil { // it gives up after 32 tries
				if ctx.Err() != nil {
					return nil, ctx.Err()
				}
			}
			return func() error { _, err := mutex.UnlockContext(ctx); return err }, nil
		},
		close: func() { pool.Close() },
	}, nil
}

func joinRedislock(a *arena) (locker, error) {
	client := goredis.NewClient(&goredis.Options{Addr: a.addr, Dialer: a.dial})
	locks, opts := redislock.New(client), &redislock.Options{RetryStrategy: redislock.LinearBackoff(retry)}
	return locker{
		lock: func(ctx context.Context) (func() error, error) {
			lock, err := locks.Obtain(ctx, a.name, lease, opts)
			return func() error { return lock.Release(ctx) }, err
		},
		close: func() { client.Close() },
	}, nil
}

func joinRueidis(a *arena) (locker, error) {
	locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: rueidis.ClientOption{
			InitAddress: []string{a.addr},
			DialCtxFn: func(ctx context.Context, addr string, _ *net.Dialer, _ *tls.Config) (net.Conn, error) {
				return a.dial(ctx, "tcp", addr)
			},
		},
	})
	if err != nil {
		return locker{}, err
	}
	return locker{
		lock: func(ctx context.Context) (func() error, error) {
			_, release, err := locks.WithContext(ctx, a.name)
			return func() error { release(); return nil }, err
		},
		close: locks.Close,
	}, nil
}

var bareRelease = redis.NewScript(1, `if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end`)

func joinBare(a *arena) (locker, error) {
	conn, err := redis.Dial("tcp", a.addr, redis.DialContextFunc(a.dial))
	if err != nil {
		return locker{}, err
	}
	return locker{
		lock: func(ctx context.Context) (func() error, error) {
			for token := rand.Text(); ctx.Err() == nil; time.Sleep(retry) {
				if reply, err := conn.Do("SET", a.name, token, "NX", "PX", lease.Milliseconds()); reply != nil || err != nil {
					return func() error { _, err := bareRelease.Do(conn, a.name, token); return err }, err
				}
			}
			return nil, ctx.Err()
		},
		close: func() { conn.Close() },
	}, nil
}
