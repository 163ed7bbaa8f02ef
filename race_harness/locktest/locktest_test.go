package locktest_test

import (
	"context"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/locktest"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

func TestVerdictCounts(t *testing.T) {
	v := locktest.Run(t, "PAUSE", plain.new, small...)
	assert.Equal(t, "6 writes, counter 5: 1 lost update, 1 overlap, 1 failed unlock", v.String())
	require.Len(t, v.Failures, 2)
	overlap, lost := v.Failures[0], v.Failures[1]
	assert.Equal(t, locktest.Failure{Kind: locktest.LostUpdate, By: overlap.Victim, Victim: overlap.By}, lost)
	assert.Greater(t, v.Elapsed, time.Second)
}

func TestReplayTellsTheFindingsStory(t *testing.T) {
	found, ok := locktest.Explore(t, plain.new, locktest.Quiet()).Found(locktest.LostUpdate)
	require.True(t, ok)
	v := locktest.Replay(t, found.Schedule, plain.new, locktest.Quiet())
	assert.Equal(t, found.Story, v.Story)
	assert.Equal(t, 1, v.LostUpdates)
}

// careful checks the TTL just before it writes.
type careful struct{ *scripted }

func (c careful) StillHeld(ctx context.Context) (bool, error) {
	return c.run(ctx, `return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("PTTL", KEYS[1]) > 500 and 1 or 0`)
}

func TestCheckingTheTTLOnlyMovesTheGap(t *testing.T) {
	newLock := func(env locktest.Env) locktest.Locker { return careful{plain.new(env).(*scripted)} }
	found, ok := locktest.Explore(t, newLock, locktest.Quiet(), locktest.WithFaultKinds("stall")).Found(locktest.LostUpdate)
	require.True(t, ok)
	assert.Regexp(t, `(?s)\{GET,PTTL\}[^\n]*→ 1[^\n]*\n[^\n]*is cut off`, found.Story)

	v := locktest.Run(t, "slow-work", newLock, small...)
	assert.True(t, v.Livelocked, "it never has time left, so it never writes")
	assert.False(t, v.OK())
}

// counted draws a fence after it has the lock.
type counted struct {
	*scripted
	fence int64
	open  *atomic.Int64
}

func (c *counted) Lock(ctx context.Context) (err error) {
	if err = c.scripted.Lock(ctx); err == nil {
		conn := c.Pool.Get()
		defer conn.Close()
		c.fence, err = redis.Int64(conn.Do("INCR", "fence"))
	}
	return err
}

func (c *counted) Fence() int64 { return c.fence }

func (c *counted) Close() error {
	c.open.Add(-1)
	return nil
}

func TestFencedStoreAndClose(t *testing.T) {
	var open atomic.Int64
	newLock := func(env locktest.Env) locktest.Locker {
		open.Add(1)
		return &counted{scripted: plain.new(env).(*scripted), open: &open}
	}
	v := locktest.Run(t, "pause", newLock, small...)
	assert.Equal(t, "6 writes, counter 6: 1 overlap, 1 failed unlock", v.String())
	assert.Zero(t, open.Load(), "every Locker is closed once")

	// The usual store: a write needs a fence no lower than the last write's.
	writesOnly := locktest.WithFencedStore(`return redis.call("GET", KEYS[1])`, `
		if tonumber(ARGV[1]) < tonumber(redis.call("GET", KEYS[2]) or 0) then return redis.error_reply("STALE") end
		redis.call("SET", KEYS[2], ARGV[1]) return redis.call("SET", KEYS[1], ARGV[2])`)
	assert.Positive(t, locktest.Run(t, "failover", newLock, append(small, writesOnly)...).LostUpdates)
}

func TestWhatTheLockSendsStaysText(t *testing.T) {
	newLock := func(env locktest.Env) locktest.Locker {
		env.Key = "a\x1b[2J\n\ab"
		return plain.new(env)
	}
	story := locktest.Run(t, "pause", newLock, small...).Story
	assert.Contains(t, story, `a\x1b[2J\n\ab`)
	assert.False(t, strings.ContainsAny(story, "\x1b\a"))
}

// These must fail their test, so each runs in a process of its own.
var failing = map[string]struct {
	run  func(t *testing.T)
	want string
}{
	"scenario": {func(t *testing.T) { locktest.Run(t, "storm", plain.new) }, `unknown scenario "storm": choose from calm`},
	"option":   {func(t *testing.T) { locktest.Explore(t, plain.new, locktest.WithFaultKinds("fire")) }, `unknown fault kind "fire"`},
	"panic": {func(t *testing.T) {
		locktest.Explore(t, func(locktest.Env) locktest.Locker { panic("oops") })
	}, "panicked in A's constructor: oops"},
	"expect": {func(t *testing.T) { locktest.Run(t, "pause", plain.new).Expect(t) }, "want a correct lock, got 100 writes"},
	"other failure": {func(t *testing.T) {
		locktest.Run(t, "calm", plain.new).Expect(t, locktest.Failure{Kind: locktest.Deadlock})
	}, "want the failures"},
	"not tried": {func(t *testing.T) { locktest.Run(t, "crash", plain.new, locktest.WithWorkers(1)).Expect(t) }, "was not tried"},
	"other cause": {func(t *testing.T) {
		locktest.Predict(t, plain.new, locktest.Prediction{Scenario: "pause", Harm: []string{locktest.LostUpdate}, Causes: []string{"no-lock"}}, small...)
	}, "predicted lost update (cause: no-lock), got"},
	"other story": {func(t *testing.T) {
		locktest.Predict(t, plain.new, locktest.Prediction{Scenario: "calm", Story: "B crashes"}, small...)
	}, "predicted that the story would say"},
	"strict": {func(t *testing.T) {
		t.Setenv("LOCKRACE_STRICT", "1")
		v := locktest.Run(t, "pause", plain.new)
		v.Expect(t, v.Failures[1])
	}, "want a correct lock"},
}

func TestFailsTheTest(t *testing.T) {
	if name := os.Getenv("LOCKTEST_CASE"); name != "" {
		failing[name].run(t)
		return
	}
	for name, c := range failing {
		child := exec.Command(os.Args[0], "-test.run=^TestFailsTheTest$")
		child.Env = append(os.Environ(), "LOCKTEST_CASE="+name, "LOCKRACE_STRICT=")
		out, err := child.CombinedOutput()
		assert.Error(t, err, name)
		assert.Contains(t, string(out), c.want, name)
	}
}
