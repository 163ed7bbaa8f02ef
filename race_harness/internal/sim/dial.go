package sim

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// conns are a worker's open connections.
type conns struct {
	mu       sync.Mutex
	open     map[*conn]bool
	closed   bool
	refusals int // dials since they were closed
}

const maxRefusals = 50

// dial opens a connection whose commands become events of a kind.
func (w *worker) dial(to *server, kind history.Kind) (*conn, error) {
	w.conns.mu.Lock()
	defer w.conns.mu.Unlock()
	if w.conns.closed {
		// A Lock that minds neither errors nor its context would retry for ever.
		// Its process is dead, so it ends here.
		w.conns.refusals++
		if w.conns.refusals > maxRefusals && w.isIn("Lock") {
			runtime.Goexit()
		}
		return nil, errReset
	}
	if w.conns.open == nil {
		w.conns.open = map[*conn]bool{}
	}
	c := &conn{worker: w, server: to, kind: kind, ctx: context.Background(), changed: make(chan struct{}, 1), timer: time.NewTimer(Never)}
	w.conns.open[c] = true
	return c, nil
}

// closeAll refuses new connections and hands over the open ones.
func (cs *conns) closeAll() (open map[*conn]bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	open, cs.open, cs.closed = cs.open, nil, true
	return open
}

func (cs *conns) remove(c *conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.open, c)
}

func (w *worker) pool(to *server, kind history.Kind) *redis.Pool {
	return &redis.Pool{MaxIdle: 4, Dial: func() (redis.Conn, error) {
		c, err := w.dial(to, kind)
		if err != nil {
			return nil, err
		}
		return client{redis.NewConn(c, 0, 0).(redigoConn), c}, nil
	}}
}

type redigoConn interface {
	redis.ConnWithContext
	DoWithTimeout(timeout time.Duration, command string, args ...any) (any, error)
	ReceiveWithTimeout(timeout time.Duration) (any, error)
}

// A client is a redigo connection whose DoContext stays on the caller's
// goroutine. redigo's starts a new one, whose stack does not show the line that
// sent the command.
type client struct {
	redigoConn
	conn *conn
}

func (c client) DoContext(ctx context.Context, command string, args ...any) (any, error) {
	if err := ctx.Err(); err != nil {
		c.Close()
		return nil, err
	}
	c.conn.readUntil(ctx)
	defer c.conn.readUntil(context.Background())
	return c.Do(command, args...)
}
