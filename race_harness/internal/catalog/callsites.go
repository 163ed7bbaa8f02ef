package catalog

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/examples/callsite"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	v2 "github.com/lockrace/lockrace/v2_set_ex_nx"
	v5 "github.com/lockrace/lockrace/v5_watchdog"
)

// CallSites are the mistakes of docs/10-using-the-lock.md, and their fixes.
var CallSites = []Entry{
	callSite("with-lock", "a sound wrapper around v5", "calm", "", withLock),
	callSite("with-lock-v2", "the same wrapper around v2", "calm", "", withLock),
	callSite("default-lease", "the wrapper names a lease, so v5 has no watchdog", "slow-work", "with-lock", wrapper(service.WithDefaultLease)),
	callSite("early-defer", "the wrapper unlocks v5 after a TryLock that failed", "calm", "with-lock", wrapper(service.WithEarlyDefer)),
	callSite("early-defer-v2", "the wrapper unlocks v2 after a TryLock that failed", "calm", "with-lock-v2", wrapper(service.WithEarlyDefer)),
	callSite("self-call", "every second worker skips the wrapper", "calm", "self-call-fixed", withLock, service.Import),
	callSite("self-call-fixed", "every path goes through the wrapper", "calm", "", withLock, service.ImportFixed),
	callSite("two-keys", "the workers spell the lock's key in two ways", "calm", "two-keys-fixed", spellings(service.Restock)...),
	callSite("two-keys-fixed", "the key is built from one spelling", "calm", "", spellings(service.RestockFixed)...),
	callSite("late-commit", "the transaction commits after the Unlock", "slow-work", "late-commit-fixed", service.Save),
	callSite("late-commit-fixed", "the transaction commits before the Unlock", "slow-work", "", service.SaveFixed),
	callSite("goroutine", "the wrapper returns while a goroutine works", "slow-work", "goroutine-fixed", service.Submit),
	callSite("goroutine-fixed", "the wrapper waits for the goroutine", "slow-work", "", service.SubmitFixed),
	callSite("early-read", "the counter is read before the lock is taken", "calm", "early-read-fixed", service.Update),
	callSite("early-read-fixed", "the counter is read under the lock", "calm", "", service.UpdateFixed),
}

type (
	service = callsite.Service
	handler = func(service, context.Context) error
)

var withLock = wrapper(service.WithLock)

func wrapper(wrap func(service, context.Context, func(context.Context) error) error) handler {
	return func(s service, ctx context.Context) error { return wrap(s, ctx, s.Increment) }
}

func spellings(restock func(service, context.Context, string) error) []handler {
	return []handler{
		func(s service, ctx context.Context) error { return restock(s, ctx, "tea") },
		func(s service, ctx context.Context) error { return restock(s, ctx, "TEA") },
	}
}

// callSite deals handlers out to the workers in turn. Its name is that of its
// file, with -v2 at the end if its lock is v2 and not v5.
func callSite(name, summary, scenario, fix string, handlers ...handler) Entry {
	stem, onV2 := strings.CutSuffix(name, "-v2")
	names, lockFiles := []string{strings.ReplaceAll(stem, "-", "_") + ".go"}, inV5("lock.go", "watchdog.go", "lease.go")
	commits := strings.HasPrefix(name, "late-commit")
	if commits {
		names = append(names, "transaction.go")
	}
	if !strings.HasPrefix(cmp.Or(fix, name), "with-lock") { // it is no wrapper itself
		names = append(names, "with_lock.go")
	}
	if onV2 {
		lockFiles = inV2("lock.go")
	}
	e := entry(name, summary, func(env sim.Env) sim.Locker {
		return caller{handler: handlers[int(env.Worker[len(env.Worker)-1]-'A')%len(handlers)], onV2: onV2, env: env}
	}, append(folder(callsite.Source, examplesFolder+"callsite")(append(names, "service.go")...), lockFiles...)...)
	e.Scenario, e.Fix, e.Focus, e.Workload.Commits = scenario, fix, "callsite/"+names[0], commits
	return e
}

// A caller is one worker of a call site.
type caller struct {
	noLock  // the harness calls only Handle
	handler handler
	onV2    bool
	env     sim.Env
}

func (c caller) Handle(ctx context.Context, job sim.CallSiteJob) error {
	return c.handler(service{
		Store: job, Lease: c.env.Lease, Mutex: c.mutex(job, c.env.Key),
		MutexFor: func(name string) callsite.Mutex { return c.mutex(job, c.env.Key+":"+name) },
	}, ctx)
}

func (c caller) mutex(job sim.CallSiteJob, key string) callsite.Mutex {
	if c.onV2 {
		return recorded{job, withoutWatchdog{v2.New(c.env.Pool, key, c.env.Lease)}}
	}
	return recorded{job, v5.New(c.env.Pool, key, c.env.Lease)}
}

type withoutWatchdog struct{ *v2.Mutex }

func (withoutWatchdog) TryLockFor(context.Context, time.Duration, time.Duration) (bool, error) {
	return false, errors.ErrUnsupported
}

// recorded is a Mutex whose calls go into the history.
type recorded struct {
	job   sim.CallSiteJob
	mutex callsite.Mutex
}

func (r recorded) Lock(ctx context.Context) error { return r.job.Lock(ctx, r.mutex.Lock) }

func (r recorded) TryLock(ctx context.Context) (bool, error) { return r.try(ctx, r.mutex.TryLock) }

func (r recorded) TryLockFor(ctx context.Context, wait, lease time.Duration) (bool, error) {
	return r.try(ctx, func(ctx context.Context) (bool, error) { return r.mutex.TryLockFor(ctx, wait, lease) })
}

func (r recorded) Unlock(ctx context.Context) error { return r.job.Unlock(ctx, r.mutex.Unlock) }

func (r recorded) try(ctx context.Context, try func(context.Context) (bool, error)) (ok bool, err error) {
	_ = r.job.Lock(ctx, func(ctx context.Context) error { // it returns what this does
		ok, err = try(ctx)
		if err == nil && !ok {
			return callsite.ErrBusy
		}
		return err
	})
	return ok, err
}
