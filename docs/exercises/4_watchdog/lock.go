// Package exercise is exercise 4: write the watchdog.
// Its task is in README.md.
//
// Use the time package as usual. The judge's clock is simulated, and stands still
// while a goroutine waits for a sync.Mutex: so hold none across Do.
//
//	go test ./docs/exercises/4_watchdog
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
	token := rand.Text()
	reply, err := m.Do(ctx, "SET", m.Key, token, "PX", m.Lease.Milliseconds(), "NX")
	if err != nil || reply == nil {
		return false, err
	}
	m.token = token
	// TODO: start the watchdog. ctx ends as soon as TryLock returns.
	return true, nil
}

const release = `-- release: KEYS[1] is the lock, ARGV[1] our token.
if redis.call("GET", KEYS[1]) == ARGV[1] then
	return redis.call("DEL", KEYS[1])
end
return 0`

// Unlock frees the lock if it is still ours, and returns kit.ErrNotHeld if not.
func (m *Mutex) Unlock(ctx context.Context) error {
	// TODO: stop the watchdog.
	freed, err := redis.Bool(m.Do(ctx, "EVAL", release, 1, m.Key, m.token))
	if err == nil && !freed {
		return kit.ErrNotHeld
	}
	return err
}
