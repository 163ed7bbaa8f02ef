// Package judge hands an exercise's answer to its judge, which is in the harness.
// It turns what package kit offers into what the harness races.
package judge

import (
	"context"
	"errors"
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
	Atomic, Owner, Release, Watchdog, AsGoodAsV4 lockJudge = "1", "2", "3", "4", "a"

	Fence    storeJudge    = "5"
	CallSite callSiteJudge = "d"
)

type (
	lockJudge     string
	storeJudge    string
	callSiteJudge string
)

// A Store is the two Lua scripts that guard the counter.
type Store struct{ Read, Write string }

func (j lockJudge) Judge(t *testing.T, newLock func(kit.Client) kit.Lock) {
	harness.Judge(t, string(j), harness.Lock{New: func(env harness.Env) harness.Locker {
		c := client{env.Pool}
		return poller{newLock(kit.Client{Key: env.Key, Lease: env.Lease, Do: c.Do, Conn: c.conn}), env.Lease}
	}})
}

func (j storeJudge) Judge(t *testing.T, s Store) {
	var answer harness.Lock
	answer.Workload.ReadScript, answer.Workload.WriteScript = s.Read, s.Write
	harness.Judge(t, string(j), answer)
}

func (j callSiteJudge) Judge(t *testing.T, sell func(context.Context, kit.Shop, kit.Order) error) {
	fmt.Fprintln(t.Output(), "A and B buy tea, and C coffee. GET test is tx.Read, and SET test is tx.Commit.")
	harness.Judge(t, string(j), harness.Lock{New: func(env harness.Env) harness.Locker {
		return customer{env: env, sell: sell}
	}})
}

// A client stands behind a kit.Client. Stories skip functions named Do, and so
// show the learner's own line.
type client struct{ pool *redis.Pool }

func (c client) conn() kit.Conn { return conn{c.pool.Get()} }

func (c client) Do(ctx context.Context, command string, args ...any) (any, error) {
	if strings.EqualFold(command, "WATCH") || strings.EqualFold(command, "MULTI") {
		return nil, fmt.Errorf("%s holds for one connection, and Do may use another for each command; "+
			"keep one: conn := m.Conn(), then conn.Do, and conn.Close at the end", command)
	}
	borrowed := c.conn()
	defer borrowed.Close()
	return borrowed.Do(ctx, command, args...)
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
		// A try is never cut short, so that the judge sees one that waits.
		try, cancel := context.WithCancel(context.Background())
		ok, err := p.lock.TryLock(try)
		cancel()
		if ok || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (p poller) Unlock(ctx context.Context) error {
	err := p.lock.Unlock(ctx)
	if errors.Is(err, kit.ErrNotHeld) {
		return harness.ErrNotHeld
	}
	return err
}

var orders = map[string]kit.Order{
	"A": {Customer: "ann", Product: "tea"}, "B": {Customer: "bob", Product: "tea"}, "C": {Customer: "ann", Product: "coffee"},
}

// A customer is a worker whose sales are the counter.
type customer struct {
	harness.Locker // none: with a Handle method, it is not called
	env            harness.Env
	sell           func(context.Context, kit.Shop, kit.Order) error
}

func (c customer) Handle(ctx context.Context, job harness.Job) error {
	return c.sell(ctx, kit.Shop{
		Mutex: func(name string) kit.Mutex { return recorded{job, v5.New(c.env.Pool, name, c.env.Lease)} },
		Begin: func(string) kit.Tx {
			tx := &transaction{job: job}
			return kit.Tx{Read: job.Read, Write: func(count int64) { tx.pending = &count }, Commit: tx.do}
		},
	}, orders[c.env.Worker])
}

// recorded is a lock whose calls show in the story.
type recorded struct {
	job   harness.Job
	mutex kit.Mutex
}

func (r recorded) Lock(ctx context.Context) error   { return r.job.Lock(ctx, r.mutex.Lock) }
func (r recorded) Unlock(ctx context.Context) error { return r.job.Unlock(ctx, r.mutex.Unlock) }

type transaction struct {
	job     harness.Job
	pending *int64
}

// do commits, which is the work that takes time. By this name, a story shows the
// line that called it.
func (tx *transaction) do(ctx context.Context) error {
	if tx.pending == nil {
		return nil
	}
	count := *tx.pending
	tx.pending = nil
	tx.job.Work(ctx)
	return tx.job.Write(ctx, count)
}
