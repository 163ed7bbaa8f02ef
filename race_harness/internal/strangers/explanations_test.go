package strangers_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// The halves of v4, for a case to replace one of.
const (
	soundLock = `
def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "NX", "PX", LEASE_MS):
        sleep(100)`
	soundUnlock = `
def unlock(me):
    redis("EVAL", "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end", 1, KEY, me.token)`
)

func TestEachBugIsExplainedByWhatTheLockDid(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		bugs   map[string]string // all of them, each with some of its conclusion or cure
	}{
		"a comparison that is inverted": {soundLock + `
def unlock(me):
    if redis("GET", KEY) != me.token:
        redis("DEL", KEY)`, map[string]string{
			"unchecked-release": "read that the lock was B's, and removed it all the same",
			"release-misses":    "the lock is still there after the GET at lock.star:7",
		}},
		"a script that compares nothing": {soundLock + strings.Replace(soundUnlock, " == ARGV[1]", "", 1), map[string]string{
			"unchecked-release": "read that the lock was B's, and removed it all the same",
		}},
		"a DEL before each try, which is no late release": {strings.Replace(soundLock, "    while", "    redis('DEL', KEY)\n    while", 1) + soundUnlock, map[string]string{
			"removed-by-waiter": "do without the DEL at lock.star:4",
		}},
		"a lease given as a time": {strings.Replace(soundLock, `"PX"`, `"PXAT"`, 1) + soundUnlock, map[string]string{
			"lease-too-short": "the SET at lock.star:4 must give the key the whole lease",
		}},
		"a holder that takes its own TTL off": {soundLock + "\n    redis('PERSIST', KEY)" + soundUnlock, map[string]string{
			"no-expiry":   "a holder that writes to its lock must set the TTL again",
			"false-grant": "its lock was gone by then",
		}},
		"a waiter that loses patience after a lease": {`
def lock(me):
    me.token, start = random_token(), monotonic_ms()
    while not redis("SET", KEY, me.token, "NX", "PX", LEASE_MS):
        if monotonic_ms() - start > LEASE_MS:
            redis("DEL", KEY)
        sleep(100)` + soundUnlock, map[string]string{
			"removed-by-waiter": "do without the DEL at lock.star:6",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lock := scripted(t, c.script)
			result, err := search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: lock}, Deepen: len(c.bugs) == 1}.Run(t.Context(), sim.Simulated(t))
			require.NoError(t, err)
			assert.Len(t, result.Bugs, len(c.bugs))
			for _, f := range result.Bugs {
				require.Contains(t, c.bugs, string(f.Bug))
				story := race.TellFinding(lock.Name, f).Story
				assert.Contains(t, story.Conclusion+story.Cure, c.bugs[string(f.Bug)])
			}
		})
	}
}

func TestAConclusionNamesEachBugOfItsStory(t *testing.T) {
	_, result := explore(t, scripted(t, `
def lock(me):
    if not redis("SET", KEY, 1, "NX", "PX", LEASE_MS):
        redis("DEL", KEY)
        return False

def unlock(me):
    redis("DEL", KEY)`))
	require.Len(t, result.Bugs, 2)
	for _, f := range result.Bugs {
		for _, bug := range f.Verdict.Bugs {
			assert.Contains(t, race.TellFinding("lock.star", f).Story.Conclusion, view.Reason(bug.Reason))
		}
	}
}

func TestAWaiterIsNotBlamedAsAHolder(t *testing.T) {
	causes, words := tellSmall(t, "crash", `
def lock(me):
    while not redis("SETNX", KEY, now_ms() + LEASE_MS):
        if int(redis("GETSET", KEY, now_ms() + LEASE_MS) or 0) < now_ms():
            return
        sleep(100)

def unlock(me):
    redis("DEL", KEY)`)
	assert.Equal(t, []string{"unchecked-renewal"}, causes)
	assert.Contains(t, words, "the GETSET at lock.star:4 must change the lock only when it gets it")

	causes, _ = tellSmall(t, "failover", `
def lock(me):
    while redis("INCR", KEY) != 1:
        redis("DECR", KEY)
        sleep(100)

def unlock(me):
    redis("DECR", KEY)`)
	assert.Equal(t, []string{"unknown"}, causes, "the count is below zero, which no TTL would mend")
}

func TestATicketLocksReleaseDoesNotMiss(t *testing.T) {
	assert.Empty(t, bugsWithNoFault(t, scripted(t, `
def lock(me):
    ticket = redis("INCR", KEY + ":next")
    while int(redis("GET", KEY + ":served") or 0) + 1 != ticket:
        sleep(100)

def unlock(me):
    redis("INCR", KEY + ":served")`)))
}

func TestPollsThatWriteAreFolded(t *testing.T) {
	_, words := tellSmall(t, "crash", `
def lock(me):
    me.token = random_token()
    while True:
        redis("MULTI")
        redis("SETNX", KEY, me.token)
        redis("PEXPIRE", KEY, LEASE_MS)
        if redis("EXEC")[0]:
            return
        sleep(300)`+soundUnlock)
	assert.NotContains(t, words, "too long to show")
	assert.Contains(t, words, "Each of B's tries extended A's lock")
	assert.Contains(t, words, "a try that is refused must leave it as it is")
}
