package check

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

// A relay is the Redis address of one adapter: a loopback port whose connections
// lead to a worker's side of the gate. They outlive a race: the relay takes them
// on to the next gate, with their protocol, subscriptions and scripts.
type relay struct {
	listener net.Listener
	fail     func(error)
	talked   atomic.Bool
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	route   *route
	scripts map[string]bool // the sources that it has sent
}

// A route is the way to one worker's side of a gate.
type route struct {
	dial    func(context.Context) (net.Conn, error) // nil between races
	changed chan struct{}                           // closed when another takes its place
}

func listen(fail func(error)) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{listener: listener, fail: fail, cancel: cancel, route: &route{changed: make(chan struct{})}, scripts: map[string]bool{}}
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				if !errors.Is(err, net.ErrClosed) {
					fail(err)
				}
				return
			}
			r.running.Go(func() { r.serve(ctx, client) })
		}
	})
	return r, nil
}

func (r *relay) address() *net.TCPAddr { return r.listener.Addr().(*net.TCPAddr) }

func (r *relay) close() {
	r.listener.Close()
	r.cancel()
	r.running.Wait()
}

// lead has the connections lead to where dial does. While that is nil, commands wait.
func (r *relay) lead(dial func(context.Context) (net.Conn, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.route.changed)
	r.route = &route{dial, make(chan struct{})}
}

// A link is one connection of the adapter's.
type link struct {
	client   net.Conn
	commands chan []string // closed when the client has hung up
	setUp    []byte        // its commands that a gate has to remember
}

// serve takes a connection along each route in turn, until either end hangs up.
func (r *relay) serve(ctx context.Context, client net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { client.Close() })
	l := &link{client: client, commands: make(chan []string)}
	r.running.Go(func() { r.read(ctx, l) })
	for ctx.Err() == nil {
		r.mu.Lock()
		route, setUp := r.route, []byte(nil)
		for script := range r.scripts {
			setUp = resp.AppendCommand(setUp, []string{"SCRIPT", "LOAD", script})
		}
		r.mu.Unlock()
		if route.dial != nil && !r.forward(ctx, l, route, append(setUp, l.setUp...)) {
			return
		}
		select {
		case <-route.changed:
		case <-ctx.Done():
		}
	}
}

// forward copies both ways until the route changes, and reports whether the
// connection can go on. It cannot if it has ended, or still waits for a reply.
func (r *relay) forward(ctx context.Context, l *link, route *route, setUp []byte) (ok bool) {
	gate, err := route.dial(ctx)
	if err != nil {
		return false // its worker is out of the race
	}
	var unanswered atomic.Bool
	replies, ended := replay(gate, setUp), make(chan struct{})
	defer func() {
		gate.Close()
		if ok {
			<-ended
			ok = !unanswered.Load()
		}
	}()
	r.running.Go(func() {
		defer close(ended)
		for replies.Scan() {
			unanswered.Store(false)
			_, _ = l.client.Write(replies.Bytes()) // if it has hung up, read finds out
		}
	})
	for {
		select {
		case <-route.changed:
			return true
		case <-ended:
			return isClosed(route.changed)
		case args, open := <-l.commands:
			if !open {
				return false
			}
			unanswered.Store(true)
			_, _ = gate.Write(r.note(l, args)) // if it is broken, so is reading from it
		}
	}
}

// replay sends a connection's earlier commands again, and returns what the gate
// says after its replies to those.
func replay(gate net.Conn, setUp []byte) *bufio.Scanner {
	const mark = "da39a3ee5e6b4b0d3255bfef95601890afd80709" // the SHA-1 of an empty script
	replayed := len(setUp) == 0
	if !replayed {
		_, _ = gate.Write(resp.AppendCommand(setUp, []string{"SCRIPT", "LOAD", ""})) // if it is broken, so is reading from it
	}
	replies := bufio.NewScanner(gate)
	replies.Split(func(b []byte, _ bool) (int, []byte, error) {
		rest := b
		if !replayed {
			if _, rest, replayed = bytes.Cut(b, []byte(mark+"\r\n")); !replayed {
				return max(len(b)-len(mark)-1, 0), nil, nil
			}
		}
		if len(rest) == 0 {
			rest = nil
		}
		return len(b), rest, nil
	})
	return replies
}

// note keeps what the next gate has to be told of a command, and encodes it.
func (r *relay) note(l *link, args []string) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	wire := resp.AppendCommand(nil, args)
	switch name := strings.ToUpper(args[0]); {
	case name == "HELLO", store.Subscribes(name):
		l.setUp = append(l.setUp, wire...)
	case len(args) < 3:
	case name == "EVAL", name == "EVAL_RO":
		r.scripts[args[1]] = true
	case name == "SCRIPT" && strings.EqualFold(args[1], "LOAD"):
		r.scripts[args[2]] = true
	}
	return wire
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

const maxCommand = 1 << 20

// read passes a client's commands on, until it hangs up.
func (r *relay) read(ctx context.Context, l *link) {
	defer close(l.commands)
	commands := bufio.NewScanner(l.client)
	commands.Buffer(nil, maxCommand)
	commands.Split(cutCommand)
	for commands.Scan() {
		r.talked.Store(true)
		args, _, _ := resp.CutCommand(commands.Bytes()) // cutCommand has checked it
		select {
		case l.commands <- args:
		case <-ctx.Done():
		}
	}
	switch err := commands.Err(); {
	case errors.Is(err, resp.ErrNotACommand):
		r.fail(errors.New("the adapter sent the gate something that is no Redis command: if its client uses TLS, turn that off"))
	case errors.Is(err, bufio.ErrTooLong):
		r.fail(errors.New("the adapter sent the gate a command of over 1 MB"))
	}
}

// cutCommand is a [bufio.SplitFunc] for commands. One that is inline, as a
// shell script would write it, comes out in the form that clients use.
func cutCommand(b []byte, _ bool) (advance int, command []byte, err error) {
	start := bytes.TrimLeft(b, " \r\n")
	switch {
	case len(start) == 0:
		return len(b), nil, nil
	case start[0] == '*':
		args, rest, err := resp.CutCommand(start)
		if args == nil {
			return 0, nil, err
		}
		return len(b) - len(rest), start[:len(start)-len(rest)], nil
	case start[0]|0x20 < 'a' || start[0]|0x20 > 'z':
		return 0, nil, resp.ErrNotACommand
	}
	line, rest, whole := bytes.Cut(start, []byte("\n"))
	if !whole {
		return 0, nil, nil
	}
	args := inlineWord.FindAllString(string(line), -1)
	for i, word := range args {
		if unquoted, err := strconv.Unquote(word); err == nil && word[0] == '"' {
			args[i] = unquoted
		} else if len(word) > 1 && word[0] == '\'' {
			args[i] = strings.TrimSuffix(word[1:], "'")
		}
	}
	return len(b) - len(rest), resp.AppendCommand(nil, args), nil
}

var inlineWord = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|\S+`)
