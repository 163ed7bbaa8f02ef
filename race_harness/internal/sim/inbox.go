package sim

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// An input is news for the gate from a worker's side. It is one of: an event of
// a call, a request, a published message, a closed conn, or a bare error.
type input struct {
	from    *worker
	event   history.Kind
	source  history.Source
	err     error
	conn    *conn
	request *Request
	message []byte
}

// The inbox is the only state that workers and the gate share.
type inbox struct {
	mu     sync.Mutex
	inputs []input
	ready  chan struct{} // holds a value while there are inputs
}

func (in *inbox) add(next input) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.inputs = append(in.inputs, next)
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

// drain appends the inputs to buffer, and removes them.
func (in *inbox) drain(buffer []input) []input {
	in.mu.Lock()
	defer in.mu.Unlock()
	select {
	case <-in.ready:
	default:
	}
	buffer = append(buffer, in.inputs...)
	in.inputs = in.inputs[:0]
	return buffer
}

// An output is something on its way back to a worker.
type output struct {
	conn      *conn
	data      []byte // nil resets the connection
	published bool
}

// Settle lets the workers run until each waits for the gate or for a timer.
// Replies go out one at a time, so that no two goroutines race on receiving.
func (w *World) Settle() {
	for r := w.SettleToHandshake(); r != nil; r = w.SettleToHandshake() {
		w.Serve(r)
	}
}

// SettleToHandshake is Settle, but stops at a handshake inside Lock or Unlock and
// returns it, so that the driver can Serve it or Lose it. Losing a script cache
// miss comes to the same as losing the script, so it does not stop there.
func (w *World) SettleToHandshake() *Request {
	for first := true; w.err == nil; first = false {
		output := slices.IndexFunc(w.outbox, func(o output) bool { return !w.states[o.conn.worker.id].Stalled })
		handshake := slices.IndexFunc(w.held, func(r *Request) bool { return r.handshake && !w.states[r.Worker].Stalled })
		switch {
		case output >= 0:
			w.deliver(output)
		case first:
		case handshake >= 0:
			r := w.held[handshake]
			if r.answer == nil && (r.Phase == history.Locking || r.Phase == history.Unlocking) {
				return r
			}
			w.Serve(r)
			continue
		default:
			w.extendPatience()
			return nil
		}
		w.yield(w.quiesce)
		w.collect()
	}
	return nil
}

// collect reads the inbox. Goroutines add to it in any order, so the order of
// arrival between workers must leave no trace.
func (w *World) collect() {
	for _, s := range w.servers {
		if s.due(w.Now()) {
			w.expire(s)
		}
	}
	w.timeOutBlocked()
	var buffer [8]input
	inputs := w.inbox.drain(buffer[:0])
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(a.from.id, b.from.id) })

	var heads []*Request
	for _, in := range inputs {
		switch {
		case in.event == 0 && in.err != nil:
			w.Fail(in.err)
		case in.from.cutOff:
		case in.event != 0:
			w.recordCall(in)
		case in.request != nil:
			in.request.Sent = w.Now()
			w.shiftCommand(in.from, in.request.args)
			in.conn.queue = append(in.conn.queue, in.request)
			if len(in.conn.queue) == 1 {
				heads = append(heads, in.request)
			}
		case in.message != nil:
			w.outbox = append(w.outbox, output{conn: in.conn, data: in.message, published: true})
		default:
			in.conn.closed = true
			w.retire(in.conn)
		}
	}
	slices.SortFunc(heads, func(a, b *Request) int {
		if order := cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Server(), b.Server())); order != 0 {
			return order
		}
		return slices.Compare(w.names.sortKey(a.args), w.names.sortKey(b.args))
	})
	for _, r := range heads {
		w.hold(r)
	}
}

// recordCall records a step of a worker's loop.
func (w *World) recordCall(in input) {
	e := history.Event{Kind: in.event, Worker: in.from.id, Source: in.source}
	switch {
	case in.err == nil:
	case w.realTime: // no replay needs a name for every long word, and IllegalMonitorStateException is no token
		e.Reply = w.names.replace(in.err.Error(), func(word string) string { return cmp.Or(w.names.known(word), word) })
	default:
		e.Reply = w.names.text(in.err.Error(), e.Worker)
	}
	switch e.Kind {
	case history.LockFailed:
		w.lockError = fmt.Errorf("no Lock ever succeeded: %w", in.err)
		if !in.from.hasSent { // refused before it asked Redis anything
			w.lockError = SettingError{in.err}
		}
	case history.UnlockCalled:
		w.commit(in.from)
	}
	w.record(e)
}

// deliver hands the ith output to its worker.
func (w *World) deliver(i int) {
	o := w.outbox[i]
	w.outbox = slices.Delete(w.outbox, i, i+1)
	switch to := o.conn.worker; {
	case o.conn.closed:
	case o.data == nil:
		o.conn.reset()
	default:
		if o.published {
			w.record(history.Event{Kind: history.Message, Worker: to.id, Server: o.conn.server.id, Reply: w.names.reply(o.data, to.id)})
		}
		o.conn.receive(w.shiftReply(to, o.data))
	}
}

// retire ends a closed connection's session once its last command has run.
func (w *World) retire(c *conn) {
	if !c.closed {
		return
	}
	w.cancelBlocked(c)
	if len(c.queue) > 0 {
		return
	}
	c.worker.conns.remove(c)
	delete(w.subscribed, c)
	if c.session != nil {
		c.session.Close()
		c.session = nil
	}
}
