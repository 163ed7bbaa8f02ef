package testbed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

// A Fault stands in for one request. It may pass it on with send.
type Fault func(ctx context.Context, call driver.Call, send Send) (driver.Reply, error)

// A Send takes a request to the server.
type Send func() (driver.Reply, error)

var (
	errReset   = errors.New("connection reset")
	errTimeout = errors.New("i/o timeout")
)

// Drop fails a request before it reaches the server.
func Drop(context.Context, driver.Call, Send) (driver.Reply, error) {
	return driver.Reply{}, errReset
}

// Hang swallows a request, with no error until its time is up.
func Hang(ctx context.Context, call driver.Call, _ Send) (driver.Reply, error) {
	return driver.Reply{}, errors.Join(sleep(ctx, call.Timeout), errTimeout)
}

// DropReply runs a request, and then fails it.
func DropReply(_ context.Context, _ driver.Call, send Send) (driver.Reply, error) {
	_, err := send()
	return driver.Reply{}, errors.Join(err, errReset)
}

// HangReply runs a request, and then is silent until its time is up.
func HangReply(ctx context.Context, call driver.Call, send Send) (driver.Reply, error) {
	if _, err := send(); err != nil {
		return driver.Reply{}, err
	}
	return Hang(ctx, call, send)
}

// Repeat runs a request twice, and returns the second reply.
func Repeat(_ context.Context, _ driver.Call, send Send) (driver.Reply, error) {
	if _, err := send(); err != nil {
		return driver.Reply{}, err
	}
	return send()
}

// DelayReply runs a request at once and replies after d, past any timeout.
func DelayReply(d time.Duration) Fault {
	return func(ctx context.Context, _ driver.Call, send Send) (driver.Reply, error) {
		reply, err := send()
		return reply, errors.Join(err, sleep(ctx, d))
	}
}

// Refuse answers a request with an error reply.
func Refuse(text string) Fault {
	return func(context.Context, driver.Call, Send) (driver.Reply, error) {
		return driver.Reply{}, driver.Error(text)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A Link is a backend that plays a bad network in front of another.
type Link struct {
	driver.Backend

	mu             sync.Mutex
	always         Fault
	next           map[*driver.Script][]Fault
	calls          []driver.Call
	deaf           bool
	messageDelay   time.Duration
	subscribeDelay time.Duration
	open           map[*subscription]bool
	opened         int
}

// NewLink returns a Link to backend that so far does no harm.
func NewLink(backend driver.Backend) *Link {
	return &Link{Backend: backend, next: map[*driver.Script][]Fault{}, open: map[*subscription]bool{}}
}

func (l *Link) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// Next strikes the next requests that run script, one with each fault.
func (l *Link) Next(script *driver.Script, faults ...Fault) {
	l.locked(func() { l.next[script] = append(l.next[script], faults...) })
}

// Break strikes every request with fault, until Heal.
func (l *Link) Break(fault Fault) { l.locked(func() { l.always = fault }) }

// DropMessages loses everything that is published, until Heal.
func (l *Link) DropMessages() { l.locked(func() { l.deaf = true }) }

// Silence lets nothing through either way, with the sockets open, until Heal.
func (l *Link) Silence() { l.locked(func() { l.always, l.deaf = Hang, true }) }

// Heal undoes Break, DropMessages and Silence.
func (l *Link) Heal() { l.locked(func() { l.always, l.deaf = nil, false }) }

// DelayMessages delivers everything that is published d late.
func (l *Link) DelayMessages(d time.Duration) { l.locked(func() { l.messageDelay = d }) }

// DelaySubscribe makes subscribing take d.
func (l *Link) DelaySubscribe(d time.Duration) { l.locked(func() { l.subscribeDelay = d }) }

// CutSubscriptions breaks the open subscriptions.
func (l *Link) CutSubscriptions() {
	l.locked(func() {
		for s := range l.open {
			s.cut()
		}
	})
}

// HangSubscriptions makes the open subscriptions half-open for good: nothing
// comes over them, not even an error. New ones work.
func (l *Link) HangSubscriptions() {
	l.locked(func() {
		for s := range l.open {
			s.hung.Store(true)
		}
	})
}

// Die is the end of the process as Redis sees it: its connections close, and no
// request follows.
func (l *Link) Die() {
	l.Silence()
	l.DelaySubscribe(time.Hour)
	l.CutSubscriptions()
}

// Calls returns the requests made so far with script, or with any if it is nil.
func (l *Link) Calls(script *driver.Script) (calls []driver.Call) {
	l.locked(func() {
		for _, call := range l.calls {
			if script == nil || call.Script == script {
				calls = append(calls, call)
			}
		}
	})
	return calls
}

// Subscriptions returns how many subscriptions are open, and how many ever were.
func (l *Link) Subscriptions() (open, ever int) {
	l.locked(func() { open, ever = len(l.open), l.opened })
	return open, ever
}

// Run implements [driver.Backend].
func (l *Link) Run(ctx context.Context, call driver.Call) (driver.Reply, error) {
	var fault Fault
	l.locked(func() {
		l.calls = append(l.calls, call)
		fault = l.always
		if next := l.next[call.Script]; len(next) > 0 {
			fault, l.next[call.Script] = next[0], next[1:]
		}
	})
	if fault == nil {
		return l.Backend.Run(ctx, call)
	}
	return fault(ctx, call, func() (driver.Reply, error) { return l.Backend.Run(context.Background(), call) })
}

// Subscribe implements [driver.Backend].
func (l *Link) Subscribe(ctx context.Context, channel string, sharded bool) (driver.Subscription, error) {
	var delay time.Duration
	l.locked(func() { delay = l.subscribeDelay })
	if err := sleep(ctx, delay); err != nil {
		return nil, err
	}
	inner, err := l.Backend.Subscribe(ctx, channel, sharded)
	if err != nil {
		return nil, err
	}
	s := &subscription{Subscription: inner, link: l, arrived: make(chan arrival, 4096)}
	s.ctx, s.cut = context.WithCancel(context.Background())
	l.locked(func() { l.open[s] = true; l.opened++ })
	s.pumping.Go(s.pump)
	return s, nil
}

type subscription struct {
	driver.Subscription
	link    *Link
	ctx     context.Context
	cut     context.CancelFunc
	arrived chan arrival
	pumping sync.WaitGroup
	hung    atomic.Bool
}

type arrival struct {
	message driver.Message
	err     error
	due     time.Time
}

// pump reads eagerly, because miniredis blocks on a subscriber that does not.
func (s *subscription) pump() {
	for {
		message, err := s.Subscription.Receive()
		a, lost := arrival{message: message, err: err}, false
		if err == nil && !message.Subscribed {
			s.link.locked(func() { a.due, lost = time.Now().Add(s.link.messageDelay), s.link.deaf })
		}
		if !lost && !s.hung.Load() {
			s.arrived <- a
		}
		if err != nil {
			return
		}
	}
}

func (s *subscription) Receive() (driver.Message, error) {
	select {
	case a := <-s.arrived:
		return a.message, errors.Join(a.err, sleep(s.ctx, time.Until(a.due)))
	case <-s.ctx.Done():
		return driver.Message{}, errReset
	}
}

func (s *subscription) Close() error {
	s.cut()
	err := s.Subscription.Close()
	s.pumping.Wait()
	s.link.locked(func() { delete(s.link.open, s) })
	return err
}
