// Package quorum sends one request to several independent servers at once, and
// goes on as soon as their answers settle it. It also lets waiters sleep until
// any of those servers announces a release.
package quorum

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

// backlog is how many requests may pile up on a server that has gone quiet.
// Nobody waits for them, so without a limit they would grow with the traffic.
const backlog = 64

var errQuiet = errors.New("it has stopped answering")

// Servers are the independent servers of one quorum.
type Servers struct {
	all     []*server
	warn    func(message string, args ...any)
	running sync.WaitGroup

	// MaxLag is how long a healthy server is expected to lag behind the others.
	MaxLag time.Duration
}

// NewServers returns the Servers behind backends, which their Close closes.
func NewServers(backends []driver.Backend, maxLag time.Duration, warn func(string, ...any)) *Servers {
	s := &Servers{MaxLag: maxLag, warn: warn}
	for _, backend := range backends {
		s.all = append(s.all, &server{backend: backend})
	}
	return s
}

// Size returns the number of servers.
func (s *Servers) Size() int { return len(s.all) }

// Majority returns the least number of servers that is more than half.
func (s *Servers) Majority() int { return s.Size()/2 + 1 }

// Close waits for the requests that nobody else waited for.
func (s *Servers) Close() error {
	s.running.Wait()
	var errs []error
	for _, server := range s.all {
		errs = append(errs, server.backend.Close())
	}
	return errors.Join(errs...)
}

// A Request is what to ask of each server. It calls Do, and must be safe to repeat.
type Request func(Sender) Reply

// Send sends request to every server. Each runs on after the Round is settled, until
// its timeout or the end of ctx.
func (s *Servers) Send(ctx context.Context, timeout time.Duration, request Request) *Round {
	round := &Round{Sent: time.Now(), servers: s, timeout: timeout, replies: make([]Reply, s.Size()), arrivals: make(chan int, s.Size())}
	for i := range s.all {
		arrived := make(chan struct{})
		round.arrived = append(round.arrived, arrived)
		s.running.Go(func() {
			round.replies[i] = request(Sender{ctx, timeout, s, i})
			round.replies[i].Server = i
			close(arrived)
			round.arrivals <- i
		})
	}
	return round
}

// FollowUp is Send for those servers whose reply in an earlier round passes
// wanted. Each is asked once that reply is in; the others' replies are copied.
func (s *Servers) FollowUp(ctx context.Context, timeout time.Duration, earlier *Round, wanted func(Reply) bool, request Request) *Round {
	return s.Send(ctx, timeout, func(to Sender) Reply {
		<-earlier.arrived[to.index]
		if reply := earlier.replies[to.index]; !wanted(reply) {
			return reply
		}
		return request(to)
	})
}

// A Sender takes one Request to one server.
type Sender struct {
	ctx     context.Context
	timeout time.Duration
	servers *Servers
	index   int
}

// Do runs call.
func (s Sender) Do(call driver.Call) Reply {
	server := s.servers.all[s.index]
	if !server.admit(s.servers.MaxLag) {
		return Reply{Err: errQuiet}
	}
	began := time.Now()
	call.Timeout = s.timeout
	result, err := server.backend.Run(s.ctx, call)
	if err != nil && s.ctx.Err() == nil && time.Since(began) < call.Timeout/2 {
		// A connection that died while idle fails at once, and a new one works.
		result, err = server.backend.Run(s.ctx, call)
	}
	if first := server.done(err); first && s.ctx.Err() == nil {
		s.servers.warn("dlock: a server of the quorum fails", "server", s.index+1, "error", err)
	}
	if err != nil {
		return Reply{Err: err}
	}
	return Reply{Owner: result.Values[0], Details: result.Values[1:]}
}

type server struct {
	backend driver.Backend

	mu         sync.Mutex
	pending    int
	quietSince time.Time // when it last answered, or last had nothing to answer
	failing    bool
}

// admit counts a request in, unless the server has a backlog and is not working it off.
func (s *server) admit(maxLag time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == 0 {
		s.quietSince = time.Now()
	}
	if s.pending >= backlog && time.Since(s.quietSince) > maxLag {
		return false
	}
	s.pending++
	return true
}

// done counts a request out, and reports whether it is the first of a run of failures.
func (s *server) done(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending--
	if err == nil {
		s.quietSince = time.Now()
	}
	first := err != nil && !s.failing
	s.failing = err != nil
	return first
}
