package yourlock

import (
	"testing"

	"github.com/lockrace/lockrace/race_harness/locktest"
	mylock "github.com/lockrace/lockrace/v4_lua_release"
)

func newLock(env locktest.Env) locktest.Locker {
	return mylock.New(env.Pool, env.Key, env.Lease)
}

func TestMyLock(t *testing.T) {
	for _, scenario := range []string{"calm", "crash", "slow-release"} {
		locktest.Run(t, scenario, newLock).Expect(t) // no harm
	}
}

func TestSearchMyLock(t *testing.T) {
	search := locktest.Explore(t, newLock)
	for _, bug := range search.Bugs {
		t.Errorf("%s, in schedule %s", bug.Causes[0], bug.Schedule)
	}
	if !search.Complete {
		t.Error("the search did not finish:", search.Reasons)
	}

	// Without a fence, every lease loses an update to a stall.
	finding, _ := search.Found(locktest.LostUpdate)
	verdict := locktest.Replay(t, finding.Schedule, newLock)
	verdict.Expect(t, locktest.Failure{Kind: locktest.LostUpdate, By: "A", Victim: "B"})
}
