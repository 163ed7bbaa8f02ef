package dlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/retry"
)

// A call sends a request up to quickTries times, in about a quarter of a second,
// before it reports an outage.
const (
	quickTries = 10
	quickPause = 100 * time.Millisecond
)

// A Client makes locks on one Redis. It is safe for concurrent use, and a
// process needs only one.
type Client struct {
	*base
	backend    driver.Backend
	dispatcher *dispatcher
	watchdog   *watchdog
}

// NewClient returns a Client that reaches Redis through backend, and closes
// backend when it is closed itself. It sends nothing yet.
func NewClient(backend driver.Backend, opts ...Option) (*Client, error) {
	if backend == nil {
		return nil, errors.New("dlock: the backend is nil")
	}
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	if err := cfg.connection.refuse(); err != nil {
		return nil, err
	}
	return newClient(backend, cfg), nil
}

func newClient(backend driver.Backend, cfg config) *Client {
	c := &Client{backend: backend}
	c.base = newBase(cfg, func() error {
		c.watchdog.stop()
		c.waitForCalls()
		c.dispatcher.subscriber.Wait()
		return backend.Close()
	})
	c.dispatcher = newDispatcher(c)
	c.watchdog = &watchdog{client: c, due: map[*acquisition]time.Time{}}
	return c
}

// Close makes waiting calls return [ErrClosed], ends the context of every hold,
// and waits for the Client's goroutines. Releases that are on their way get half
// a second to finish, and so do the hook and the logger. Locks that are still held
// are left to expire, because the work under them may not have stopped yet: unlock
// first.
func (c *Client) Close() error { return c.close() }

// do sends call up to tries times. That gets over a moment's trouble, such as one
// lost reply, but not over an outage: it also stops after two timeouts. It tells
// whether an earlier try may yet arrive. The caller has entered.
func (c *Client) do(ctx context.Context, call driver.Call, tries int) (_ driver.Reply, resent bool, _ error) {
	timeout := cmp.Or(call.Timeout, c.cfg.timeout)
	call.Timeout = timeout + call.ReplicaTimeout
	stopAt := time.Now().Add(timeout * 3 / 2)
	for n := 0; ; n++ {
		if ctx.Err() != nil {
			return driver.Reply{}, n > 0, contextError(ctx)
		}
		reply, err := c.backend.Run(ctx, call)
		if err == nil {
			return reply, n > 0, nil
		}
		err = classify(ctx, err)
		if !errors.Is(err, ErrUnavailable) || call.Once || n+1 == tries || time.Now().After(stopAt) {
			return driver.Reply{}, n > 0, err
		}
		sleep(ctx, retry.Pause(n, quickPause), c.ctx.Done())
		if c.ctx.Err() != nil {
			return driver.Reply{}, true, ErrClosed
		}
	}
}

// request enters and sends call, which is about name.
func (c *Client) request(ctx context.Context, name string, call driver.Call) (reply driver.Reply, err error) {
	if err := checkName(name); err != nil {
		return driver.Reply{}, err
	}
	err = c.within(ctx, c.requests, func(ctx context.Context) (err error) {
		reply, _, err = c.do(ctx, call, quickTries)
		return err
	})
	return reply, c.named(name, err)
}

// replicated makes call wait for the replicas that WithReplicas asks for.
func (cfg *config) replicated(call driver.Call) driver.Call {
	if cfg.replicas > 0 {
		call.Replicas, call.ReplicaTimeout = cfg.replicas, cfg.replicaTimeout
	}
	return call
}

// checkReplicas returns an error if too few replicas acknowledged call.
func checkReplicas(call driver.Call, reply driver.Reply) error {
	if reply.Replicas >= call.Replicas {
		return nil
	}
	return fmt.Errorf("%w: %d of %d within %v", ErrNotReplicated, reply.Replicas, call.Replicas, call.ReplicaTimeout)
}
