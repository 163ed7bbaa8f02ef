package v3_test

import (
	"testing"

	"github.com/lockrace/lockrace/race_harness/locktest"
	v3 "github.com/lockrace/lockrace/v3_token_owner"
)

// Each race below pins a flaw: green means "failed as predicted". Watch them
// with go test -v -run Race, or set LOCKRACE_STRICT=1 to demand a correct lock.

func newLock(env locktest.Env) locktest.Locker { return v3.New(env.Pool, env.Key, env.Lease) }

func TestRaceLateUnlockLeavesTheNextLockAlone(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-work",
		Harm:     []string{locktest.LostUpdate},
		Causes:   []string{"lease-too-short"},
		Story:    "A's lease ran out while it was still working, so B overwrote A's update.",
		Next:     "the delay comes between the check and the delete.",
	}, locktest.WithName("v3"))
}

func TestRaceLockChangesHandsBetweenGETAndDEL(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-release",
		Harm:     []string{locktest.LostUpdate, locktest.ForeignDelete},
		Causes:   []string{"split-release"},
		Story:    "The lock changed hands between A's check and its delete, so A deleted B's.",
		Next:     "v4_lua_release checks and deletes in one script.",
	}, locktest.WithName("v3"))
}
