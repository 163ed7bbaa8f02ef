package dlock

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
)

// An acquisition is one owner's requests for one Mutex, from the first to the release.
// It is the store of its grant.
type acquisition struct {
	grant
	mutex *Mutex
}

func newAcquisition(m *Mutex, owner string, lock lockConfig) *acquisition {
	a := &acquisition{mutex: m}
	a.grant = grant{base: m.client.base, name: m.name, owner: owner, lock: lock, store: a}
	return a
}

// acquire waits for the lock, adds it to h and has it watched. The caller has entered.
func (a *acquisition) acquire(ctx context.Context, h *Hold) error {
	w := newWaiter(a)
	won, err := w.wait(ctx)
	if err != nil {
		// A try that was plainly refused has left nothing behind.
		if a.lock.wait != 0 || w.resent || !errors.Is(err, ErrNotAcquired) {
			a.giveBack(a.lock.lease)
		}
		return err
	}

	a.fence = won.fence
	a.start(h, won.sent)
	watched := a.mutex.client.watchdog.add(a, won.sent)
	switch lost := a.check(); {
	case watched && lost == nil:
		return nil
	case a.base.ctx.Err() != nil:
		err = ErrClosed
	default: // the process was paused just now
		err = errLapsed
	}
	h.grants = h.grants[:len(h.grants)-1]
	_, _ = a.removeHold(h)
	a.stopRenewing() // again, in case it was lost before it was watched
	a.giveBack(a.lock.lease)
	return err
}

// giveBack leaves the queue and releases whatever was granted, for a Lock that
// has failed. lease is the longest that it asked for. The caller has entered.
func (a *acquisition) giveBack(lease time.Duration) {
	c := a.mutex.client
	release := driver.Call{Script: script.Release, Keys: a.queueKeys(), Args: []string{a.owner, millis(a.receiptTTL())}}
	c.inBackground(func() {
		_, _, err := c.do(c.requests, release, quickTries)
		// In an outage every Lock fails, and few were granted anything, so these try ever more rarely.
		c.releaseLater(a.name, err, time.Now().Add(lease), c.cfg.lease, func(ctx context.Context) error {
			_, _, err := c.do(ctx, release, 1)
			return err
		})
	})
}

// holderKeys returns the keys that holders.lua lists.
func (a *acquisition) holderKeys() []string { return []string{a.mutex.keys.Lock, a.mutex.keys.Readers} }

func (a *acquisition) queueKeys() []string { return a.mutex.scriptKeys(a.owner) }

func (a *acquisition) release(ctx context.Context) error {
	return a.do(ctx, script.Release, a.queueKeys(), a.withMinHold(a.owner, millis(a.receiptTTL()))...)
}

func (a *acquisition) recount(ctx context.Context, count int) error {
	return a.do(ctx, script.Recount, a.holderKeys(), a.owner, strconv.Itoa(count))
}

func (a *acquisition) downgrade(ctx context.Context) error {
	return a.do(ctx, script.Downgrade, a.queueKeys(), a.owner)
}

func (a *acquisition) stopRenewing() { a.mutex.client.watchdog.remove(a) }

// do runs a script that replies with a status.
func (a *acquisition) do(ctx context.Context, s *driver.Script, keys []string, args ...string) error {
	reply, _, err := a.mutex.client.do(ctx, driver.Call{Script: s, Keys: keys, Args: args}, quickTries)
	if err != nil {
		return err
	}
	return statusError(reply.Values[0])
}

// statusError returns the loss that a status of holders.lua stands for, or nil.
func statusError(status string) error {
	switch status {
	case "1":
		return nil
	case "2":
		return errOverrun
	default:
		return errGone
	}
}
