// Package exercise is exercise 1: make acquisition atomic.
// Its task is in README.md.
//
//	go test ./docs/exercises/1_atomic
package exercise

import (
	"context"

	"github.com/gomodule/redigo/redis"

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
	// TODO: two commands.
	won, err := redis.Bool(m.Do(ctx, "SETNX", m.Key, 1))
	if err != nil || !won {
		return false, err
	}
	_, err = m.Do(ctx, "PEXPIRE", m.Key, m.Lease.Milliseconds())
	return err == nil, err
}

// Unlock frees the lock.
func (m *Mutex) Unlock(ctx context.Context) error {
	_, err := m.Do(ctx, "DEL", m.Key)
	return err
}
