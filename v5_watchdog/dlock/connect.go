package dlock

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/redigo"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/redisurl"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/sentinel"
)

// New returns a Client that borrows connections from pool, which stays the
// caller's to close. It sends nothing yet.
//
// A pool of one is enough, even if the work under a lock uses it too, because the
// Client makes up to two connections beyond MaxActive with the pool's dial
// function. One listens while calls wait for a lock. The other carries requests
// while the pool's other users have all its connections, and stays until Close.
// If the pool has Wait set, a request gives it half of [WithTimeout] at most.
//
// A wrapper around the pool's connections must keep [redis.ConnWithTimeout] and
// [redis.ConnWithContext], or every call fails with [errors.ErrUnsupported].
// A pool's Dial and TestOnBorrow cannot be interrupted: give them timeouts, or
// use DialContext and TestOnBorrowContext.
func New(pool *redis.Pool, opts ...Option) (*Client, error) {
	backend, err := poolBackend(pool)
	if err != nil {
		return nil, err
	}
	return NewClient(backend, opts...)
}

func poolBackend(pool *redis.Pool) (driver.Backend, error) {
	if pool == nil || pool.Dial == nil && pool.DialContext == nil {
		return nil, errors.New("dlock: the pool is nil, or has neither Dial nor DialContext")
	}
	return redigo.New(pool, 0, func() error { return nil }), nil
}

// Open returns a Client with connections of its own to the Redis at url:
//
//	redis://[[user]:password@]host[:port][/db]
//	redis+sentinel://[[user]:password@]host[:port],host[:port]/master[/db]
//
// With rediss in place of redis it uses TLS; valkey and valkeys mean the same.
// A password may be pasted as it is, or percent-encoded; it must be encoded
// if it has a % before two hex digits.
// In a Sentinel URL the hosts are the sentinels, and the user and password are
// the master's: see [WithSentinelAuth]. For a cluster, see package goredis.
//
// Open does not wait for Redis, so a server that is down or a wrong password
// shows at the first Lock.
func Open(url string, opts ...Option) (*Client, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	target, err := redisurl.Parse(url)
	if err != nil {
		return nil, fmt.Errorf("dlock: bad URL: %w", err)
	}
	if target.Master == "" && cfg.connection.sentinelUser+cfg.connection.sentinelPassword != "" {
		return nil, errors.New("dlock: WithSentinelAuth: this is not a Sentinel URL")
	}
	return newClient(openBackend(target, &cfg), cfg), nil
}

func openBackend(target redisurl.Target, cfg *config) driver.Backend {
	conn := cfg.connection
	dialer := redigo.Dialer{
		User:     target.User,
		Password: target.Password,
		DB:       target.DB,
		TLS:      conn.tls,
		Timeout:  cmp.Or(conn.dialTimeout, cfg.timeout),
	}
	if target.TLS && dialer.TLS == nil {
		dialer.TLS = &tls.Config{}
	}
	pool := &redis.Pool{MaxActive: conn.poolSize, MaxIdle: conn.poolSize}
	pool.DialContext = func(ctx context.Context) (redis.Conn, error) { return dialer.Dial(ctx, target.Addrs[0]) }
	closeAll := pool.Close

	if target.Master != "" {
		sentinelDialer := dialer
		sentinelDialer.User, sentinelDialer.Password, sentinelDialer.DB = conn.sentinelUser, conn.sentinelPassword, 0
		follower := sentinel.Follow(sentinel.Config{
			Master:       target.Master,
			Sentinels:    target.Addrs,
			DialSentinel: sentinelDialer.Dial,
			DialMaster:   dialer.Dial,
			Timeout:      cfg.timeout,
			Warn:         cfg.reporter.warn,
		})
		pool.DialContext = follower.Dial
		closeAll = func() error {
			follower.Close()
			return pool.Close()
		}
	}

	var backend *redigo.Backend
	healthCheck := redigo.HealthCheck(conn.healthCheck, cfg.timeout/4)
	pool.TestOnBorrowContext = func(ctx context.Context, c redis.Conn, lastUsed time.Time) error {
		err := healthCheck(ctx, c, lastUsed)
		if err != nil {
			backend.Reconnected()
		}
		return err
	}
	backend = redigo.New(pool, conn.poolWait, closeAll)
	return backend
}
