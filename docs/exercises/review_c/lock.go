// Package exercise is lock C to review.
// Its task is in README.md.
//
//	go test ./docs/exercises/review_c
package exercise

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/docs/exercises/internal/kit"
)

// A Mutex is one contender for the lock.
type Mutex struct {
	kit.Client           // Key, Lease and Do
	token      string    // marks the key as ours
	asked      time.Time // the lease cannot have begun before this
}

// New returns a contender.
func New(c kit.Client) kit.Lock { return &Mutex{Client: c} }

// TryLock takes the lock if it is free, and reports whether it did.
func (m *Mutex) TryLock(ctx context.Context) (bool, error) {
	token, asked := rand.Text(), time.Now()
	reply, err := m.Do(ctx, "SET", m.Key, token, "PX", m.Lease.Milliseconds(), "NX")
	if err != nil || reply == nil {
		return false, err
	}
	m.token, m.asked = token, asked
	return true, nil
}

const release = `-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
	return redis.call("DEL", KEYS[1])
end
return 0`

// Unlock frees the lock if it is still ours, and returns kit.ErrNotHeld if not.
func (m *Mutex) Unlock(ctx context.Context) error {
	// time.Since is monotonic, and half a lease is far more than clocks drift.
	if time.Since(m.asked) < m.Lease/2 {
		_, err := m.Do(ctx, "DEL", m.Key)
		return err
	}
	freed, err := redis.Bool(m.Do(ctx, "EVAL", release, 1, m.Key, m.token))
	if err == nil && !freed {
		return kit.ErrNotHeld
	}
	return err
}
