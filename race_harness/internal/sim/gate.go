package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
)

// A Request is a command that waits at the gate.
type Request struct {
	Worker  history.Worker
	Kind    history.Kind  // Served, Read or Write: the event that it will become
	Phase   history.Phase // its worker's, when it reached the gate
	Sent    time.Duration
	Command history.Command
	Source  history.Source

	conn      *conn
	args      []string
	handshake bool
	named     bool   // its Source is from WithSource
	answer    []byte // the gate's own reply, if Redis need not be asked
}

// Server returns the number of the server that the request is for.
func (r *Request) Server() int { return r.conn.server.id }

// MayWrite reports whether the request could change a key. Any script could.
func (r *Request) MayWrite() bool { return !store.ReadOnly(r.args[0]) }

// Handshake reports whether the request only sets a connection up: HELLO, PING,
// a script cache miss. The gate answers it at once, unless its worker is
// stalled, and it leaves no event unless it meets a fault.
func (r *Request) Handshake() bool { return r.handshake }

// Event returns the event that the request will become, as far as it is known.
func (r *Request) Event() history.Event {
	e := history.Event{Kind: r.Kind, Worker: r.Worker, Server: r.Server(), Command: r.Command, Sent: r.Sent, Phase: r.Phase, Source: r.Source}
	switch {
	case r.Kind == history.Served:
	case isScript(r.args):
		e.Use = history.Fenced
	default:
		e.Use = history.Counts
	}
	return e
}

// Held returns the waiting commands, oldest first. The slice is the World's:
// it is good until the next call that changes anything.
func (w *World) Held() []*Request { return w.held }

// hold puts the first request of a connection at the gate.
func (w *World) hold(r *Request) {
	worker := r.conn.worker
	worker.hasSent = true
	r.Phase = w.states[r.Worker].Phase
	r.args, r.answer = worker.scripts.resolve(r.args)
	r.handshake = r.answer != nil || store.Handshake(r.args[0])
	named := r.args
	if r.answer != nil && isScript(named) { // it is known by the script that it stands for
		named, _ = w.profile.scripts.resolve(slices.Clone(named))
	} else if r.handshake { // its arguments may be a password
		named = named[:1]
	}
	r.Command = w.names.command(named, r.Worker)
	w.held = append(w.held, r)
	if w.states[r.Worker].Stalled && !worker.heldBack {
		worker.heldBack = true
		w.recordAbout(r, history.Held)
	}
}

// Serve has Redis run a held command. The reply leaves at the next Settle.
func (w *World) Serve(r *Request) {
	w.held = slices.DeleteFunc(w.held, func(held *Request) bool { return held == r })
	if r.answer != nil {
		w.answer(r, r.answer)
		return
	}
	timeout, blocks := store.BlocksFor(r.args)
	if blocks && !r.conn.inTransaction {
		w.serveBlocking(r, timeout)
	} else if result, ok := w.do(r.conn, r.args...); ok {
		w.complete(r, result)
	}
	if r.MayWrite() {
		w.retryBlocked(r.conn.server)
	}
}

// do runs a command on a connection's session. If it cannot, the race fails.
func (w *World) do(c *conn, args ...string) (result store.Result, ok bool) {
	var err error
	if c.session == nil {
		c.session, err = c.server.Connect(func(message []byte) { w.inbox.add(input{from: c.worker, conn: c, message: message}) })
	}
	if err == nil {
		result, err = c.session.Do(args)
	}
	c.inTransaction = store.InTransaction(c.inTransaction, args[0])
	if err != nil && len(c.queue) > 0 && c.queue[0].named {
		err = &Mistake{c.queue[0].Source.File, c.queue[0].Source.Line, err.Error()}
	}
	w.Fail(err)
	return result, err == nil
}

// complete records what came of a request, and answers it.
func (w *World) complete(r *Request, result store.Result) {
	if !r.handshake {
		s := r.conn.server
		w.recordExpiries(s, result.Before)
		changes := s.advance(result.After)
		if r.Kind == history.Served && w.states[r.Worker].Phase != history.Unlocking {
			s.remember(r.conn.worker, changes)
		}
		if strings.HasSuffix(r.Command[0], "SUBSCRIBE") {
			w.subscribed[r.conn] = append(w.subscribed[r.conn], r.Command)
		}
		e := r.Event()
		e.Changes = w.names.changes(changes, r.Worker)
		if r.Kind == history.Served {
			e.Reply = w.names.reply(result.Reply, r.Worker)
			w.describeCalls(&e, r, result.Calls)
		} else {
			w.Fail(w.account(&e, r.args, result.Reply))
		}
		w.record(e)
	}
	w.answer(r, result.Reply)
}

// describeCalls fills in what a command of the lock's ran, read and wrote.
func (w *World) describeCalls(e *history.Event, r *Request, calls []store.Call) {
	add := func(names, keys []string) []string {
		for _, key := range keys {
			if name := w.names.text(key, e.Worker); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return names
	}
	name := e.Command[0]
	for _, call := range calls {
		e.Reads, e.Writes = add(e.Reads, call.Reads()), add(e.Writes, call.Writes())
		if called := strings.ToUpper(call.Args[0]); called != name && !slices.Contains(e.Calls, called) {
			e.Calls = append(e.Calls, called)
		}
	}
	switch {
	case name == "MULTI":
		e.Use = history.Begins
	case name == "WATCH":
		e.Use = history.Watches
	case name == "EXEC" && e.Reply == "nil":
		e.Use = history.Aborted
	case r.conn.inTransaction:
		e.Use = history.Queued
	case store.Subscribes(name) && !strings.Contains(name, "UNSUB"):
		e.Use = history.Subscribes
	}
}

// answer sends a reply, and lets the connection's next command up to the gate.
func (w *World) answer(r *Request, reply []byte) {
	c := r.conn
	if len(reply) > 0 {
		w.outbox = append(w.outbox, output{conn: c, data: reply})
	}
	c.queue = slices.Delete(c.queue, 0, 1)
	if len(c.queue) > 0 {
		w.hold(c.queue[0])
	}
	w.retire(c)
}

// account fills in what a read or write of the counter came to.
func (w *World) account(e *history.Event, args []string, reply []byte) (err error) {
	value := resp.Text(reply)
	e.Reply, e.Refused = w.names.text(value, e.Worker), resp.IsError(reply)
	if e.Refused && workload.IsRefusal(value) {
		return nil
	}
	if e.Kind == history.Write && !e.Refused && !w.Atomic {
		value = args[len(args)-1]
	}
	if e.Number, err = strconv.ParseInt(value, 10, 64); err != nil {
		return fmt.Errorf("the counter's store answered %s with %q", strings.Join(e.Command, " "), e.Reply)
	}
	if e.Kind == history.Write {
		e.Issued = w.cfg.Lock.Workload.Issue(w.Start, e.Number)
	}
	return nil
}
