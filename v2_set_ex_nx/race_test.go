package v2_test

import (
	"testing"

	"github.com/lockrace/lockrace/race_harness/locktest"
	v2 "github.com/lockrace/lockrace/v2_set_ex_nx"
)

// Each race below pins a flaw: green means "failed as predicted". Watch them
// with go test -v -run Race, or set LOCKRACE_STRICT=1 to demand a correct lock.

func newLock(env locktest.Env) locktest.Locker { return v2.New(env.Pool, env.Key, env.Lease) }

func TestRaceFastClockNoLongerMatters(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "clock-skew",
		Story:    "B's clock was ahead, but it was refused all the same",
		Next:     "the work outlasts the lease.",
	}, locktest.WithName("v2"))
}

func TestRaceLateUnlockDeletesTheNextLock(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-work",
		Harm:     []string{locktest.LostUpdate, locktest.ForeignDelete},
		Causes:   []string{"lease-too-short", "unchecked-release"},
		Story:    "A's lease ran out while it was still working, and then A's Unlock removed B's lock without checking whose it was.",
		Next:     "the work is quick, and only the DEL is late.",
	}, locktest.WithName("v2"))
}

func TestRaceDelayedUnlockDeletesTheNextLock(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-release",
		Harm:     []string{locktest.LostUpdate, locktest.ForeignDelete},
		Causes:   []string{"unchecked-release"},
		Story:    "A's Unlock removed B's lock without checking whose it was.",
		Next:     "v3_token_owner checks whose lock it is.",
	}, locktest.WithName("v2"))
}
