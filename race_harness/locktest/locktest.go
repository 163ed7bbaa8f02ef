// Package locktest races any Redis lock through lockrace's scenarios and its
// search, in simulated time, with no server:
//
//	func TestMyLock(t *testing.T) {
//		newLock := func(env locktest.Env) locktest.Locker {
//			return mylock.New(env.Pool, env.Key, env.Lease)
//		}
//		locktest.Run(t, "slow-release", newLock).Expect(t) // no failure
//		for _, f := range locktest.Explore(t, newLock).Bugs {
//			t.Error(f.Causes[0], f.Schedule)
//		}
//	}
//
// Run, Explore and Replay tell what they find in the test's output (see it
// with go test -v) and return it. They fail t only when the race itself is
// broken: a bad option, or a lock that hangs, spins, panics or leaks goroutines.
//
// The lock runs inside a testing/synctest bubble, so it uses the time package
// as usual. It must reach Redis only through its [Env].
package locktest

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A Locker is one worker's handle on the lock under test. Lock should wait
// until it has the lock; if it fails, it is called again a tenth of a lease
// later.
//
// Three more methods are used if it has them:
//
//	Close() error                            // called when the worker is done
//	Fence() int64                            // the counter's store then checks fences
//	StillHeld(context.Context) (bool, error) // asked just before each write
type Locker interface {
	Lock(context.Context) error
	Unlock(context.Context) error
}

// Env is what one worker builds its Locker from.
type Env struct {
	Pool  *redis.Pool
	Dial  func(context.Context) (net.Conn, error) // for Redis clients other than redigo
	Key   string                                  // the lock's name
	Lease time.Duration
	Now   func() time.Time // this worker's clock, skewed where the scenario says so

	// Worker is "A", "B" and so on. Use it only as a name: the search takes
	// the workers to be alike.
	Worker string

	// Pools and Dials reach each of the independent servers that [WithServers]
	// asked for. The first are Pool and Dial.
	Pools []*redis.Pool
	Dials []func(context.Context) (net.Conn, error)
}

// Scenarios returns the names that Run accepts.
func Scenarios() []string {
	var names []string
	for _, s := range scenario.All {
		names = append(names, s.Name)
	}
	return names
}

// Run races a lock through one scenario. Each of 10 workers makes its own
// Locker and then, 10 times: Lock, GET test, work, SET test, Unlock.
//
// It also calls newLock for small races before, to find where the fault does most
// harm, and after, to find the story.
func Run(t *testing.T, scenarioName string, newLock func(Env) Locker, opts ...Option) Verdict {
	t.Helper()
	o := newOptions(t, newLock, opts)
	against, err := scenario.Find(scenarioName)
	check(t, err)
	outcome, story, err := o.raceAgainst(against).Tell(t.Context(), sim.Simulated(t))
	check(t, err)

	v := verdictOf(outcome, story)
	if v.OK() && len(v.Failures) == 0 {
		o.tell(t, text.Heading(story))
	} else {
		o.tell(t, "\n"+v.Story+"\n")
	}
	return v
}

// check ends a test whose race is broken.
func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal("locktest: " + text.Plain(err.Error()))
	}
}

func (o options) tell(t *testing.T, output string) {
	if !o.quiet {
		_, _ = io.WriteString(t.Output(), text.Plain(output)) // a test's output cannot fail
	}
}
