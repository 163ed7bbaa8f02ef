package locktest_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/locktest"
)

func oneLine(story string) string { return strings.Join(strings.Fields(story), " ") }

// checkThenSet looks whether the lock is free, and then takes it.
type checkThenSet struct{ *scripted }

func (c checkThenSet) Lock(ctx context.Context) error {
	c.take = `return 1 - redis.call("EXISTS", KEYS[1])`
	if err := c.scripted.Lock(ctx); err != nil {
		return err
	}
	_, err := c.run(ctx, `redis.call("SET", KEYS[1], ARGV[1], "PX", ARGV[2]) return 1`)
	return err
}

func TestAStallDoesNotHideABugThatNeedsNoFault(t *testing.T) {
	newLock := func(env locktest.Env) locktest.Locker { return checkThenSet{plain.new(env).(*scripted)} }
	found, ok := locktest.Explore(t, newLock, locktest.Quiet(), locktest.WithFaultKinds("stall")).Found(locktest.LostUpdate)
	require.True(t, ok)
	assert.Zero(t, locktest.Replay(t, found.Schedule, newLock, locktest.Quiet()).Faults)
	assert.Equal(t, []string{"forced-entry"}, found.Causes)
}

func TestAFindingThatIsNotThereHasNoCauses(t *testing.T) {
	f, found := locktest.Search{}.Found(locktest.Deadlock)
	assert.False(t, found)
	assert.Empty(t, f.Causes)
}

// sharedToken checks before it deletes, but every worker's token is the same.
type sharedToken struct{ *scripted }

func (s sharedToken) Unlock(ctx context.Context) error {
	if ours, err := s.run(ctx, `return redis.call("GET", KEYS[1]) == ARGV[1] and 1 or 0`); !ours {
		return err
	}
	_, err := s.run(ctx, `return redis.call("DEL", KEYS[1])`)
	return err
}

func TestOneTokenForAllIsNotBlamedOnTheRelease(t *testing.T) {
	shared := func(env locktest.Env) locktest.Locker { return &scripted{env, plain, "me"} }
	for _, newLock := range []func(locktest.Env) locktest.Locker{
		shared, func(env locktest.Env) locktest.Locker { return sharedToken{shared(env).(*scripted)} },
	} {
		v := locktest.Run(t, "slow-work", newLock, small...)
		assert.Equal(t, []string{"lease-too-short", "shared-token"}, v.Causes)
		assert.Contains(t, oneLine(v.Story), "The cure for the foreign delete: make a new random token")
	}
}

func TestAStoryGivesTheLinesOfAStrangersLock(t *testing.T) {
	assert.Regexp(t, `(?m)EVAL .* shapes_test\.go:\d+$`, locktest.Run(t, "pause", plain.new, small...).Story)
}

func TestAFaultThatNeverStruckIsNotTried(t *testing.T) {
	idle := shape{take: `return 1`, release: `return 1`}
	harmed := locktest.Run(t, "crash", idle.new, small...)
	assert.False(t, harmed.Tried)
	assert.Positive(t, harmed.LostUpdates)
	assert.Contains(t, harmed.Story, "custom in crash: not tried")
	assert.Contains(t, harmed.Story, "✗ lost update")

	alone := locktest.Run(t, "clock-skew", plain.new, locktest.WithWorkers(1), locktest.Quiet())
	assert.False(t, alone.Tried)
	assert.Equal(t, "10 writes, counter 10: not tried", alone.String())
	assert.NotContains(t, alone.Story, "Nothing went wrong")
	assert.True(t, locktest.Run(t, "calm", plain.new, small...).Tried)
}

func TestAStorySaysWhatElseIsOdd(t *testing.T) {
	for want, v := range map[string]locktest.Verdict{
		"Unlock failed, with no fault to blame": locktest.Run(t, "calm", plain.with(`redis.call("DEL", KEYS[1])`, `redis.call("DEL", KEYS[1]) and redis.call("DLE")`).new, small...),
		"something else has changed it":         locktest.Run(t, "calm", plain.with(`redis.call("DEL", KEYS[1])`, `redis.call("INCR", "test") and redis.call("DEL", KEYS[1])`).new, small...),
		"all work takes 20ms":                   locktest.Run(t, "slow-work", plain.new, append(small, locktest.WithWork(20*time.Millisecond))...),
	} {
		assert.Contains(t, oneLine(v.Story), want)
	}
}

// jittery waits a random time before each Lock.
type jittery struct{ locktest.Locker }

func (j jittery) Lock(ctx context.Context) error {
	time.Sleep(rand.N(50 * time.Millisecond))
	return j.Locker.Lock(ctx)
}

func TestAFindingByChanceHasItsStoryButNoReplay(t *testing.T) {
	newLock := func(env locktest.Env) locktest.Locker { return jittery{plain.new(env)} }
	search := locktest.Explore(t, newLock, locktest.Quiet(), locktest.WithFaultKinds("stall"), locktest.WithPreemptions(0))
	assert.False(t, search.Complete)
	assert.True(t, search.Sampled)
	require.Len(t, search.Reasons, 1)
	assert.Contains(t, search.Reasons[0], "by chance")

	found, ok := search.Found(locktest.LostUpdate)
	require.True(t, ok)
	assert.False(t, found.Replays)
	assert.Equal(t, []string{"paused-holder"}, found.Causes)
	assert.Contains(t, found.Story, "✗ lost update")
}
