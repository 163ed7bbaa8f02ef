package locktest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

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
