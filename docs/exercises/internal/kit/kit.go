// Package kit is what the exercises' locks are built from, so that each file
// holds only what is to be learned.
package kit

import (
	"context"
	"time"

	"github.com/lockrace/lockrace/race_harness/exercisetest"
)

// ErrNotHeld is Unlock's answer when the lock has expired or is someone else's.
var ErrNotHeld = exercisetest.ErrNotHeld

// A Client is one worker's way to Redis.
type Client struct {
	Key   string        // where the lock is stored
	Lease time.Duration // how long it should outlive a dead holder

	// Do sends one command, from any goroutine. A nil reply is (nil, nil), a
	// value is a []byte, and a number is an int64.
	// Other clients' commands may run between two calls, and the two may use
	// different connections. After an error, the command may or may not have run.
	Do func(ctx context.Context, command string, args ...any) (any, error)

	// Conn returns one connection to keep, as WATCH and MULTI need. Close it.
	Conn func() Conn
}

// A Conn is one connection to Redis, for one goroutine.
type Conn interface {
	Do(ctx context.Context, command string, args ...any) (any, error)
	Close() error
}

// A Lock is one worker's contender. The worker calls TryLock each tenth of a
// lease until it succeeds, works, calls Unlock, and may then start again.
type Lock interface {
	// TryLock takes the lock if it is free, and reports whether it did. A busy
	// lock is (false, nil); a command that failed is an error. Its context ends
	// as soon as it returns, as one with a timeout would.
	TryLock(context.Context) (bool, error)
	Unlock(context.Context) error
}
