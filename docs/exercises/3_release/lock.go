// Package exercise is exercise 3: close the gap between GET and DEL.
// Its task is in README.md.
//
//	go test ./docs/exercises/3_release
package exercise

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/docs/exercises/internal/kit"
)

// A Mutex is one contender for the lock.
type Mutex struct {
	kit.Client        // Key, Lease and Do
	token      string // marks the key as ours
}

// New returns a contender.
func New(c kit.Client) kit.Lock { return &Mutex{Client: c} }

// TryLock takes the lock if it is free, and reports whether it did.
func (m *Mutex) TryLock(ctx context.Context) (bool, error) {
	token := rand.Text()
	reply, err := m.Do(ctx, "SET", m.Key, token, "PX", m.Lease.Milliseconds(), "NX")
	if err != nil || reply == nil {
		return false, err
	}
	m.token = token
	return true, nil
}

// Unlock frees the lock if it is still ours, and returns kit.ErrNotHeld if not.
func (m *Mutex) Unlock(ctx context.Context) error {
	// TODO: two commands again.
	owner, err := redis.String(m.Do(ctx, "GET", m.Key))
	if err != nil && !errors.Is(err, redis.ErrNil) {
		return err
	}
	if owner != m.token {
		return kit.ErrNotHeld
	}
	_, err = m.Do(ctx, "DEL", m.Key)
	return err
}
