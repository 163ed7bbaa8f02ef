// Package judge hands an exercise's answer to its judge, which is in the harness.
// It turns what package kit offers into what the harness races.
package judge

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/docs/exercises/internal/kit"
	harness "github.com/lockrace/lockrace/race_harness/exercisetest"
	v5 "github.com/lockrace/lockrace/v5_watchdog"
)

// The judges. The reviews of a lock share one, and so do those of a call site.
const (
	Atomic, Owner, Release, Watchdog, AsGoodAsV4 lockJudge     = "1", "2", "3", "4", "a" //nolint:revive // one comment serves all
	Fence                                        storeJudge    = "5"
	CallSite                                     callSiteJudge = "d"
)

type lockJudge string

func (j lockJudge) Judge(t *testing.T, newLock func(kit.Client) kit.Lock) {
	harness.Judge(t, string(j), harness.Lock{New: func(env harness.Env) harness.Locker {
		c := kit.Client{Key: env.Key, Lease: env.Lease, Conn: func() kit.Conn { return conn{env.Pool.Get()} }}
		c.Do = func(ctx context.Context, command string, args ...any) (any, error) {
			if strings.EqualFold(command, "WATCH") || strings.EqualFold(command, "MULTI") {
				return nil, fmt.Errorf("%s holds for one connection, and Do may use another for each command; "+
					"keep one: conn := m.Conn(), then conn.Do, and conn.Close at the end", command)
			}
			borrowed := c.Conn()
			defer borrowed.Close()
			return borrowed.Do(ctx, command, args...)
		}
		return poller{newLock(c), env.Lease}
	}})
}

type conn struct{ redis.Conn }

func (c conn) Do(ctx context.Context, command string, args ...any) (any, error) {
	return redis.DoContext(c.Conn, ctx, command, args...)
}

// A poller waits for a lock as the lessons do.
type poller struct {
	lock  kit.Lock
	lease time.Duration
}

func (p poller) Lock(ctx context.Context) error {
	for ; ctx.Err() == nil; time.Sleep(p.lease / 10) {
		try, cancel := context.WithCancel(context.Background()) // never cut short, so that the judge sees a try that waits
		ok, err := p.lock.TryLock(try)
		if cancel(); ok || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (p poller) Unlock(ctx context.Context) error { return p.lock.Unlock(ctx) }

// A Store is the two Lua scripts that guard the counter.
type Store struct{ Read, Write string }

type storeJudge string

func (j storeJudge) Judge(t *testing.T, s Store) {
	var answer harness.Lock
	answer.Workload.ReadScript, answer.Workload.WriteScript = s.Read, s.Write
	harness.Judge(t, string(j), answer)
}

type callSiteJudge string

func (j callSiteJudge) Judge(t *testing.T, sell func(context.Context, kit.Shop, kit.Order) error) {
	fmt.Fprintln(t.Output(), "A and B buy tea, and C coffee. GET test is tx.Read, and SET test is tx.Commit.")
	orders := map[string]kit.Order{"A": {Customer: "ann", Product: "tea"}, "B": {Customer: "bob", Product: "tea"}, "C": {Customer: "ann", Product: "coffee"}}
	harness.Judge(t, string(j), harness.Lock{New: func(env harness.Env) harness.Locker {
		return customer{handle: func(ctx context.Context, job harness.Job) error {
			mutex := func(name string) kit.Mutex { return recorded{job, v5.New(env.Pool, name, env.Lease)} }
			return sell(ctx, kit.Shop{Mutex: mutex, Begin: func(string) kit.Tx { return begin(job) }}, orders[env.Worker])
		}}
	}})
}

// A customer is a worker whose sales are the counter.
type customer struct {
	harness.Locker // none: with a Handle method, it is not called
	handle         func(context.Context, harness.Job) error
}

func (c customer) Handle(ctx context.Context, job harness.Job) error { return c.handle(ctx, job) }

// recorded is a lock whose calls show in the story.
type recorded struct {
	job   harness.Job
	mutex kit.Mutex
}

func (r recorded) Lock(ctx context.Context) error   { return r.job.Lock(ctx, r.mutex.Lock) }
func (r recorded) Unlock(ctx context.Context) error { return r.job.Unlock(ctx, r.mutex.Unlock) }

// begin returns a transaction whose commit is the work that takes time.
func begin(job harness.Job) kit.Tx {
	count, pending := int64(0), false
	return kit.Tx{Read: job.Read, Write: func(n int64) { count, pending = n, true }, Commit: func(ctx context.Context) error {
		if !pending {
			return nil
		}
		pending = false
		job.Work(ctx)
		return job.Write(ctx, count)
	}}
}
