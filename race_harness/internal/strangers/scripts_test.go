package strangers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/starlock"
)

func scripted(t *testing.T, script string) sim.Lock {
	lock, err := starlock.Compile("lock.star", script)
	require.NoError(t, err)
	return lock
}

func tell(t *testing.T, lock sim.Lock, scenarioName string) (causes []string, words string) {
	return tellWith(t, race.Standard(), lock, scenarioName)
}

// tellSmall is for a deadlock, in which many waiters would poll for a long time.
func tellSmall(t *testing.T, scenarioName, script string) (causes []string, words string) {
	small := race.Standard()
	small.Workers, small.Increments = 2, 1
	return tellWith(t, small, scripted(t, script), scenarioName)
}

func tellWith(t *testing.T, settings race.Settings, lock sim.Lock, scenarioName string) (causes []string, words string) {
	against, err := scenario.Find(scenarioName)
	require.NoError(t, err)
	o, story, err := settings.Race(lock, against).Tell(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	return o.Verdict.CauseNames(), story.Totals + " " + story.Note + " " + story.Conclusion + " " + story.Cure
}

// bugsWithNoFault searches with workers that come back for the lock.
func bugsWithNoFault(t *testing.T, lock sim.Lock) (bugs []string) {
	s := search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: lock}}.Deeper()[0]
	result, err := s.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	for _, f := range result.Bugs {
		bugs = append(bugs, string(f.Bug))
	}
	return bugs
}

func TestAWaiterThatCountsUpDoesNotBecomeTheOwner(t *testing.T) {
	lock := scripted(t, `
def lock(me):
    while redis("INCR", KEY) != 1:
        sleep(100)
    redis("PEXPIRE", KEY, LEASE_MS)

def unlock(me):
    redis("DEL", KEY)`)
	causes, _ := tell(t, lock, "clock-skew")
	assert.Empty(t, causes)
	assert.Empty(t, bugsWithNoFault(t, lock))
	causes, _ = tell(t, lock, "slow-release")
	assert.Contains(t, causes, "unchecked-release")
}

func renewing(renewal string) string {
	return `
def lock(me):
    me.token = random_token()
    while not redis("SET", KEY, me.token, "NX", "PX", LEASE_MS):
        sleep(100)
    me.watchdog = every(300, lambda: ` + renewal + `)

def unlock(me):
    me.watchdog.stop()
    redis("EVAL", "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])", 1, KEY, me.token)`
}

func TestARenewalThatArrivesAfterUnlockIsStillARenewal(t *testing.T) {
	unchecked := scripted(t, renewing(`redis("SET", KEY, me.token, "XX", "PX", LEASE_MS)`))
	assert.Equal(t, []string{"unchecked-renewal"}, bugsWithNoFault(t, unchecked))

	split := scripted(t, renewing(`redis("GET", KEY) == me.token and redis("SET", KEY, me.token, "PX", LEASE_MS)`))
	causes, words := tell(t, split, "slow-work")
	assert.Equal(t, []string{"split-renewal"}, causes)
	assert.Contains(t, words, "locked again between its check and its renewal")
}

func TestARenewalThatRemovesTheTTLIsNotTakenForAWaitersWrite(t *testing.T) {
	lock := scripted(t, renewing(`redis("EVAL", "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('SET', KEYS[1], ARGV[1])", 1, KEY, me.token)`))
	causes, words := tell(t, lock, "crash")
	assert.Equal(t, []string{"no-expiry"}, causes)
	assert.Contains(t, words, "must set the TTL again. See v5,")
}

func TestAWatchdogThatOutlivesUnlockIsShownV5(t *testing.T) {
	lock := scripted(t, `
def lock(me):
    token = random_token()
    while not redis("SET", KEY, token, "NX", "PX", LEASE_MS):
        sleep(100)
    me.token = token
    every(300, lambda: redis("EVAL", "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], 1000)", 1, KEY, token))

def unlock(me):
    redis("EVAL", "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])", 1, KEY, me.token)`)
	bounds := search.Bounds{Workers: 1, Increments: 2, Lease: time.Second, Faults: 1, FaultKinds: []schedule.Kind{schedule.Lose}}
	result, err := search.Search{Bounds: bounds, Config: sim.Config{Lock: lock}}.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	require.Len(t, result.Bugs, 1)
	assert.Contains(t, race.TellFinding(lock.Name, result.Bugs[0]).Story.Cure, "even when its release fails. See v5,")
}

func TestAPauseThatTheLockOutlastsSaysWhyItWasNotTried(t *testing.T) {
	_, words := tell(t, scripted(t, `
def lock(me):
    while not redis("SET", KEY, 1, "NX", "EX", LEASE_MS):
        sleep(100)

def unlock(me):
    redis("DEL", KEY)`), "pause")
	assert.Contains(t, words, "not tried. The holder was held up, but meanwhile no other worker found that its lease had run out.")
}
