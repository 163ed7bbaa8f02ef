package locktest

import (
	"errors"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// An Option changes a race or a search. Each ignores those that do not concern
// it, so one list can serve both.
type Option func(*options)

type options struct {
	lock    sim.Lock
	race    race.Settings
	work    *time.Duration
	bounds  search.Bounds
	timeout time.Duration
	bounded bool // an option has set one of the bounds
	quiet   bool
	err     error
}

func newOptions(t *testing.T, newLock func(Env) Locker, opts []Option) options {
	t.Helper()
	o := options{
		lock: sim.Lock{Name: "custom", New: func(env sim.Env) sim.Locker { return newLock(Env(env)) }},
		race: race.Standard(), bounds: search.DefaultBounds(), timeout: time.Minute,
	}
	for _, opt := range opts {
		opt(&o)
	}
	check(t, o.err)
	return o
}

func (o options) raceAgainst(s scenario.Scenario) race.Race {
	r := o.race.Race(o.lock, s)
	if o.work != nil {
		return r.WithWork(*o.work)
	}
	return r
}

func (o *options) require(ok bool, format string, args ...any) {
	if !ok {
		o.err = errors.Join(o.err, fmt.Errorf(format, args...))
	}
}

var lockName = regexp.MustCompile(`^[\w-]{1,40}$`)

// WithName names the lock in stories and schedule strings: up to 40 letters,
// digits, - and _. The default is "custom".
func WithName(name string) Option {
	return func(o *options) {
		o.require(lockName.MatchString(name), "name %q: want 1 to 40 letters, digits, - and _", name)
		o.lock.Name = name
	}
}

// WithWorkers sets the number of contenders: for Run 1 to 100 (default 10),
// for Explore 1 to 8 (default 2).
func WithWorkers(n int) Option {
	return func(o *options) { o.race.Workers, o.bounds.Workers, o.bounded = n, n, true }
}

// WithIncrements sets each worker's increments: for Run 1 to 1000 (default 10),
// for Explore 1 to 10 (default 1).
func WithIncrements(n int) Option {
	return func(o *options) { o.race.Increments, o.bounds.Increments, o.bounded = n, n, true }
}

// WithLease sets Env.Lease, by which the faults are timed: 100 ms to an hour.
// The default is a second.
func WithLease(d time.Duration) Option {
	return func(o *options) { o.race.Lease, o.bounds.Lease = d, d }
}

// WithServers gives the lock 1 to 9 independent servers, in Env.Pools and
// Env.Dials. A failover strikes one of them.
func WithServers(n int) Option {
	return func(o *options) {
		o.require(n != 0, "servers: got 0, want 1 to %d", sim.MaxServers)
		o.lock.Servers = n
	}
}

// WithWork sets the time between a holder's read and its write in Run. The
// default is 10 ms, or in slow-work 1.5 leases; if the lock asks Redis for a
// longer TTL than its lease, 1.5 times that.
func WithWork(d time.Duration) Option { return func(o *options) { o.work = &d } }

// WithSeed picks another interleaving for Run. The default is 1.
func WithSeed(seed int64) Option { return func(o *options) { o.race.Seed = seed } }

// WithPreemptions bounds how often, in one schedule, Explore switches away from
// a worker that could go on. The default is 2.
func WithPreemptions(n int) Option {
	return func(o *options) { o.bounds.Preemptions, o.bounded = n, true }
}

// WithFaults bounds the faults in one of Explore's schedules. The default is 1.
func WithFaults(n int) Option { return func(o *options) { o.bounds.Faults, o.bounded = n, true } }

// WithFaultKinds chooses Explore's faults from "stall", "crash", "drop", "lose",
// "skew", "lag" and "forget". The default is all but "forget".
func WithFaultKinds(kinds ...string) Option {
	return func(o *options) {
		parsed, err := search.ParseFaultKinds(kinds)
		o.bounds.FaultKinds, o.bounded, o.err = parsed, true, errors.Join(o.err, err)
	}
}

// WithTimeout stops Explore after this much real time, with Complete false.
// The default is a minute.
func WithTimeout(d time.Duration) Option {
	return func(o *options) {
		o.require(d > 0, "timeout: got %v, want a positive duration", d)
		o.timeout = d
	}
}

// WithFencedStore replaces the Lua scripts that read and write the counter for
// a Locker that has a Fence. In both, KEYS[1] is the counter, KEYS[2] is theirs
// to use, and ARGV[1] is the fence. read returns the counter; write sets it to
// ARGV[2]. Either refuses with redis.error_reply("STALE"), and the worker then
// starts over.
func WithFencedStore(read, write string) Option {
	return func(o *options) {
		o.require(read != "" && write != "", "fenced store: want two scripts, got an empty one")
		o.lock.Workload.ReadScript, o.lock.Workload.WriteScript = read, write
	}
}

// Quiet keeps the stories out of the test's output. They are still returned.
func Quiet() Option { return func(o *options) { o.quiet = true } }
