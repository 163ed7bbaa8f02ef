package v4_test

import (
	"testing"

	"github.com/lockrace/lockrace/race_harness/locktest"
	v4 "github.com/lockrace/lockrace/v4_lua_release"
)

// Each race below pins a flaw: green means "failed as predicted". Watch them
// with go test -v -run Race, or set LOCKRACE_STRICT=1 to demand a correct lock.

func newLock(env locktest.Env) locktest.Locker { return v4.New(env.Pool, env.Key, env.Lease) }

func TestRaceDelayedUnlockLeavesTheNextLockAlone(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-release",
		Story:    "A's release came when the lock was already B's, and it did not delete that lock.",
		Next:     "the work outlasts the lease.",
	}, locktest.WithName("v4"))
}

func TestRaceWorkOutlastsTheLease(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-work",
		Harm:     []string{locktest.LostUpdate},
		Causes:   []string{"lease-too-short"},
		Story:    "A's lease ran out while it was still working, so B overwrote A's update.",
		Next:     "v5_watchdog renews the lease.",
	}, locktest.WithName("v4"))
}
