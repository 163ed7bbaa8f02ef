package dlock

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/keys"
)

// A Mutex is a fair lock: waiters get it in the order in which they reached
// Redis. It is only a name, cheap to make and safe to share between goroutines,
// which exclude each other just as processes do.
type Mutex struct {
	client *Client
	name   string
	keys   *keys.Set
}

// Mutex returns the lock called name, which may be any text of 1 to 1024 bytes
// that does not end like one of dlock's own keys, such as ":dlock:queue".
func (c *Client) Mutex(name string) *Mutex {
	return &Mutex{client: c, name: name, keys: keys.For(c.cfg.prefix + name)}
}

// Lock waits for the lock until ctx ends or the time given by [WithWait] is up.
// ctx bounds only the wait: the hold lasts until it is unlocked or lost.
//
// A string with a TTL at the lock's key, which is how redsync and redislock store a
// lock, counts as a holder. Any other data there is an error, and is left alone.
//
// If Redis cannot be reached at first, Lock returns [ErrUnavailable]. Once in
// the queue it rides out an outage. After any error the lock is not held, and
// whatever Redis may have granted is given back, in the background if need be.
func (m *Mutex) Lock(ctx context.Context, opts ...LockOption) (*Hold, error) {
	return m.acquire(ctx, lockConfig{wait: forever}, opts)
}

// TryLock is Lock with a default wait of zero. It returns [ErrNotAcquired] if
// the lock is held or others are queued for it.
func (m *Mutex) TryLock(ctx context.Context, opts ...LockOption) (*Hold, error) {
	return m.acquire(ctx, lockConfig{}, opts)
}

// An RWMutex is a [Mutex] that any number of readers can hold together, each
// with a lease of its own. Readers and writers stand in one queue, so neither
// starves. A Mutex of the same name is its write lock.
type RWMutex struct {
	Mutex
}

// RWMutex returns the read-write lock called name.
func (c *Client) RWMutex(name string) *RWMutex {
	return &RWMutex{*c.Mutex(name)}
}

// RLock is [Mutex.Lock] for a reader. It waits behind any writer that came
// earlier, so a reader that needs the lock again must use [Reentrant].
func (rw *RWMutex) RLock(ctx context.Context, opts ...LockOption) (*Hold, error) {
	return rw.acquire(ctx, lockConfig{wait: forever, shared: true}, opts)
}

// TryRLock is RLock with a default wait of zero.
func (rw *RWMutex) TryRLock(ctx context.Context, opts ...LockOption) (*Hold, error) {
	return rw.acquire(ctx, lockConfig{shared: true}, opts)
}

// maxName bounds what a request, whose key often comes from a stranger, can cost.
const maxName = 1024

var (
	errNoName     = errors.New("dlock: the name is empty")
	errLongName   = fmt.Errorf("dlock: the name is longer than %d bytes", maxName)
	errHelperName = errors.New(`dlock: the name ends like a key of dlock's own, such as ":dlock:queue"`)
)

func checkName(name string) error {
	switch {
	case name == "":
		return errNoName
	case len(name) > maxName:
		return errLongName
	case keys.IsHelper(name):
		return errHelperName
	default:
		return nil
	}
}

func (m *Mutex) acquire(ctx context.Context, defaults lockConfig, opts []LockOption) (*Hold, error) {
	return m.client.acquire(ctx, m.name, defaults, opts, func(ctx context.Context, h *Hold, lock lockConfig) error {
		return newAcquisition(m, m.client.newOwner(), lock).acquire(ctx, h)
	})
}

// scriptKeys returns the keys that grant.lua lists.
func (m *Mutex) scriptKeys(owner string) []string {
	k := m.keys
	list := []string{k.Lock, k.Readers, k.Queue, k.Waiters, k.Fence, k.Receipt(owner)}
	if m.client.cfg.redisson {
		list = append(list, k.Yield())
	}
	return list
}
