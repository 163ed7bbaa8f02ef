package v5_test

import (
	"context"
	"testing"
	"time"

	"github.com/lockrace/lockrace/race_harness/locktest"
	v5 "github.com/lockrace/lockrace/v5_watchdog"
)

// Each race below pins a flaw: green means "failed as predicted". Watch them
// with go test -v -run Race, or set LOCKRACE_STRICT=1 to demand a correct lock.

func newLock(env locktest.Env) locktest.Locker { return v5.New(env.Pool, env.Key, env.Lease) }

func newFenced(env locktest.Env) locktest.Locker { return v5.NewFenced(env.Pool, env.Key, env.Lease) }

// fixedLease names a lease, which turns the watchdog off.
type fixedLease struct {
	*v5.Mutex
	lease time.Duration
}

func (f fixedLease) Lock(ctx context.Context) error {
	for {
		if ok, err := f.TryLockFor(ctx, 10*f.lease, f.lease); ok || err != nil {
			return err
		}
	}
}

func newFixedLease(env locktest.Env) locktest.Locker {
	return fixedLease{v5.New(env.Pool, env.Key, v5.DefaultLease), env.Lease}
}

func TestRaceSlowWorkIsCovered(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-work",
		Story:    "A renewed the lease while it worked",
		Next:     "the caller names a lease.",
	}, locktest.WithName("v5"))
}

func TestRaceExplicitLeaseBringsTheFlawBack(t *testing.T) {
	locktest.Predict(t, newFixedLease, locktest.Prediction{
		Scenario: "slow-work",
		Harm:     []string{locktest.LostUpdate},
		Causes:   []string{"lease-too-short"},
		Story:    "A's lease ran out while it was still working, so B overwrote A's update.",
		Next:     "the holder dies, and its watchdog with it.",
	}, locktest.WithName("v5-lease"))
}

func TestRaceCrashIsSurvived(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "crash",
		Story:    "A died without unlocking, but B got the lock after it",
		Next:     "the holder hangs, but its watchdog does not.",
	}, locktest.WithName("v5"))
}

func TestRaceHungHolderIsRenewedForEver(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "hung-holder",
		Harm:     []string{locktest.Deadlock},
		Causes:   []string{"endless-renewal"},
		Story:    "A makes no progress, but its lease is renewed for ever",
		Next:     "the holder and its watchdog are cut off together.",
	}, locktest.WithName("v5"))
}

func TestRacePausedHolderWritesLate(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "pause",
		Harm:     []string{locktest.LostUpdate},
		Causes:   []string{"paused-holder"},
		Story:    "A's lease ran out while it was cut off, so A overwrote B's update.",
		Next:     "Redis itself loses the lock.",
	}, locktest.WithName("v5"))
}

func TestRaceFailoverGrantsTheLockTwice(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "failover",
		Harm:     []string{locktest.LostUpdate},
		Causes:   []string{"lock-forgotten"},
		Story:    "Redis forgot A's lock, so B overwrote A's update.",
		Next:     "fence.go has the store refuse a stale holder.",
	}, locktest.WithName("v5"))
}

func TestRaceFenceStopsAPausedHolder(t *testing.T) {
	locktest.Predict(t, newFenced, locktest.Prediction{
		Scenario: "pause",
		Causes:   []string{"paused-holder"},
		Story:    "refused A's write, so no update was lost",
		Next:     "the same fence, in a failover.",
	}, locktest.WithName("v5-fenced"))
}

func TestRaceFenceSurvivesAFailover(t *testing.T) {
	locktest.Predict(t, newFenced, locktest.Prediction{
		Scenario: "failover",
		Causes:   []string{"lock-forgotten"},
		Story:    "refused B's read and A's write, so no update was lost",
		Next:     "v5_watchdog/dlock is this lock, made ready for services.",
	}, locktest.WithName("v5-fenced"))
}
