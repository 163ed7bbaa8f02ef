// Package dlock provides distributed locks on Redis for real services: the
// watchdog lesson, grown up.
//
//	client, err := dlock.Open("redis://localhost:6379")
//	...
//	hold, err := client.Mutex("invoice:42").Lock(ctx, dlock.WithWait(5*time.Second))
//	if err != nil {
//		return err // ErrNotAcquired, ErrUnavailable, ctx.Err(), ...
//	}
//	err = work(hold.Context()) // ends if the lock may be lost
//	return errors.Join(err, hold.Unlock(ctx))
//
// A [Mutex] or [RWMutex] serves its waiters in order, and a release hands the
// lock straight to the next. A [MultiMutex] takes several names together. A
// watchdog renews each [Hold] while its process lives. A [Guard] runs a function
// or an HTTP handler under a lock.
//
// No lock with a lease can stop a holder that is paused past its lease, or whose
// lock a failover forgot, from working on beside the next one. Where that must
// not damage data, use [WithFence] and have the store check the number, as a
// [FencedValue] does.
//
// Redis must be 6.2 or later, and must not evict keys: see [WithEvictionRisk].
package dlock
