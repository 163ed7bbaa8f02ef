package dlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
)

// A MultiMutex locks several names together, as a transfer between two accounts
// needs. It excludes a [Mutex] of any of its names, and the names may lie in
// different slots of a cluster.
//
// It takes them one after another, in sorted order, so two MultiMutexes cannot
// deadlock. While it waits for one name it keeps those before it.
type MultiMutex struct {
	client  *Client
	mutexes []*Mutex
}

// MultiMutex returns the lock on all of names, in whatever order they are given.
// A name that is repeated counts once.
func (c *Client) MultiMutex(names ...string) *MultiMutex {
	m := &MultiMutex{client: c}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		m.mutexes = append(m.mutexes, c.Mutex(name))
	}
	return m
}

// Lock is like [Mutex.Lock], and returns one hold for all the names or an error
// and none. [WithWait] bounds the whole wait. A lease and a minimum or maximum
// hold count from when the last name is taken, and one fence number serves for
// every name. The hold's context ends if any name is lost; the others are kept
// until Unlock.
func (m *MultiMutex) Lock(ctx context.Context, opts ...LockOption) (*Hold, error) {
	return m.acquire(ctx, forever, opts)
}

// TryLock is Lock with a default wait of zero.
func (m *MultiMutex) TryLock(ctx context.Context, opts ...LockOption) (*Hold, error) {
	return m.acquire(ctx, 0, opts)
}

func (m *MultiMutex) acquire(ctx context.Context, wait time.Duration, opts []LockOption) (*Hold, error) {
	c, began := m.client, time.Now()
	lock, err := lockConfig{wait: wait}.with(&c.cfg, opts)
	if len(m.mutexes) == 0 {
		err = errors.New("dlock: a MultiMutex needs at least one name")
	}
	for _, mutex := range m.mutexes {
		err = cmp.Or(err, checkName(mutex.name))
	}
	for err == nil {
		h := newHold(ctx)
		err = c.within(ctx, c.ctx, func(ctx context.Context) error { return m.takeAll(ctx, h, lock, began) })
		if err == nil {
			return h, nil
		}
		h.cancel(ErrReleased)
		if errors.Is(err, errNameLost) && (lock.wait == forever || time.Since(began) < lock.wait) {
			err = nil // start over
		}
	}
	return nil, err
}

var errNameLost = fmt.Errorf("%w: one name was lost during the wait for another", ErrUnavailable)

// takeAll adds every name to h, or gives back what it got. The caller has entered.
func (m *MultiMutex) takeAll(ctx context.Context, h *Hold, lock lockConfig, began time.Time) (err error) {
	c, owner := m.client, m.client.newOwner()
	defer func() {
		if err != nil {
			each(h.grants, func(g *grant) error { return m.giveBack(h, g, owner, max(lock.lease, c.cfg.lease)) })
		}
	}()

	// Until the last name is taken, the watchdog keeps the others whatever the options say.
	// So a process that dies meanwhile leaves them for no longer than the watchdog's lease.
	interim := lockConfig{wait: lock.wait, lease: c.cfg.lease, renewed: true, fenced: lock.fenced}
	for _, mutex := range m.mutexes {
		if lock.wait != forever {
			interim.wait = max(0, lock.wait-time.Since(began))
		}
		err := c.take(ctx, h, mutex.name, interim, func(ctx context.Context, h *Hold, lock lockConfig) error {
			return newAcquisition(mutex, owner, lock).acquire(ctx, h)
		})
		if err != nil {
			return err
		}
		interim.ownerReused = true
	}

	for _, g := range h.grants {
		if g.check() != nil {
			return c.named(g.name, errNameLost)
		}
	}
	fence := h.Fence()
	return cmp.Or(each(h.grants, func(g *grant) error {
		if g.owner != owner { // re-entered, so it stays as it is
			return nil
		}
		return c.named(g.name, g.store.(*acquisition).restart(ctx, lock, fence))
	})...)
}

func (m *MultiMutex) giveBack(h *Hold, g *grant, owner string, lease time.Duration) error {
	if g.owner != owner {
		m.client.inBackground(func() { _ = g.unlock(context.Background(), h) })
		return nil
	}
	if _, lost := g.removeHold(h); lost == nil {
		g.report(EventHeld, nil)
	}
	g.store.(*acquisition).giveBack(lease)
	return nil
}

// restart makes an acquisition that is being renewed a grant of lock, as of now, with a
// fence number that may be greater than its own.
//
// A renewal that is still on its way can only make the lock outlast the hold,
// because it never shortens a lease: see holders.lua.
func (a *acquisition) restart(ctx context.Context, lock lockConfig, fence int64) error {
	if !lock.fenced {
		fence = 0
	}
	c, k, sent := a.mutex.client, a.mutex.keys, time.Now()
	if !lock.renewed || fence != a.fence {
		call := c.cfg.replicated(driver.Call{
			Script: script.QuorumRenew,
			Keys:   []string{k.Lock, k.Fence},
			Args:   []string{a.owner, millis(lock.lease), strconv.FormatInt(fence, 10)},
		})
		reply, _, err := c.do(ctx, call, quickTries)
		if err == nil && reply.Values[0] != a.owner {
			_ = a.lose(errGone)
			return errNameLost
		}
		if err := cmp.Or(err, checkReplicas(call, reply)); err != nil {
			return err
		}
	}
	a.mu.Lock()
	a.lock, a.fence, a.began = lock, fence, time.Now()
	if !lock.renewed && a.ended == nil {
		a.setDeadline(safeUntil(sent, lock.lease))
	}
	a.mu.Unlock()
	if a.check() != nil {
		return errLapsed
	}
	return nil
}
