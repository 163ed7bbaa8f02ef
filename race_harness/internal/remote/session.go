package remote

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

// A session uses its Server's connection, until a command needs Redis to
// remember who sent it: a subscription or a transaction.
type session struct {
	store.Greeter
	server *Server
	push   func([]byte)
	own    *dedicated
	queued [][]string // not nil between MULTI and EXEC
}

// Connect implements [store.Server].
func (s *Server) Connect(push func([]byte)) (store.Session, error) {
	return &session{Greeter: store.Greeter{Version: s.version}, server: s, push: push}, nil
}

func hello(resp3 bool) []string {
	if resp3 {
		return []string{"HELLO", "3"}
	}
	return []string{"HELLO", "2"}
}

func (s *session) Do(args []string) (store.Result, error) {
	if reply := s.Answer(args); reply != nil {
		return store.Result{Reply: reply}, store.Supported(args)
	}
	safe, keys, err := s.server.confine(args)
	if errors.Is(err, errNotSent) && s.server.namespace != "" {
		now, failure := s.server.Keys()
		return store.Result{Before: now, After: now, Reply: resp.AppendLine(nil, '-', "ERR unknown command: "+err.Error())}, failure
	}
	if err != nil {
		return store.Result{}, err
	}
	name := safe[0]
	if name == "WAIT" { // it would hold up every worker, and in a race no replica has a write
		safe = []string{"EVAL", "return 0", "0"}
	}
	if s.own == nil && (name == "WATCH" || name == "MULTI" || store.Subscribes(name)) {
		if s.own, err = s.dialDedicated(); err != nil {
			return store.Result{}, err
		}
	}
	s.server.track(keys)
	_, blocks := store.BlocksFor(args)
	if s.own != nil && (!blocks || s.queued != nil) {
		return s.doDedicated(args, safe)
	}

	snapshot := s.server.snapshot()
	commands := [][]string{snapshot, safe, snapshot} // a snapshot reads the same in both protocols
	if blocks {                                      // in a transaction, it answers nil instead
		commands = [][]string{snapshot, {"MULTI"}, safe, {"EXEC"}, snapshot}
	}
	count := len(commands)
	if s.server.resp3 != s.RESP3 {
		commands, s.server.resp3 = slices.Insert(commands, 0, hello(s.RESP3)), s.RESP3
	}
	replies, err := s.server.exchange(commands...)
	if err != nil {
		return store.Result{}, err
	}
	replies = replies[len(replies)-count:]
	answer := replies[count/2 : count/2+1]
	if blocks && !answer[0].IsError() {
		answer = replies[3].Items
	}
	return s.server.result(replies[0], args, nil, answer, replies[count-1])
}

func (s *session) doDedicated(args, safe []string) (store.Result, error) {
	queued := s.queued
	for _, args := range queued {
		_, keys, _ := s.server.confine(args) // it passed when it was queued
		s.server.track(keys)
	}
	before, err := s.server.exchange(s.server.snapshot())
	if err != nil {
		return store.Result{}, err
	}
	replies, err := s.own.do(safe)
	if err != nil {
		return store.Result{}, s.server.target.explain(err)
	}
	after, err := s.server.exchange(s.server.snapshot())
	switch err = cmp.Or(s.server.refusal(replies...), err); {
	case err != nil:
		return store.Result{}, err
	case !store.InTransaction(queued != nil, safe[0]):
		s.queued = nil
	case queued == nil:
		s.queued = [][]string{}
	case !replies[0].IsError():
		s.queued = append(s.queued, args)
	}
	return s.server.result(before[0], args, queued, replies, after[0])
}

func (s *session) Close() {
	if s.own != nil {
		s.own.close()
	}
}

// A dedicated connection is one session's own. Published messages may come on
// it between replies.
type dedicated struct {
	conn       *conn
	subscribed atomic.Bool // until then, a reply that looks like a message is a list
	replies    chan reply  // closed when the connection ends
	err        error       // why it ended
}

func (s *session) dialDedicated() (*dedicated, error) {
	conn, err := s.server.target.dial(context.Background())
	if err != nil {
		return nil, err
	}
	if err := conn.do(hello(s.RESP3)...); err != nil {
		conn.Close()
		return nil, s.server.target.explain(err)
	}
	_ = conn.SetReadDeadline(time.Time{}) // a closed socket fails the read too
	d := &dedicated{conn: conn, replies: make(chan reply), err: net.ErrClosed}
	go d.read(func(message reply) { s.push(s.server.wire(message)) })
	return d, nil
}

func (d *dedicated) read(push func(reply)) {
	defer close(d.replies)
	for {
		r, err := d.conn.receive()
		switch {
		case err != nil:
			d.err = err
			return
		case d.subscribed.Load() && slices.Contains([]string{"message", "pmessage", "smessage"}, first(r)):
			push(r)
		default:
			d.replies <- r
		}
	}
}

// do returns a command's replies. A subscription gives one for each channel,
// so a PING marks their end.
func (d *dedicated) do(args []string) (replies []reply, err error) {
	commands := [][]string{args}
	if store.Subscribes(args[0]) {
		d.subscribed.Store(true)
		commands = append(commands, []string{"PING"})
	}
	if err := d.conn.send(commands...); err != nil {
		return nil, err
	}
	for {
		select {
		case r, ok := <-d.replies:
			switch {
			case !ok:
				return nil, d.err
			case !store.Subscribes(args[0]):
				return []reply{r}, nil
			case r.IsError():
				return nil, errorReply(r.Text)
			case r.Text == "PONG", first(r) == "pong":
				return replies, nil
			}
			replies = append(replies, r)
		case <-time.After(timeout):
			return nil, os.ErrDeadlineExceeded
		}
	}
}

func (d *dedicated) close() {
	d.conn.Close()
	for range d.replies { // the reader may be holding a reply that nobody waits for
	}
}
