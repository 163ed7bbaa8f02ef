package locktest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/locktest"
)

// These locks are rebuilt from faults that users of other locks have reported.

// A variant is v4, but for the parts that are given.
type variant struct {
	try     func(*mutex) (bool, error)
	refused func(*mutex) // in place of a short sleep
	unlock  func(*mutex) error
	renew   func(*mutex)
	tick    func(*mutex) // each tenth of a lease, for as long as the worker lives
	token   func(*mutex) string
}

type mutex struct {
	locktest.Env
	variant
	mine       string
	stop, quit func()
}

const (
	release = `return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("DEL", KEYS[1]) or 0`
	renewal = `return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("PEXPIRE", KEYS[1], ARGV[2]) or 0`
)

func (v variant) new(env locktest.Env) locktest.Locker {
	m := &mutex{Env: env, variant: v}
	if m.try == nil {
		m.try = (*mutex).setNX
	}
	if m.unlock == nil {
		m.unlock = func(m *mutex) error { _, err := m.run(release); return err }
	}
	m.quit = m.every(env.Lease/10, v.tick)
	return m
}

func (m *mutex) every(period time.Duration, f func(*mutex)) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for f != nil {
			select {
			case <-done:
				return
			case <-time.After(period):
				f(m)
			}
		}
	})
	return func() { close(done); running.Wait() }
}

func (m *mutex) Lock(ctx context.Context) error {
	if m.mine = rand.Text(); m.token != nil {
		m.mine = m.token(m)
	}
	for ctx.Err() == nil {
		if won, err := m.try(m); err != nil {
			return err
		} else if won {
			m.stop = m.every(m.Lease/3, m.renew)
			return nil
		}
		if m.refused == nil {
			time.Sleep(m.Lease / 4)
		} else {
			m.refused(m)
		}
	}
	return ctx.Err()
}

func (m *mutex) Unlock(context.Context) error { m.stop(); return m.unlock(m) }
func (m *mutex) Close() error                 { m.quit(); return nil }

func send(pool *redis.Pool, command string, args ...any) (any, error) {
	conn := pool.Get()
	defer conn.Close()
	return conn.Do(command, args...)
}

func (m *mutex) do(command string, args ...any) (any, error) { return send(m.Pool, command, args...) }

// tell sends a command whose reply the lock does not mind.
func (m *mutex) tell(command string, args ...any) { _, _ = m.do(command, args...) }

func (m *mutex) ms() int64 { return m.Lease.Milliseconds() }

func (m *mutex) run(script string) (bool, error) {
	return redis.Bool(m.do("EVAL", script, 1, m.Key, m.mine, m.ms()))
}

func (m *mutex) set(value string, expiry ...any) (bool, error) {
	reply, err := m.do("SET", append([]any{m.Key, value, "NX"}, expiry...)...)
	return reply != nil, err
}

func (m *mutex) setNX() (bool, error) { return m.set(m.mine, "PX", m.ms()) }

func (m *mutex) owns() bool {
	owner, _ := redis.String(m.do("GET", m.Key))
	return owner == m.mine
}

func (m *mutex) getThenDelete() error {
	if m.owns() {
		m.tell("DEL", m.Key)
	}
	return nil
}

func script(source string) func(*mutex) (bool, error) {
	return func(m *mutex) (bool, error) { return m.run(source) }
}

func unlockBy(source string) func(*mutex) error {
	return func(m *mutex) error { _, err := m.run(source); return err }
}

// withGauge counts the holders in a key of its own, around a lock.
func withGauge(v variant) variant {
	plain := v.new(locktest.Env{}).(*mutex)
	v.try = func(m *mutex) (bool, error) {
		won, err := plain.try(m)
		if won {
			m.tell("INCR", "holders")
		}
		return won, err
	}
	v.unlock = func(m *mutex) error { m.tell("DECR", "holders"); return plain.unlock(m) }
	return v
}

var (
	setNXThenExpire = variant{try: func(m *mutex) (bool, error) {
		won, err := redis.Bool(m.do("SETNX", m.Key, m.mine))
		if won {
			_, err = m.do("PEXPIRE", m.Key, m.ms())
		}
		return won, err
	}}
	serializedToken = variant{try: func(m *mutex) (bool, error) { return m.set(fmt.Sprintf("s:26:%q;", m.mine), "PX", m.ms()) }}
	errorIsGrant    = variant{try: func(m *mutex) (bool, error) { won, err := m.setNX(); return won || err != nil, nil }}
	plainRenewal    = variant{renew: func(m *mutex) { m.tell("PEXPIRE", m.Key, m.ms()) }}
	sleepy          = variant{refused: func(m *mutex) { time.Sleep(6 * m.Lease) }}

	byTheServersClock = variant{
		try: script(`local t = redis.call("TIME") local now = t[1] * 1000 + math.floor(t[2] / 1000)
			local held = redis.call("HGETALL", KEYS[1])
			if held[1] and tonumber(held[2]) > now then return 0 end
			redis.call("DEL", KEYS[1]) return redis.call("HSET", KEYS[1], ARGV[1], string.format("%.0f", now + ARGV[2]))`),
		unlock: unlockBy(`return redis.call("HDEL", KEYS[1], ARGV[1])`),
	}
	inSeconds = variant{
		try: script(`local t = redis.call("TIME") local now = t[1] + t[2] / 1000000
			local held = redis.call("HGETALL", KEYS[1])
			if held[1] and tonumber(held[2]) > now then return 0 end
			redis.call("DEL", KEYS[1]) return redis.call("HSET", KEYS[1], ARGV[1], now + ARGV[2] / 1000)`),
		unlock: byTheServersClock.unlock,
	}
	rankedByTime = variant{
		try: func(m *mutex) (bool, error) {
			conn, now := m.Pool.Get(), time.Now()
			defer conn.Close()
			err := errors.Join(conn.Send("MULTI"), conn.Send("ZREMRANGEBYSCORE", m.Key, "-inf", now.Add(-m.Lease).UnixMilli()),
				conn.Send("ZADD", m.Key, now.UnixMilli(), m.mine), conn.Send("ZCARD", m.Key))
			replies, execErr := redis.Ints(conn.Do("EXEC"))
			if err = errors.Join(err, execErr); err == nil && replies[2] > 1 {
				_, err = conn.Do("ZREM", m.Key, m.mine)
				time.Sleep(time.Duration(m.Worker[0]-'A') * 10 * time.Millisecond)
				return false, err
			}
			return err == nil, err
		},
		unlock: func(m *mutex) error { _, err := m.do("ZREM", m.Key, m.mine); return err },
	}
	inASortedSet = variant{
		try: func(m *mutex) (bool, error) {
			won, err := m.run(`if redis.call("EXISTS", KEYS[1]) == 1 then return 0 end
				redis.call("ZADD", KEYS[1], 1, ARGV[1]) return redis.call("EXPIRE", KEYS[1], 300)`)
			if won {
				_, err = m.do("PEXPIRE", m.Key, m.ms())
			}
			return won, err
		},
		unlock: func(m *mutex) error { _, err := m.do("DEL", m.Key); return err },
	}
	reapsOrphans = variant{tick: func(m *mutex) {
		if owner, err := redis.String(m.do("GET", m.Key)); err == nil && owner != m.mine {
			m.tell("DEL", m.Key)
		}
	}}
	wipesTheTTL = variant{refused: func(m *mutex) {
		if owner, err := redis.String(m.do("GET", m.Key)); err == nil {
			m.tell("GETSET", m.Key, owner)
		}
		time.Sleep(m.Lease / 4)
	}}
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
		{"a gauge hides no split", withGauge(variant{unlock: (*mutex).getThenDelete}), "slow-release", locktest.ForeignDelete, []string{"split-release"}, "move the DEL at bugs_test.go:"},
		{"a gauge hides no gap", withGauge(setNXThenExpire), "stale-takeover", locktest.Deadlock, []string{"no-expiry"}, "the SETNX at bugs_test.go:"},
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
		{"a waiter's GETSET", wipesTheTTL, "crash", locktest.Deadlock, []string{"no-expiry"}, "the GETSET at bugs_test.go:"},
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
