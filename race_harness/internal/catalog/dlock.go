package catalog

import (
	"context"
	"io"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

// A dlocker is one worker's dlock.Client or Quorum, as one process of a service has.
type dlocker struct {
	io.Closer
	lock    func(context.Context, ...dlock.LockOption) (*dlock.Hold, error)
	options []dlock.LockOption
	hold    *dlock.Hold
}

// Dlock returns a worker's dlock.Mutex, locked with the given options.
func Dlock(e sim.Env, options ...dlock.LockOption) sim.Locker {
	client := must(dlock.New(e.Pool, dlock.WithWatchdog(e.Lease))) // dlock takes any lease that a race does
	return &dlocker{Closer: client, lock: client.Mutex(e.Key).Lock, options: options}
}

func newFencedDlock(e sim.Env) sim.Locker { return fenced{Dlock(e, dlock.WithFence()).(*dlocker)} }

func newRedlock(e sim.Env) sim.Locker {
	quorum := must(dlock.NewQuorum(e.Pools, dlock.WithWatchdog(e.Lease)))
	return &dlocker{Closer: quorum, lock: quorum.Mutex(e.Key).Lock}
}

func (d *dlocker) Lock(ctx context.Context) (err error) {
	d.hold, err = d.lock(ctx, d.options...)
	return err
}

func (d *dlocker) Unlock(ctx context.Context) error { return d.hold.Unlock(ctx) }

type fenced struct{ *dlocker }

func (f fenced) Fence() int64 { return f.hold.Fence() }
