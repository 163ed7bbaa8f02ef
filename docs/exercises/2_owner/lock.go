// Package exercise is exercise 2: stop deleting others' locks.
// Its task is in README.md.
//
//	go test ./docs/exercises/2_owner
package exercise

import (
	"context"

	"github.com/lockrace/lockrace/docs/exercises/internal/kit"
)

// A Mutex is one contender for the lock.
type Mutex struct {
	kit.Client // Key, Lease and Do
}

// New returns a contender.
func New(c kit.Client) kit.Lock { return &Mutex{Client: c} }

// TryLock takes the lock if it is free, and reports whether it did.
func (m *Mutex) TryLock(ctx context.Context) (bool, error) {
	reply, err := m.Do(ctx, "SET", m.Key, 1, "PX", m.Lease.Milliseconds(), "NX")
	if err != nil || reply == nil {
		return false, err
	}
	return true, nil
}

// Unlock frees the lock if it is still ours, and returns kit.ErrNotHeld if not.
func (m *Mutex) Unlock(ctx context.Context) error {
	// TODO: whose lock is this? A value comes from Do as a []byte, which never
	// equals a string. redis.String(m.Do(...)), from redigo, converts it.
	_, err := m.Do(ctx, "DEL", m.Key)
	return err
}
