package dlock

import (
	"errors"
	"fmt"
	"log/slog"
	"time"
)

const minLease = 10 * time.Millisecond // release_fast.lua relies on it

// An Option configures a [Client].
type Option func(*config) error

type config struct {
	connection connectionConfig

	lease          time.Duration // of a hold that the watchdog renews
	timeout        time.Duration // of one request
	prefix         string
	reporter       *reporter
	redisson       bool
	evictionRisk   bool
	replicas       int
	replicaTimeout time.Duration
}

func newConfig(opts []Option) (config, error) {
	cfg := config{lease: 30 * time.Second, reporter: new(reporter), connection: connectionConfig{poolSize: 16, healthCheck: 30 * time.Second}}
	for _, opt := range opts {
		if err := opt(&cfg); err != nil {
			return config{}, err
		}
	}
	if cfg.timeout == 0 {
		cfg.timeout = min(max(cfg.lease/3, time.Second), 3*time.Second)
	}
	return cfg, nil
}

// WithWatchdog sets the lease that the watchdog renews each time a third of it
// has passed. It is how long a dead process can keep others waiting. The
// default is 30 s, the minimum 10 ms.
func WithWatchdog(lease time.Duration) Option {
	return func(cfg *config) error {
		cfg.lease = lease.Truncate(time.Millisecond)
		return atLeast(minLease, "WithWatchdog", lease)
	}
}

// WithPrefix puts prefix, as it is, before the name of every key.
func WithPrefix(prefix string) Option {
	return func(cfg *config) error {
		cfg.prefix = prefix
		return nil
	}
}

// WithLogger logs lost holds and failed background work at level Warn, and
// every other [Event] at level Debug. By default nothing is logged. The logger is
// called as the hook is: see [WithHook].
func WithLogger(logger *slog.Logger) Option {
	return func(cfg *config) error {
		if logger == nil {
			return errors.New("dlock: WithLogger: the logger is nil")
		}
		cfg.reporter.logger = logger
		return nil
	}
}

// WithHook calls hook for every [Event], to feed metrics. The calls are made in
// order, on a goroutine of their own, so a hook that is slow costs no lease. Lock
// and Unlock wait up to 50 ms for their own event. Events beyond a backlog of
// 100,000 are dropped. A panic is recovered and logged, by [slog.Default] if there
// is no [WithLogger].
func WithHook(hook func(Event)) Option {
	return func(cfg *config) error {
		cfg.reporter.hook = hook
		return nil
	}
}

// WithReplicas makes a grant or a renewal count only once n replicas have
// acknowledged it, waiting at most timeout for them (Redis's WAIT). A grant
// that they do not acknowledge is given back, and Lock returns
// [ErrNotReplicated]. The lock then survives a failover to one of those
// replicas, though not to any other. If that replica's clock is ahead of the
// master's, it ends the lease early by as much, and the holder is not told.
func WithReplicas(n int, timeout time.Duration) Option {
	return func(cfg *config) error {
		if n < 0 {
			return fmt.Errorf("dlock: WithReplicas: the number of replicas, %d, is negative", n)
		}
		cfg.replicas, cfg.replicaTimeout = n, timeout
		return atLeast(time.Millisecond, "WithReplicas", timeout)
	}
}

// WithRedisson shares each Mutex with the Redisson RLock that has the same
// name, prefix included. Each side wakes the other. While Java waits for the
// lock, it gets a head start of 10 ms after each release, and no new reader joins
// those who are in. Every Client that uses such a name needs this option.
func WithRedisson() Option {
	return func(cfg *config) error {
		cfg.redisson = true
		return nil
	}
}

// WithEvictionRisk takes locks on a server that has a memory limit and a
// maxmemory-policy other than noeviction. By default Lock refuses it, with an error
// that matches [errors.ErrUnsupported]: once its memory is full it may evict a lock
// that is held, and a second holder gets in.
func WithEvictionRisk() Option {
	return func(cfg *config) error {
		cfg.evictionRisk = true
		return nil
	}
}

// A LockOption configures one acquisition.
type LockOption func(*lockConfig) error

// forever is the wait of a Lock that only its context can end.
const forever time.Duration = -1

type lockConfig struct {
	wait    time.Duration // or forever
	lease   time.Duration
	renewed bool // by the watchdog
	minHold time.Duration
	maxHold time.Duration // 0: no limit
	fenced  bool
	shared  bool // for reading

	ownerReused bool // by a MultiMutex, for each of its names
}

// with applies opts to these defaults and to the watchdog's lease.
func (lock lockConfig) with(cfg *config, opts []LockOption) (lockConfig, error) {
	lock.lease, lock.renewed = cfg.lease, true
	for _, opt := range opts {
		if err := opt(&lock); err != nil {
			return lockConfig{}, err
		}
	}
	if lock.maxHold > 0 && lock.maxHold <= lock.lease {
		lock.lease, lock.renewed = lock.maxHold, false
	}
	longest := lock.lease
	if lock.renewed {
		longest = lock.maxHold
	}
	switch {
	case lock.shared && lock.fenced:
		return lockConfig{}, errors.New("dlock: WithFence: a read hold cannot be fenced")
	case longest > 0 && lock.minHold > longest:
		return lockConfig{}, fmt.Errorf("dlock: WithMinHold: %v is longer than the %v that WithLease or WithMaxHold allows", lock.minHold, longest)
	}
	return lock, nil
}

// WithWait gives up with [ErrNotAcquired] if the lock is still busy after d.
// Zero means one try, without joining the queue.
func WithWait(d time.Duration) LockOption {
	return func(lock *lockConfig) error {
		if d < 0 {
			return fmt.Errorf("dlock: WithWait: %v is negative", d)
		}
		lock.wait = d
		return nil
	}
}

// WithLease takes the lock for d, at least 10 ms, and turns the watchdog off:
// after d the lock is free, whether or not the work is done.
func WithLease(d time.Duration) LockOption {
	return func(lock *lockConfig) error {
		lock.lease, lock.renewed = d.Truncate(time.Millisecond), false
		return atLeast(minLease, "WithLease", d)
	}
}

// WithMaxHold lets the watchdog keep the lock for no longer than d, at least
// 10 ms, so that a holder that hangs cannot block the others for ever. The
// hold's context ends just before.
func WithMaxHold(d time.Duration) LockOption {
	return func(lock *lockConfig) error {
		lock.maxHold = d.Truncate(time.Millisecond)
		return atLeast(minLease, "WithMaxHold", d)
	}
}

// WithMinHold keeps the lock taken until d after its grant, at least 10 ms, even
// if it is unlocked sooner. Unlock returns at once all the same, and Redis lets
// the lock expire, so the process may exit. Instances that wake for the same
// scheduled job within d of each other thus run it once, however short it is.
//
// A holder that dies before Unlock keeps the lock only for its lease. d may not
// be longer than [WithLease] or [WithMaxHold].
func WithMinHold(d time.Duration) LockOption {
	return func(lock *lockConfig) error {
		lock.minHold = d.Truncate(time.Millisecond)
		return atLeast(minLease, "WithMinHold", d)
	}
}

// WithFence gives the hold a fence number: see [Hold.Fence]. The lock's
// counter then stays in Redis for good. Read holds cannot be fenced.
func WithFence() LockOption {
	return func(lock *lockConfig) error {
		lock.fenced = true
		return nil
	}
}

// atLeast refuses a duration that is surely a mistake, such as a bare 30.
func atLeast(minimum time.Duration, option string, d time.Duration) error {
	if d < minimum {
		return fmt.Errorf("dlock: %s: %v is below the minimum of %v", option, d, minimum)
	}
	return nil
}
