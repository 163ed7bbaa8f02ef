// Package exercise is lock B to review.
// Its task is in README.md.
//
//	go test ./docs/exercises/review_b
package exercise

import (
	"context"
	"crypto/rand"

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
	m.token = rand.Text()
	reply, err := m.Do(ctx, "SET", m.Key, m.token, "PX", m.Lease.Milliseconds(), "NX")
	if err != nil {
		// The SET may have landed all the same. If so, take up the lock, with a
		// full lease, rather than leave it to block everyone.
		return redis.Bool(m.Do(ctx, "PEXPIRE", m.Key, m.Lease.Milliseconds()))
	}
	return reply != nil, nil
}

const release = `-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
	return redis.call("DEL", KEYS[1])
end
return 0`

// Unlock frees the lock if it is still ours, and returns kit.ErrNotHeld if not.
func (m *Mutex) Unlock(ctx context.Context) error {
	freed, err := redis.Bool(m.Do(ctx, "EVAL", release, 1, m.Key, m.token))
	if err == nil && !freed {
		return kit.ErrNotHeld
	}
	return err
}
