package v1_test

import (
	"testing"

	"github.com/lockrace/lockrace/race_harness/locktest"
	v1 "github.com/lockrace/lockrace/v1_setnx_getset"
)

// Each race below pins a flaw: green means "failed as predicted". Watch them
// with go test -v -run Race, or set LOCKRACE_STRICT=1 to demand a correct lock.

func newLock(env locktest.Env) locktest.Locker {
	m := v1.New(env.Pool, env.Key, env.Lease)
	m.Now = env.Now
	return m
}

func newBare(env locktest.Env) locktest.Locker { return v1.NewBare(env.Pool, env.Key, env.Lease) }

func newUnchecked(env locktest.Env) locktest.Locker {
	return v1.NewUnchecked(env.Pool, env.Key, env.Lease)
}

func TestRaceBareDeadlocksAfterACrash(t *testing.T) {
	locktest.Predict(t, newBare, locktest.Prediction{
		Scenario: "crash",
		Harm:     []string{locktest.Deadlock},
		Causes:   []string{"no-expiry"},
		Story:    "A never frees its lock, and the key has no TTL",
		Next:     "v1 writes a deadline, so that others can take over.",
	}, locktest.WithName("v1-bare"))
}

func TestRaceCrashIsSurvived(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "crash",
		Story:    "A died without unlocking, but B got the lock after it",
		Next:     "two workers take over at once.",
	}, locktest.WithName("v1"))
}

func TestRaceUncheckedLetsEveryoneTakeOver(t *testing.T) {
	locktest.Predict(t, newUnchecked, locktest.Prediction{
		Scenario: "stale-takeover",
		Harm:     []string{locktest.LostUpdate, locktest.ForeignDelete},
		Causes:   []string{"forced-entry", "unchecked-release"},
		Story:    "B took the lock while C's was there and alive",
		Next:     "v1 checks what GETSET returns.",
	}, locktest.WithName("v1-unchecked"))
}

func TestRaceOnlyOneTakesOver(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "stale-takeover",
		Story:    "C wrote to it just after, but stayed out",
		Next:     "the workers' clocks disagree.",
	}, locktest.WithName("v1"))
}

func TestRaceFastClockStealsTheLock(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "clock-skew",
		Harm:     []string{locktest.LostUpdate, locktest.ForeignDelete},
		Causes:   []string{"client-clock", "unchecked-release"},
		Story:    "B's fast clock said that A's lease was over",
		Next:     "v2_set_ex_nx leaves the time to Redis.",
	}, locktest.WithName("v1"))
}

func TestRaceLateUnlockDeletesTheNextLock(t *testing.T) {
	locktest.Predict(t, newLock, locktest.Prediction{
		Scenario: "slow-work",
		Harm:     []string{locktest.LostUpdate, locktest.ForeignDelete},
		Causes:   []string{"lease-too-short", "unchecked-release"},
		Story:    "A's lease ran out while it was still working, and then A's Unlock removed B's lock without checking whose it was.",
		Next:     "v2_set_ex_nx mends the clock, but not this.",
	}, locktest.WithName("v1"))
}
