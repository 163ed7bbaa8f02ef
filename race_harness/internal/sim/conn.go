package sim

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

var errReset = &net.OpError{Op: "read", Net: "gate", Err: errors.New("connection reset")}

// A conn is an in-memory connection from a worker to the gate. Unlike
// net.Pipe it buffers, so a subscriber that is not reading blocks nobody.
type conn struct {
	worker *worker
	server *server
	kind   history.Kind // of the events that its commands become

	mu       sync.Mutex
	written  []byte // the start of a command
	unread   []byte
	deadline time.Time
	ctx      context.Context // its end ends a Read
	err      error
	changed  chan struct{}
	timer    *time.Timer // for Read's deadline

	// The gate's side.
	session       store.Session
	queue         []*Request // the first is held, the rest are pipelined behind it
	closed        bool
	inTransaction bool
}

// Write hands each whole command to the gate. It never blocks.
func (c *conn) Write(b []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return 0, c.err
	}
	c.written = append(c.written, b...)
	for {
		args, rest, err := resp.CutCommand(c.written)
		if err != nil {
			return 0, err
		}
		if args == nil {
			return len(b), nil
		}
		c.written = append(c.written[:0], rest...)
		r := &Request{Worker: c.worker.id, Kind: c.kind, conn: c, args: args}
		r.Source, r.named = c.ctx.Value(sourceKey{}).(history.Source)
		if !r.named && !c.worker.world.cfg.SkipSources {
			r.Source = callerSource(c.worker.world.cfg.Lock.Focus)
		}
		c.worker.world.inbox.add(input{from: c.worker, conn: c, request: r})
	}
}

func (c *conn) Read(b []byte) (int, error) {
	for {
		c.mu.Lock()
		n := copy(b, c.unread)
		c.unread = append(c.unread[:0], c.unread[n:]...)
		deadline, ctx, err := c.deadline, c.ctx, c.err
		c.mu.Unlock()

		var timeout <-chan time.Time
		switch {
		case n > 0:
			return n, nil
		case err != nil:
			return 0, err
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case deadline.IsZero():
		case time.Now().Before(deadline):
			c.timer.Reset(time.Until(deadline))
			timeout = c.timer.C
		default:
			return 0, os.ErrDeadlineExceeded
		}
		select {
		case <-c.changed:
		case <-timeout:
		case <-ctx.Done():
		}
	}
}

// update changes what Read sees, and has it look again.
func (c *conn) update(change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *conn) receive(b []byte) { c.update(func() { c.unread = append(c.unread, b...) }) }

// readUntil has Read give up when ctx ends.
func (c *conn) readUntil(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ctx = ctx
}

func (c *conn) reset() { c.update(func() { c.err = errReset }) }

// Close does not recall the commands already written: they are on their way.
func (c *conn) Close() error {
	c.update(func() { c.err = net.ErrClosed })
	c.worker.world.inbox.add(input{from: c.worker, conn: c})
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	unchanged := c.deadline.Equal(t)
	c.mu.Unlock()
	if !unchanged {
		c.update(func() { c.deadline = t })
	}
	return nil
}

func (c *conn) SetDeadline(t time.Time) error  { return c.SetReadDeadline(t) }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
func (*conn) LocalAddr() net.Addr              { return &net.UnixAddr{Net: "gate", Name: "worker"} }
func (*conn) RemoteAddr() net.Addr             { return &net.UnixAddr{Net: "gate", Name: "redis"} }
