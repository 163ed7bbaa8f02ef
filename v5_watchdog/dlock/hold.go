package dlock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// A Hold is a lock that has been acquired. It is safe for concurrent use, and
// belongs to no goroutine: any of them may unlock it.
type Hold struct {
	grants []*grant // one for each name
	outer  *Hold    // the hold whose context was given to Lock, if any
	ctx    context.Context
	cancel context.CancelCauseFunc

	detached bool // that context could not end, so the outer holds' fate is not its own
	unlocked atomic.Bool
	pending  atomic.Pointer[[]*grant] // those for which Redis has not confirmed the Unlock
}

var errUnlockedTwice = fmt.Errorf("%w: it was unlocked already", ErrNotHeld)

// newHold returns a hold of nothing yet, whose context has the values of ctx.
func newHold(ctx context.Context) *Hold {
	h := &Hold{outer: HoldFrom(ctx), detached: ctx.Done() == nil}
	h.ctx, h.cancel = context.WithCancelCause(withHold(context.WithoutCancel(ctx), h))
	for inner := h; inner.outer != nil && !inner.detached; inner = inner.outer {
		if outer := inner.outer.ctx; outer.Err() == nil {
			stop := context.AfterFunc(outer, func() {
				if cause := context.Cause(outer); errors.Is(cause, ErrNotHeld) {
					h.cancel(cause)
				}
			})
			context.AfterFunc(h.ctx, func() { stop() })
		}
	}
	return h
}

// Context returns a context for the work done under the lock. It ends before
// the lease can expire, and within a renewal period of the lock being deleted,
// with a [context.Cause] that matches [ErrNotHeld]; or on Unlock, with
// [ErrReleased]. It has the values of the context given to Lock, but does not
// end with it.
//
// If that context came from another hold, the work is under both locks. So this
// one also ends when the other is lost, though not when it is unlocked. To take
// a lock apart from the other, give Lock [context.WithoutCancel].
func (h *Hold) Context() context.Context { return h.ctx }

// Owner returns the id under which Redis knows the hold, as [State] shows it.
func (h *Hold) Owner() string { return h.grants[0].owner }

// Fence returns the hold's fence number, or 0 if it was taken without
// [WithFence]. Each later holder of the lock gets a greater one; re-entry keeps
// it. A store that remembers the greatest number it has seen can thus turn away
// a holder that has lost the lock and does not know yet: see [FencedValue].
//
// A number is never less than the server's clock in microseconds. It therefore
// still rises after a failover or an empty restart, unless the new server's
// clock is behind the time at which the old one gave out its last number.
func (h *Hold) Fence() (fence int64) {
	for _, g := range h.grants {
		fence = max(fence, g.fence)
	}
	return fence
}

// Unlock ends the hold and its context. The lock is released once every hold
// that re-entered it has been unlocked too, in whatever order.
//
// It works even if ctx has ended, under a timeout of its own. It returns
// [ErrNotHeld] if the lock was lost, in which case the work may not have been
// exclusive, or if the hold was unlocked before. A lease that runs out after
// Unlock was called is no loss.
//
// After any other error renewal has stopped all the same. After [ErrUnavailable]
// the release goes on in the background, until Redis answers, the lease is over or
// the Client is closed. Calling Unlock again tries at once, and tells whether
// it has worked.
func (h *Hold) Unlock(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if h.unlocked.Swap(true) {
		grants := h.pending.Swap(nil)
		if grants == nil {
			return h.grants[0].base.named(h.grants[0].name, errUnlockedTwice)
		}
		return h.unlockEach(*grants, func(g *grant) error { return g.base.within(ctx, g.base.requests, g.confirm) })
	}
	_ = h.check()
	h.cancel(ErrReleased)
	err := h.unlockEach(h.grants, func(g *grant) error { return g.unlock(ctx, h) })
	h.grants[0].base.reporter.flush(maxFlush)
	return err
}

// unlockEach runs unlock for all grants at once, and remembers those to retry.
func (h *Hold) unlockEach(grants []*grant, unlock func(*grant) error) error {
	var pending []*grant
	errs := each(grants, unlock)
	for i, g := range grants {
		if unconfirmed(errs[i]) {
			pending = append(pending, g)
		}
		errs[i] = g.base.named(g.name, errs[i])
	}
	if pending != nil {
		h.pending.Store(&pending)
	}
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

// each runs call for all grants at once, so that an outage costs one timeout.
func each(grants []*grant, call func(*grant) error) []error {
	if len(grants) == 1 {
		return []error{call(grants[0])}
	}
	errs := make([]error, len(grants))
	var calls sync.WaitGroup
	for i, g := range grants {
		calls.Go(func() { errs[i] = call(g) })
	}
	calls.Wait()
	return errs
}

// check returns why one of the hold's grants has ended, or nil.
func (h *Hold) check() (err error) {
	for _, g := range h.grants {
		if ended := g.check(); ended != nil {
			err = ended
		}
	}
	return err
}

// Downgrade turns a hold for writing into one for reading, with no other writer
// in between, and lets in the readers at the head of the queue. The hold keeps
// its context and its lease. Even after an error it is good for reading only.
// A lock that has been re-entered must be down to one hold first.
func (h *Hold) Downgrade(ctx context.Context) error {
	g := h.grants[0]
	return g.base.named(g.name, notHeld(h.downgrade(ctx, g)))
}

func (h *Hold) downgrade(ctx context.Context, g *grant) error {
	a, ok := g.store.(*acquisition)
	switch {
	case !ok:
		return errors.New("dlock: a quorum lock has no readers, and cannot be downgraded")
	case len(h.grants) > 1:
		return errors.New("dlock: a hold of several names cannot be downgraded")
	case h.unlocked.Load():
		return errUnlockedTwice
	}
	if err := g.check(); err != nil {
		return err
	}

	g.mu.Lock()
	reentered := len(g.holds) > 1 && !g.shared
	g.shared = g.shared || !reentered
	g.mu.Unlock()
	if reentered {
		return errors.New("dlock: cannot downgrade a lock while it is re-entered")
	}
	return g.verify(g.base.within(ctx, g.base.requests, a.downgrade))
}

// notHeld words a grant's release for a caller that expected it to be held.
func notHeld(err error) error {
	if errors.Is(err, ErrReleased) {
		return errUnlockedTwice
	}
	return err
}
