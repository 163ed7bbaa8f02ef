package dlock

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/retry"
)

const (
	// closeGrace is how long Close lets releases, the hook and the logger finish.
	closeGrace = 500 * time.Millisecond

	// maxLateReleases keeps an outage from piling up a goroutine for every call.
	maxLateReleases = 1000
)

// A base is what a Client and a Quorum have in common.
type base struct {
	cfg      config
	id       string // random
	serial   atomic.Uint64
	reporter *reporter

	ctx         context.Context // ends with Close
	requests    context.Context // see waitForCalls
	endRequests context.CancelCauseFunc
	close       func() error

	mu           sync.Mutex     // orders enter and Close
	busy         sync.WaitGroup // calls and goroutines that may use a backend
	lateReleases atomic.Int32   // in progress
}

// newBase returns a base whose Close calls shutDown, which must call waitForCalls.
func newBase(cfg config, shutDown func() error) *base {
	var random [16]byte
	_, _ = rand.Read(random[:]) // never fails
	b := &base{cfg: cfg, id: hex.EncodeToString(random[:]), reporter: cfg.reporter}

	var endCalls context.CancelCauseFunc
	b.ctx, endCalls = context.WithCancelCause(context.Background())
	b.requests, b.endRequests = context.WithCancelCause(context.Background())
	b.close = sync.OnceValue(func() error {
		b.mu.Lock()
		endCalls(errClosing)
		b.mu.Unlock()
		defer b.reporter.drain(closeGrace)
		return shutDown()
	})
	return b
}

// waitForCalls waits for those who have entered. After closeGrace it cuts off their requests.
func (b *base) waitForCalls() {
	defer time.AfterFunc(closeGrace, func() { b.endRequests(errClosing) }).Stop()
	b.busy.Wait()
}

// newOwner returns an id for one acquisition: "<client id>:<serial>".
func (b *base) newOwner() string { return b.id + ":" + strconv.FormatUint(b.serial.Add(1), 10) }

// enter keeps the backends open until b.busy.Done is called.
func (b *base) enter() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return ErrClosed
	}
	b.busy.Add(1)
	return nil
}

// within enters and runs call, with a context that ends with ctx, or else with
// closing, which is b.ctx or b.requests.
func (b *base) within(ctx, closing context.Context, call func(context.Context) error) error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.busy.Done()
	if ctx.Done() == nil { // as in every Unlock
		return call(withValues{closing, ctx})
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(closing, func() { cancel(errClosing) })()
	return call(ctx)
}

// withValues is a context with the values of another, which never ends.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any { return cmp.Or(c.values.Value(key), c.Context.Value(key)) }

// A waitFunc waits for one lock, and adds it to h. Its caller has entered.
type waitFunc func(ctx context.Context, h *Hold, lock lockConfig) error

// acquire returns a hold of the lock called name.
func (b *base) acquire(ctx context.Context, name string, defaults lockConfig, opts []LockOption, wait waitFunc) (*Hold, error) {
	lock, err := defaults.with(&b.cfg, opts)
	if err := cmp.Or(err, checkName(name)); err != nil {
		return nil, err
	}
	h := newHold(ctx)
	if err := b.take(ctx, h, name, lock, wait); err != nil {
		h.cancel(ErrReleased)
		return nil, err
	}
	return h, nil
}

// take adds the lock called name to h: by re-entry if ctx allows it, or else by wait.
func (b *base) take(ctx context.Context, h *Hold, name string, lock lockConfig, wait waitFunc) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	if g := reentrantGrant(ctx, b, name); g != nil {
		return b.named(name, g.reenter(ctx, h, lock))
	}
	return b.named(name, b.within(ctx, b.ctx, func(ctx context.Context) error {
		began := time.Now()
		err := wait(ctx, h, lock)
		b.reporter.report(Event{Kind: EventWaited, Name: name, Duration: time.Since(began), Err: err})
		b.reporter.flush(lock.lease / 20)
		return err
	}))
}

// releaseLater repeats a release that ended in err, in the background, until Redis
// answers or the lock has expired anyway. It pauses for longest at most.
func (b *base) releaseLater(name string, err error, expires time.Time, longest time.Duration, release func(context.Context) error) {
	if !unconfirmed(err) {
		return
	}
	if closed := b.enter(); closed != nil {
		b.reporter.warn(notReleased, "lock", name, "error", err)
		return
	}
	go func() {
		defer b.busy.Done()
		late := b.lateReleases.Add(1)
		defer b.lateReleases.Add(-1)
		for n := 1; errors.Is(err, ErrUnavailable) && late <= maxLateReleases && time.Until(expires) > retry.Pause(n, longest); n++ {
			retry.Wait(b.ctx, n, longest)
			err = release(b.ctx)
		}
		if unconfirmed(err) {
			b.reporter.warn(notReleased, "lock", name, "error", err)
		}
	}()
}

const notReleased = "dlock: could not release; the lock will expire"

// inBackground runs giveBack for a call whose time is up, and waits only a moment
// for it. The caller has entered.
func (b *base) inBackground(giveBack func()) {
	done := make(chan struct{})
	b.busy.Go(func() {
		defer close(done)
		giveBack()
	})
	sleep(context.Background(), 50*time.Millisecond, done)
}

// sleep waits for d, or until ctx ends or wake has a value. The caller checks ctx
// itself, because a select picks at random among cases that coincide.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-wake:
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
