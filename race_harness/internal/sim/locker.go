package sim

import (
	"context"
	"errors"
	"net"
	"reflect"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
)

// A Lock is a lock under test, and the work that it protects.
type Lock struct {
	Name     string // a label for people and schedule strings
	New      func(Env) Locker
	Servers  int // independent servers that it needs; zero means one
	Workload workload.Workload
	// Focus names a file, if the lines to show are those that lead to a command
	// from there, and not those that send it.
	Focus string

	profile *profile // set by Calibrate
}

// Env is what one worker builds its Locker from. locktest.Env documents it.
type Env struct {
	Pool   *redis.Pool
	Dial   func(context.Context) (net.Conn, error)
	Key    string
	Lease  time.Duration
	Now    func() time.Time
	Worker string
	Pools  []*redis.Pool
	Dials  []func(context.Context) (net.Conn, error)
}

// A Locker is one worker's handle on the lock under test. It may also be an
// io.Closer, a Fencer, a Checker, a Process or a CallSite.
type Locker interface {
	Lock(context.Context) error
	Unlock(context.Context) error
}

// What a Locker may say with an error. Only the exercises' judges ask.
var (
	ErrBusy    = errors.New("lock is busy")
	ErrNotHeld = errors.New("lock not held")
)

// A Fencer has its worker use the fenced store.
type Fencer interface{ Fence() int64 }

// A Checker has its worker ask before each write, and start over on a no.
type Checker interface {
	StillHeld(context.Context) (bool, error)
}

// A Process is a Locker whose code runs in a process of its own, so that faults
// can be real. The driver's goroutine calls Kill, Freeze and Thaw.
type Process interface {
	Kill()
	Freeze()
	Thaw()
	// HasFence reports whether the latest Lock gave a fence, which a process
	// shows only then.
	HasFence() bool
}

type abortKey struct{}

// Abort ends the race that ctx belongs to with err, as a panic in a Go lock does.
// It returns err.
func Abort(ctx context.Context, err error) error {
	if w, ok := ctx.Value(abortKey{}).(*worker); ok {
		w.fail(err)
	}
	return err
}

// checkLocker catches an optional method that would silently go unused.
func checkLocker(lock Locker) error {
	if lock == nil {
		return errors.New("the lock's constructor returned nil")
	}
	if _, ok := lock.(Fencer); !ok && reflect.ValueOf(lock).MethodByName("Fence").IsValid() {
		return errors.New("the lock's Fence method must be Fence() int64")
	}
	if _, ok := lock.(Checker); !ok && reflect.ValueOf(lock).MethodByName("StillHeld").IsValid() {
		return errors.New("the lock's StillHeld method must be StillHeld(context.Context) (bool, error)")
	}
	return checkCallSite(lock)
}
