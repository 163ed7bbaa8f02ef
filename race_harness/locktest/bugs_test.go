package locktest_test

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/locktest"
)

func failed(v locktest.Verdict) (kinds []string) {
	for _, f := range v.Failures {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

func TestAScenarioFindsWhatIsThereAndNoMore(t *testing.T) {
	ownLease := variant{try: func(m *mutex) (bool, error) { return m.set(m.mine, "PX", 3000) }}
	givesUp := variant{try: func(m *mutex) (bool, error) { _, err := m.setNX(); return true, err }}
	aliased := variant{token: func(*mutex) string { return "me" }, unlock: unlockBy(`local call = redis.call
		if call("GET", KEYS[1]) == ARGV[1] then return call("DEL", KEYS[1]) end return 0`)}
	for _, tt := range []struct {
		name     string
		lock     variant
		scenario string
		kind     string // none for a race with no failure
		causes   []string
		story    string
	}{
		{"a gauge hides no split", withGauge(variant{unlock: (*mutex).getThenDelete}), "slow-release", locktest.ForeignDelete, []string{"split-release"}, "move the DEL at variants_test.go:"},
		{"a gauge hides no gap", withGauge(setNXThenExpire), "stale-takeover", locktest.Deadlock, []string{"no-expiry"}, "the SETNX at variants_test.go:"},
		{"a gauge is no lock", withGauge(variant{}), "slow-release", "", nil, "did not delete that lock"},
		{"an alias for redis.call", aliased, "slow-release", locktest.ForeignDelete, []string{"shared-token"}, "{GET,DEL}"},
		{"a serialized token", serializedToken, "calm", locktest.NotReleased, []string{"release-misses"}, "removed nothing"},
		{"no release", variant{unlock: func(*mutex) error { return nil }}, "calm", locktest.NotReleased, []string{"release-misses"}, "sent nothing"},
		{"scores by the worker's clock", rankedByTime, "clock-skew", locktest.Overlap, []string{"client-clock"}, "ZADD lock @"},
		{"a lapsed holder, crash", byTheServersClock, "crash", "", nil, ""},
		{"a lapsed holder, takeover", byTheServersClock, "stale-takeover", "", nil, ""},
		{"a lapsed holder, release", byTheServersClock, "slow-release", "", nil, ""},
		{"a long sleep is no deadlock", sleepy, "calm", "", nil, ""},
		{"a long sleep hides no pause", sleepy, "pause", locktest.LostUpdate, []string{"paused-holder"}, ""},
		{"a long sleep hides no failover", sleepy, "failover", locktest.Overlap, nil, ""},
		{"a long sleep hides no slow work", sleepy, "slow-work", locktest.LostUpdate, []string{"lease-too-short"}, "its SET comes late"},
		{"a Lock that gives up and goes in", givesUp, "stale-takeover", locktest.Overlap, []string{"false-grant"}, "had not granted"},
		{"a deadline with a fraction", inSeconds, "slow-release", "", nil, ""},
		{"a lease of its own", ownLease, "slow-work", locktest.LostUpdate, []string{"lease-too-short"}, "works for 4.5s"},
		{"a reaper of orphans", reapsOrphans, "slow-work", locktest.ForeignDelete, []string{"removed-by-waiter"}, "B removed A's lock"},
		{"a sorted set, deleted", inASortedSet, "slow-release", locktest.ForeignDelete, []string{"unchecked-release"}, "that was B's lock"},
		{"a sorted set, left", inASortedSet, "stale-takeover", locktest.Deadlock, []string{"lease-too-long"}, "must give the key the lease"},
		{"a waiter's GETSET", wipesTheTTL, "crash", locktest.Deadlock, []string{"no-expiry"}, "the GETSET at variants_test.go:"},
		{"a plain renewal", plainRenewal, "pause", locktest.ForeignRenewal, []string{"paused-holder", "unchecked-renewal"}, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			v := locktest.Run(t, tt.scenario, tt.lock.new, locktest.WithWorkers(3), locktest.WithIncrements(1), locktest.Quiet())
			assert.True(t, v.Tried)
			if tt.kind == "" {
				assert.Empty(t, v.Failures, v.Story)
			} else {
				assert.Contains(t, failed(v), tt.kind, v.Story)
			}
			if tt.causes != nil {
				assert.Equal(t, tt.causes, v.Causes, v.Story)
			}
			assert.Contains(t, oneLine(v.Story), tt.story)
			assert.NotContains(t, v.Story, "? ", "a lock with no owner")
		})
	}
}

func bugs(s locktest.Search) (causes []string) {
	for _, f := range s.Bugs {
		causes = append(causes, f.Causes[0])
	}
	return causes
}

func TestTheSearchTellsABugFromALimit(t *testing.T) {
	for name, tt := range map[string]struct {
		lock variant
		bugs []string
	}{
		"v4":                        {variant{}, nil},
		"v4 that asks its TTL":      {variant{try: func(m *mutex) (bool, error) { defer m.tell("PTTL", m.Key); return m.setNX() }}, nil},
		"v4 with a gauge":           {withGauge(variant{}), nil},
		"v5":                        {variant{renew: func(m *mutex) { _, _ = m.run(renewal) }}, nil},
		"the server's clock":        {byTheServersClock, nil},
		"a long sleep":              {sleepy, nil},
		"v3 with a long sleep":      {variant{unlock: (*mutex).getThenDelete, refused: func(m *mutex) { time.Sleep(9 * m.Lease) }}, []string{"split-release"}},
		"an error is a grant":       {errorIsGrant, []string{"false-grant"}},
		"a serialized token":        {serializedToken, []string{"release-misses"}},
		"a plain renewal":           {plainRenewal, []string{"unchecked-renewal"}},
		"a lease in the wrong unit": {variant{try: func(m *mutex) (bool, error) { return m.set(m.mine, "PX", int(m.Lease.Seconds())) }}, []string{"lease-too-short"}},
		"GET, then SET": {variant{renew: func(m *mutex) {
			if m.owns() {
				m.tell("SET", m.Key, m.mine, "PX", m.ms())
			}
		}}, []string{"split-renewal"}},
		"a deadline by the worker's clock": {
			variant{try: func(m *mutex) (bool, error) { return m.set(m.mine, "PXAT", time.Now().Add(m.Lease).UnixMilli()) }}, []string{"client-clock"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := locktest.Explore(t, tt.lock.new, locktest.WithIncrements(1), locktest.Quiet())
			assert.True(t, s.Complete, s.Reasons)
			assert.Equal(t, tt.bugs, bugs(s), s.Bugs)
			for _, bug := range s.Bugs {
				assert.Contains(t, locktest.Replay(t, bug.Schedule, tt.lock.new, locktest.Quiet()).Causes, bug.Causes[0])
			}
		})
	}
}

func TestWithNoBoundsTheSearchGoesOn(t *testing.T) {
	for want, lock := range map[string]variant{
		"removed-by-waiter": {refused: func(m *mutex) {
			if ttl, err := redis.Int(m.do("PTTL", m.Key)); err == nil && ttl < 0 {
				m.tell("DEL", m.Key)
			}
			time.Sleep(m.Lease / 4)
		}},
		"shared-token": {
			token:  func(m *mutex) string { return "worker-" + m.Worker },
			unlock: func(m *mutex) error { go m.tell("EVAL", release, 1, m.Key, m.mine); return nil },
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := locktest.Explore(t, lock.new, locktest.Quiet())
			assert.Equal(t, []string{want}, bugs(s), s.Bugs)
		})
	}
}

func TestABugKeepsItsCauseUnderAKeyWithAPrefix(t *testing.T) {
	for name, tt := range map[string]struct {
		lock variant
		bug  string
	}{
		"a lost reply to SETNX": {setNXThenExpire, "no-expiry"},
		"a deadline in the past": {
			variant{try: func(m *mutex) (bool, error) { return m.set(m.mine, "PXAT", m.Now().Add(m.Lease).UnixMilli()) }}, "client-clock",
		},
		"a holder that removes its own lock": {variant{renew: func(m *mutex) { _, _ = m.run(release) }}, "removed-by-waiter"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newLock := func(env locktest.Env) locktest.Locker { env.Key = "app:" + env.Key; return tt.lock.new(env) }
			s := locktest.Explore(t, newLock, locktest.WithIncrements(1), locktest.Quiet())
			assert.Equal(t, []string{tt.bug}, bugs(s), s.Bugs)
		})
	}
}

func TestAReleaseInTheBackgroundOutlastsARefusal(t *testing.T) {
	late := variant{
		token: func(m *mutex) string { return "worker-" + m.Worker },
		unlock: func(m *mutex) error {
			token := m.mine
			time.AfterFunc(5*time.Millisecond, func() { m.tell("EVAL", release, 1, m.Key, token) })
			return nil
		},
	}
	s := locktest.Explore(t, late.new, locktest.WithIncrements(2), locktest.Quiet())
	assert.Equal(t, []string{"shared-token"}, bugs(s), s.Bugs)
}

func TestTheEarliestTimestampNeedNotArriveFirst(t *testing.T) {
	ranked := variant{
		token: func(m *mutex) string { return map[string]string{"A": "z", "B": "y"}[m.Worker] + rand.Text() }, // B wins a tie
		try: func(m *mutex) (bool, error) {
			conn := m.Pool.Get()
			defer conn.Close()
			err := errors.Join(conn.Send("MULTI"), conn.Send("ZADD", m.Key, float64(m.Now().UnixMilli())/1000, m.mine), conn.Send("ZRANK", m.Key, m.mine))
			replies, execErr := redis.Ints(conn.Do("EXEC"))
			return execErr == nil && replies[1] == 0, errors.Join(err, execErr)
		},
		unlock: rankedByTime.unlock,
	}
	v := locktest.Run(t, "calm", ranked.new, locktest.WithWorkers(2), locktest.WithIncrements(1), locktest.Quiet())
	assert.Equal(t, []string{"client-clock"}, v.Causes, v.Story)
	assert.Contains(t, oneLine(v.Story), "B came after A, but its timestamp was no later")
	assert.Contains(t, v.Story, "ZADD lock @0.000s")
}

func TestAFaultStrikesAPing(t *testing.T) {
	everywhere := func(m *mutex) (err error) {
		for _, pool := range m.Pools {
			_, err = send(pool, "EVAL", release, 1, m.Key, m.mine)
		}
		return err
	}
	ofThoseThatAnswer := variant{
		try: func(m *mutex) (bool, error) {
			answered, granted := 0, 0
			for _, pool := range m.Pools {
				if _, err := send(pool, "PING"); err != nil {
					continue
				}
				answered++
				if reply, _ := send(pool, "SET", m.Key, m.mine, "NX", "PX", m.ms()); reply != nil {
					granted++
				}
			}
			if 2*granted > answered {
				return true, nil
			}
			time.Sleep(time.Duration(m.Worker[0]-'A') * time.Millisecond) // or the two could split the servers for ever
			return false, everywhere(m)
		},
		unlock: everywhere,
	}
	options := []locktest.Option{locktest.WithServers(2), locktest.WithFaults(2), locktest.WithPreemptions(1), locktest.WithFaultKinds("drop"), locktest.Quiet()}
	found, ok := locktest.Explore(t, ofThoseThatAnswer.new, options...).Found(locktest.Overlap)
	require.True(t, ok)
	assert.Equal(t, []string{"false-grant"}, found.Causes)
	assert.Equal(t, 1, locktest.Replay(t, found.Schedule, ofThoseThatAnswer.new, options...).Overlaps)
}
