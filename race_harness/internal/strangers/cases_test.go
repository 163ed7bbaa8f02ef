package strangers_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Each of these is a learner's first idea, or a bug from a real library.
func TestIdeasThatCouldFoolTheHarness(t *testing.T) {
	literal := design{
		acquire: acquiringBy("literal", `return redis.call("SET", KEYS[1], "locked-by-app1", "NX", "PX", ARGV[2]) and 1 or 0`),
		release: plainDelete,
	}
	for name, c := range map[string]struct {
		design
		search    string
		scenarios map[string]string
	}{
		"a longer TTL":                  {design{leases: 3}, "LO", map[string]string{"pause": "LO", "slow-work": "LO", "crash": ""}},
		"a TTL of 60 leases":            {design{leases: 60}, "LO", map[string]string{"pause": "LO", "crash": "", "hung-holder": "O"}},
		"extend, compare, delete":       {design{release: extendedRelease}, "LDO", map[string]string{"calm": ""}},
		"four tries, then overwrite":    {design{acquire: overwriteAfter(4)}, "L!D!O!", nil},
		"a literal in a script":         {literal, "LDO", map[string]string{"calm": "", "crash": ""}},
		"a constant as an argument":     {design{token: constant}, "LDO", map[string]string{"calm": "", "crash": ""}},
		"EXPIRE with milliseconds":      {design{renew: msAsSeconds}, "LXO", map[string]string{"crash": "X", "calm": ""}},
		"renewal by SET":                {design{renew: renewBySet}, "LDO", map[string]string{"pause": "LDO", "slow-work": ""}},
		"a short token":                 {design{token: shortToken, release: splitRelease}, "LDO", nil},
		"a counted token, overwritten":  {design{token: countedToken, renew: renewBySet}, "LDO", map[string]string{"pause": "LDO"}},
		"a token from INCR, no expiry":  {design{token: drawnToken, acquire: setNXThenExpire}, "LXO", map[string]string{"stale-takeover": "X"}},
		"a token from INCR":             {design{token: drawnToken}, "LO", map[string]string{"calm": "", "slow-release": ""}},
		"a waiter that asks seldom":     {design{wait: seldom}, "LO", map[string]string{"pause": "LO", "failover": "LO"}},
		"BLPOP with no end to its wait": {design{wait: blockingIn([]any{"BLPOP", "wake", 0}, "RPUSH", "wake", 1)}, "X", map[string]string{"calm": "", "crash": "X"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found, r := explore(t, c.lock())
			assert.Equal(t, c.search, found)
			assert.True(t, r.Complete, r.Reasons)
			for scenario, want := range c.scenarios {
				shown, _ := run(t, c.lock(), scenario)
				assert.Equal(t, want, shown, scenario)
			}
		})
	}
}

func TestMoreTriesThanTheSearchFollowsAreFoundOrAdmitted(t *testing.T) {
	found, r := explore(t, design{acquire: overwriteAfter(30)}.lock())
	assert.Contains(t, found, "O!")
	assert.False(t, r.Complete)
}

func TestJitterChangesNoKindOfFinding(t *testing.T) {
	found, r := explore(t, design{release: splitRelease, wait: jitter}.lock())
	assert.Equal(t, "LDO", found)
	assert.True(t, r.Sampled)
}

func TestAFastClockReachesALockThatCallsTimeNow(t *testing.T) {
	for name, format := range map[string]func(time.Time) string{
		"s":          func(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) },
		"ms":         func(at time.Time) string { return strconv.FormatInt(at.UnixMilli(), 10) },
		"µs":         func(at time.Time) string { return strconv.FormatInt(at.UnixMicro(), 10) },
		"ns":         func(at time.Time) string { return strconv.FormatInt(at.UnixNano(), 10) },
		"fractional": func(at time.Time) string { return fmt.Sprintf("%.3f", float64(at.UnixMilli())/1000) },
		"a sentence": func(at time.Time) string { return fmt.Sprintf("until %d, at least", at.UnixMilli()) },
		"ISO 8601":   func(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") },
	} {
		for _, leases := range []int{1, 4} {
			lock := design{acquire: byDeadline(name, format), leases: leases, release: plainDelete}.lock()
			calm, _ := run(t, lock, "calm")
			crashed, _ := run(t, lock, "crash")
			skewed, _ := run(t, lock, "clock-skew")
			assert.Empty(t, calm+crashed, name)
			assert.Contains(t, skewed, "O", name)
		}
	}
}

func TestAFastClockDoesNotHarmALockThatAsksRedisForTheTime(t *testing.T) {
	byServerTime := acquiring("TIME", func(ctx context.Context, l *lock) (bool, error) {
		now, err := redis.Int64s(l.do(ctx, "TIME"))
		if err != nil {
			return false, err
		}
		reply, err := l.do(ctx, "SET", l.Key, l.value, "NX", "PXAT", now[0]*1000+now[1]/1000+l.ttl.Milliseconds())
		return reply != nil, err
	})
	shown, outcome := run(t, design{acquire: byServerTime}.lock(), "clock-skew")
	assert.Empty(t, shown)
	assert.Equal(t, 1, outcome.Verdict.Faults)
}

func TestEveryBlockingCommandWakesItsWaiter(t *testing.T) {
	for _, wait := range blocking {
		lock := design{wait: wait}.lock()
		shown, outcome := run(t, lock, "calm")
		assert.Empty(t, shown, wait.name)
		assert.Equal(t, 6, outcome.Verdict.Counter, wait.name)
		assert.Less(t, outcome.Verdict.Elapsed, time.Second, "%s waited for its timeout", wait.name)
		assert.False(t, slices.ContainsFunc(outcome.History.Events, func(e history.Event) bool { return e.Kind == history.LockFailed }), wait.name)

		shown, _ = run(t, lock, "pause")
		assert.Equal(t, "LO", shown, wait.name)
	}
}

func TestAHoldThatEndsAfterTwentyLeasesIsNoDeadlock(t *testing.T) {
	limited := step("limited renewal", func(ctx context.Context, l *lock) error {
		if time.Since(l.since) > 20*l.Lease {
			return nil
		}
		return checkedRenewal.do(ctx, l)
	})
	shown, _ := run(t, design{renew: limited}.lock(), "hung-holder")
	assert.Equal(t, "O", shown)
	shown, _ = run(t, design{renew: checkedRenewal}.lock(), "hung-holder")
	assert.Equal(t, "X", shown)
}

// Refused polls that draw a number never lead to the same position twice.
func TestPollsThatChangeRedisAreSearchedCompletely(t *testing.T) {
	often := waiting("polling often", func(ctx context.Context, l *lock) error { return sleep(ctx, l.Lease/10) })
	found, r := explore(t, design{token: drawnToken, wait: often, release: splitRelease}.lock())
	assert.Equal(t, "LDO", found)
	assert.True(t, r.Complete, r.Reasons)
	assert.Less(t, r.Schedules, 3000)
}
