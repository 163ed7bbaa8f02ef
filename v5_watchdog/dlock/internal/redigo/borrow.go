package redigo

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
)

// borrow returns a connection for giveBack, or fails by deadline.
func (b *Backend) borrow(ctx context.Context, deadline time.Time) (redis.Conn, error) {
	bounded := &lazyDeadline{parent: ctx, deadline: deadline}
	defer bounded.stop()
	if err := b.takeTurn(bounded); err != nil {
		return nil, err
	}
	conn, err := b.get(bounded, deadline)
	if err != nil {
		b.endTurn()
	}
	return conn, err
}

// A lazyDeadline is [context.WithDeadline], made at its first use. Most calls find
// an idle connection without using it, and so save a timer.
type lazyDeadline struct {
	parent   context.Context
	deadline time.Time
	once     sync.Once
	made     context.Context
	cancel   context.CancelFunc
}

func (c *lazyDeadline) get() context.Context {
	c.once.Do(func() { c.made, c.cancel = context.WithDeadline(c.parent, c.deadline) })
	return c.made
}

func (c *lazyDeadline) stop() {
	c.once.Do(func() { c.made, c.cancel = expired, func() {} })
	c.cancel()
}

func (c *lazyDeadline) Deadline() (time.Time, bool) { return c.get().Deadline() }
func (c *lazyDeadline) Done() <-chan struct{}       { return c.get().Done() }
func (c *lazyDeadline) Err() error                  { return c.get().Err() }
func (c *lazyDeadline) Value(key any) any           { return c.get().Value(key) }

func (b *Backend) giveBack(conn redis.Conn) {
	conn.Close()
	b.endTurn()
}

func (b *Backend) takeTurn(ctx context.Context) error {
	if b.turns == nil {
		return nil
	}
	select {
	case b.turns <- struct{}{}:
		return nil
	default:
	}

	if b.maxWait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, b.maxWait)
		defer cancel()
	}
	select {
	case b.turns <- struct{}{}:
		if ctx.Err() == nil {
			return nil
		}
		b.endTurn()
	case <-ctx.Done():
	}
	return fmt.Errorf("%w: all %d connections stayed in use", redis.ErrPoolExhausted, cap(b.turns))
}

func (b *Backend) endTurn() {
	if b.turns != nil {
		<-b.turns
	}
}

// get takes a connection from the pool, or the spare if the pool's other users
// have them all. They may be working under a lock that this call is to renew.
func (b *Backend) get(ctx context.Context, deadline time.Time) (redis.Conn, error) {
	brief := ctx
	if b.waits() {
		// Its last connection may go between the look and the request.
		var cancel context.CancelFunc
		brief, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	if b.suspect.Swap(false) {
		dropIdle(brief, b.pool)
		dropIdle(brief, b.spare)
	}
	if !b.waits() || !full(b.pool) {
		conn, err := b.pool.GetContext(brief)
		gaveUp := err != nil && brief.Err() != nil && ctx.Err() == nil
		if !gaveUp && !errors.Is(err, redis.ErrPoolExhausted) {
			return conn, err
		}
	}
	return b.spare.GetContext(ctx)
}

// waits reports whether the pool blocks when it is full, instead of saying so.
func (b *Backend) waits() bool { return b.pool.Wait && b.pool.MaxActive > 0 }

func full(pool *redis.Pool) bool {
	stats := pool.Stats()
	return stats.ActiveCount-stats.IdleCount >= pool.MaxActive
}

// spareFor returns a pool of one connection, made and checked as those of pool are.
func spareFor(pool *redis.Pool) *redis.Pool {
	return &redis.Pool{
		Dial:                pool.Dial,
		DialContext:         pool.DialContext,
		TestOnBorrow:        pool.TestOnBorrow,
		TestOnBorrowContext: pool.TestOnBorrowContext,
		IdleTimeout:         pool.IdleTimeout,
		MaxConnLifetime:     pool.MaxConnLifetime,
		MaxActive:           1,
		MaxIdle:             1,
		Wait:                true,
	}
}

func dropIdle(ctx context.Context, pool *redis.Pool) {
	for range pool.IdleCount() {
		conn, err := pool.GetContext(ctx)
		if err != nil {
			return
		}
		sever(conn)
		conn.Close()
	}
}
