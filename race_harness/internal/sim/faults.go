package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Crash kills a worker. Its held commands never arrive.
func (w *World) Crash(id history.Worker) {
	w.record(history.Event{Kind: history.Crashed, Worker: id})
	if process, ok := w.workers[id].locker().(Process); ok {
		process.Kill()
	}
	w.cutOff(w.workers[id])
}

// cutOff takes a worker out of the race. Its goroutine still winds up, with
// no network, so that the lock's own goroutines end.
func (w *World) cutOff(worker *worker) {
	worker.cutOff = true
	worker.cancel()
	for c := range worker.conns.closeAll() {
		c.reset()
		c.queue, c.closed = nil, true
		w.retire(c)
	}
	w.held = slices.DeleteFunc(w.held, func(r *Request) bool { return r.Worker == worker.id })
}

// Hang records that a worker's work never goes on. The driver makes it so, by
// never serving its write.
func (w *World) Hang(id history.Worker) {
	w.record(history.Event{Kind: history.Hung, Worker: id})
}

// Stall holds all that is on its way to a worker, and tells the driver to hold
// all that comes from it. The worker's timers keep running, unless it is a
// Process.
func (w *World) Stall(id history.Worker) {
	if process, ok := w.workers[id].locker().(Process); ok {
		process.Freeze()
	}
	w.workers[id].heldBack = false
	w.record(history.Event{Kind: history.Stalled, Worker: id})
}

// Delay records that the driver holds this one command back, as a fault.
func (w *World) Delay(r *Request) { w.recordAbout(r, history.Delayed) }

// Slow records that the driver holds this one command back for less than a lease.
func (w *World) Slow(r *Request) { w.recordAbout(r, history.Slowed) }

// Resume ends a Stall, a Delay or a Slow.
func (w *World) Resume(id history.Worker) {
	if process, ok := w.workers[id].locker().(Process); ok && w.states[id].Stalled {
		process.Thaw()
	}
	w.record(history.Event{Kind: history.Resumed, Worker: id})
}

// Drop has Redis run a command, then loses the reply and the connection.
func (w *World) Drop(r *Request) {
	w.Serve(r)
	w.disconnect(r.conn)
	w.recordAbout(r, history.Dropped)
}

// Lose breaks a command's connection before the command has reached Redis.
func (w *World) Lose(r *Request) {
	w.disconnect(r.conn)
	w.recordAbout(r, history.Lost)
}

// disconnect loses all that is on its way over a connection, in both directions.
func (w *World) disconnect(c *conn) {
	w.cancelBlocked(c)
	w.outbox = slices.DeleteFunc(w.outbox, func(o output) bool { return o.conn == c })
	w.outbox = append(w.outbox, output{conn: c})
	w.held = slices.DeleteFunc(w.held, func(behind *Request) bool { return behind.conn == c })
	c.queue = nil
}

// Skew sets a worker's clock ahead by twice the lock's TTL, rounded up to whole
// seconds so that timestamps of every unit can be shifted alike.
func (w *World) Skew(id history.Worker) { w.setClock(id, history.Skewed, w.clockError()) }

// Lag sets a worker's clock back by as much.
func (w *World) Lag(id history.Worker) { w.setClock(id, history.Lagged, -w.clockError()) }

// SkewEnvNow sets Env.Now two leases ahead, and leaves a lock that calls
// time.Now alone. That is what a skew means in an s1 schedule.
func (w *World) SkewEnvNow(id history.Worker) {
	w.workers[id].clock.asked.Store(true)
	w.setClock(id, history.Skewed, 2*w.Lease)
}

func (w *World) clockError() time.Duration {
	return (2*w.TTL() + time.Second - 1).Truncate(time.Second)
}

func (w *World) setClock(id history.Worker, kind history.Kind, by time.Duration) {
	w.workers[id].clock.skew.Store(int64(by))
	w.record(history.Event{Kind: kind, Worker: id, Span: by})
}

// Granted reports whether a worker holds the lock by writes of its own that
// are still in Redis: whether Forget has anything to take.
func (w *World) Granted(id history.Worker) bool {
	s, _ := w.grant(w.workers[id])
	return s != nil && w.states[id].Phase == history.Holding
}

// Forget rolls back what a worker's Lock wrote, as the promotion of a replica
// that had not received it would. It strikes one server.
func (w *World) Forget(id history.Worker) {
	if s, before := w.grant(w.workers[id]); s != nil {
		for _, key := range before {
			delete(s.undo, lockWrite{w.workers[id], key.Name})
		}
		w.record(history.Event{Kind: history.Forgot, Worker: id, Server: s.id, Changes: w.put(s, before...)})
	}
}

// ForgetKey is Forget for the lock's key alone, in whatever call its worker is.
func (w *World) ForgetKey(id history.Worker) {
	w.record(history.Event{Kind: history.Forgot, Worker: id, Changes: w.put(w.servers[0], history.Key{Name: w.cfg.Prefix + lockKey})})
}

// grant returns the first server that a worker's Lock wrote to, and its keys
// as they were before.
func (w *World) grant(by *worker) (*server, []history.Key) {
	for _, s := range w.servers {
		var before []history.Key
		for t, key := range s.undo {
			if t.by == by {
				before = append(before, key)
			}
		}
		if before != nil {
			return s, before
		}
	}
	return nil, nil
}

// Unseen lists, in no order, what is in no event yet may matter later: messages
// that wait for a stalled worker, the order of blocked commands, who listens, and
// what Forget would put back.
func (w *World) Unseen() (facts []string) {
	for i, o := range w.outbox {
		if id := o.conn.worker.id; o.published {
			facts = append(facts, fmt.Sprint(i, id, w.names.reply(o.data, id)))
		}
	}
	for i, b := range w.blocked {
		facts = append(facts, fmt.Sprint(i, b.Worker, b.Command, b.until))
	}
	for c, commands := range w.subscribed {
		facts = append(facts, fmt.Sprint(c.worker.id, c.server.id, commands))
	}
	for _, s := range w.servers {
		for t, before := range s.undo {
			facts = append(facts, fmt.Sprint(s.id, t.by.id, w.names.key(before, t.by.id)))
		}
	}
	return facts
}
