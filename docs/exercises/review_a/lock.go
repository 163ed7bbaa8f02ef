// Package exercise is lock A to review.
// Its task is in README.md.
//
//	go test ./docs/exercises/review_a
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

const acquire = `-- acquire: KEYS[1] is the lock, ARGV[1] our token, ARGV[2] the lease in ms.
local won = redis.call("SETNX", KEYS[1], ARGV[1])
redis.call("PEXPIRE", KEYS[1], ARGV[2])
return won`

// TryLock takes the lock if it is free, and reports whether it did.
func (m *Mutex) TryLock(ctx context.Context) (bool, error) {
	token := rand.Text()
	won, err := redis.Bool(m.Do(ctx, "EVAL", acquire, 1, m.Key, token, m.Lease.Milliseconds()))
	if won {
		m.token = token
	}
	return won, err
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
