package store

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/alicebob/miniredis/v2/server"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// A miniSession runs transactions and scripts itself, so that it sees each of
// their commands. miniredis is given only plain commands.
type miniSession struct {
	Greeter
	mini  *Mini
	push  func([]byte)
	calls []Call // of the command that is running

	subscriber *client // nil until the first subscription
	subscribed bool

	queued  [][]string // not nil between MULTI and EXEC
	refused bool       // a command could not be queued
	watched []string
	touched bool // a watched key has been written, or has expired
}

const ok = "+OK\r\n"

func (s *miniSession) Do(args []string) (Result, error) {
	if err := Supported(args); err != nil {
		return Result{}, err
	}
	m := s.mini
	m.travel()
	s.calls = nil
	result := Result{Before: m.keys, Reply: s.transact(args)}
	m.look()
	result.After, result.Calls = m.keys, s.calls
	return result, m.err
}

// transact is what Redis does with a command before it runs it, if it does.
func (s *miniSession) transact(args []string) []byte {
	name, open := strings.ToUpper(args[0]), s.queued != nil
	switch ends := name == "EXEC" || name == "DISCARD"; {
	case s.subscribed && !s.RESP3: // which allows few commands
		return s.run(args)
	case ends && !open:
		return []byte("-ERR " + name + " without MULTI\r\n")
	case name == "EXEC":
		return s.exec()
	case open && (name == "MULTI" || name == "WATCH"):
		return []byte("-ERR " + name + " inside MULTI is not allowed\r\n")
	case name == "MULTI":
		s.queued = [][]string{}
	case name == "WATCH":
		s.watched, s.mini.watchers[s] = append(s.watched, args[1:]...), true
	case name == "DISCARD", name == "UNWATCH" && !open:
		s.reset()
	case open:
		return s.queue(args)
	default:
		return s.run(args)
	}
	s.calls = []Call{{args, []byte(ok)}}
	return s.calls[0].Reply
}

// queue refuses a command that does not exist or has the wrong number of
// arguments. As in Redis, any other error waits for EXEC.
func (s *miniSession) queue(args []string) []byte {
	if !has(args[0], notInScripts|blocks) {
		reply := s.mini.client.inTransaction(args, "DISCARD")
		if bytes.HasPrefix(reply, []byte("-ERR unknown command")) || bytes.HasPrefix(reply, []byte("-ERR wrong number")) {
			s.refused = true
			return reply
		}
	}
	s.queued = append(s.queued, args)
	return []byte("+QUEUED\r\n")
}

func (s *miniSession) exec() []byte {
	defer s.reset()
	switch {
	case s.refused:
		return []byte("-EXECABORT Transaction discarded because of previous errors.\r\n")
	case s.touched && s.RESP3:
		return []byte("_\r\n")
	case s.touched:
		return []byte("*-1\r\n")
	}
	reply := resp.AppendNumber(nil, '*', len(s.queued))
	for _, args := range s.queued {
		reply = append(reply, s.run(args)...)
	}
	return reply
}

func (s *miniSession) reset() {
	s.queued, s.refused, s.watched, s.touched = nil, false, nil, false
	delete(s.mini.watchers, s)
}

// run runs a command that the client has sent.
func (s *miniSession) run(args []string) (reply []byte) {
	switch name := strings.ToUpper(args[0]); {
	case Subscribes(name), s.subscribed && !s.RESP3:
		reply = s.subscribe(args)
	case (name == "EVAL" || name == "EVAL_RO") && len(args) >= 3:
		return s.eval(args, name == "EVAL_RO")
	default:
		if reply = s.Answer(args); reply == nil {
			reply = s.mini.run(args, s.RESP3)
		}
	}
	s.calls = append(s.calls, Call{args, reply})
	return reply
}

func (s *miniSession) eval(args []string, readOnly bool) []byte {
	if s.mini.lua == nil {
		s.mini.lua = newInterpreter()
	}
	reply, err := s.mini.lua.eval(args, s.RESP3, func(args []string) []byte {
		switch {
		case has(args[0], notInScripts):
			return []byte("-ERR This Redis command is not allowed from script\r\n")
		case readOnly && !ReadOnly(args[0]):
			return []byte("-ERR Write commands are not allowed from read-only scripts.\r\n")
		}
		reply := s.mini.run(args, false)
		s.calls = append(s.calls, Call{args, reply})
		return reply
	})
	if err != nil {
		s.mini.err = err
	}
	return reply
}

// subscribe uses a client of its own. miniredis refuses a subscriber's other
// commands, which Redis does only in RESP2.
func (s *miniSession) subscribe(args []string) []byte {
	if s.subscriber == nil {
		s.subscriber = newClient(s.mini.server, s.push)
		s.subscriber.peer.Resp3 = s.RESP3
		s.mini.subscribers = append(s.mini.subscribers, s)
	}
	reply := s.subscriber.do(args)
	if Subscribes(args[0]) && !resp.IsError(reply) {
		s.subscribed = !bytes.HasSuffix(reply, []byte(":0\r\n")) // it ends with the number of subscriptions
	}
	return reply
}

func (s *miniSession) Close() {
	s.reset()
	if s.subscribed { // miniredis sees no disconnection, for it saw no connection
		s.subscribe([]string{"UNSUBSCRIBE"})
		s.subscribe([]string{"PUNSUBSCRIBE"})
	}
}

// A client talks to miniredis with no connection between them.
type client struct {
	server *server.Server
	peer   *server.Peer
	push   func([]byte)

	mu      sync.Mutex // miniredis writes messages from goroutines of its own
	serving bool
	reply   []byte
}

func newClient(to *server.Server, push func([]byte)) *client {
	c := &client{server: to, push: push}
	c.peer = server.NewPeer(bufio.NewWriterSize(c, 512))
	return c
}

func (c *client) do(args []string) []byte {
	c.capture(true)
	c.server.Dispatch(c.peer, args)
	c.peer.Flush()
	return c.capture(false)
}

// inTransaction queues a command and sends end, which is EXEC or DISCARD. It
// returns the refusal to queue it, or else what came of it.
func (c *client) inTransaction(args []string, end string) []byte {
	c.do([]string{"MULTI"})
	queued, ended := c.do(args), c.do([]string{end})
	if resp.IsError(queued) {
		return queued
	}
	return bytes.TrimPrefix(ended, []byte("*1\r\n"))
}

// capture starts or stops collecting a reply, and returns what was collected.
func (c *client) capture(on bool) (reply []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply, c.reply, c.serving = c.reply, nil, on
	return reply
}

// Write receives all that miniredis says to this client.
func (c *client) Write(b []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.serving {
		c.reply = append(c.reply, b...)
	} else {
		c.push(slices.Clone(b))
	}
	return len(b), nil
}
