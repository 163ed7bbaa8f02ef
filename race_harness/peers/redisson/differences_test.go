//go:build realredis

package redisson

import (
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// This is Redisson's column of "Where they behave differently". dlock's own tests have the other.
func TestWhereRedissonBehavesDifferently(t *testing.T) {
	w := newWorld(t)
	ttl := func(name string) time.Duration { return time.Duration(w.number("PTTL", name)) * time.Millisecond }
	const watchdog = 3 * time.Second
	renewing := newJavaClient(t, "", "lockWatchdogTimeout: 3000, "+singleServer(w.server.URL()))

	// These take a lease to show, so they begin now.
	began := time.Now()
	renewing.lock("plain", "hung").do("lock")
	renewing.lock("plain", "zero").do("lock", 0)
	renewing.lock("plain", "negative").do("lock", -time.Second)
	renewing.lock("plain", "fixed").do("lock", watchdog)

	owner := w.java.lock("plain", "owner")
	owner.do("lock")
	assert.Equal(t, "true", owner.call("tryLock"), "the owner is a thread")
	assert.Equal(t, "2", owner.call("getHoldCount"))
	assert.Equal(t, "false", w.java.lock("plain", "owner").call("tryLock"), "and not its client")

	w.number("DEL", "owner")
	assert.Equal(t, "IllegalMonitorStateException", owner.call("unlock"), "a loss is found out at unlock")

	outer := w.java.lock("plain", "re-entered")
	outer.do("lock")
	outer.do("lock", time.Minute)
	assert.LessOrEqual(t, ttl("re-entered"), time.Minute, "re-entry with a short lease shortens the outer hold")

	fenced := w.java.lock("fenced", "fenced")
	assert.Equal(t, []string{"1", "2"}, []string{fenced.call("lockAndGetToken"), fenced.call("lockAndGetToken")}, "re-entry gives a new token")

	w.java.lock("read", "shared").do("lock")
	w.queueJava(w.java.lock("write", "shared"))
	assert.Equal(t, "true", w.java.lock("read", "shared").call("tryLock"), "a new reader overtakes a waiting writer")

	downgraded := w.java.lock("write", "downgraded")
	downgraded.do("lock")
	downgraded.as("read").do("lock")
	downgraded.do("unlock")
	assert.Equal(t, "true", w.java.lock("read", "downgraded").call("tryLock"), "a writer can become a reader")

	time.Sleep(time.Until(began.Add(watchdog + time.Second)))
	w.eventually("a lease that was given is over", func() bool { return ttl("fixed") < 0 })
	for _, name := range []string{"hung", "zero", "negative"} {
		assert.Positive(t, ttl(name), "the watchdog renews %q", name)
	}
}

func TestDeadWaiterBlocksRedissonsFairQueueForFiveMinutes(t *testing.T) {
	w := newWorld(t)
	holder := w.java.lock("fair", name)
	holder.do("lock", 30*time.Second)
	t.Run("a waiter comes, and its client goes", func(t *testing.T) {
		newJavaClient(t, "", singleServer(w.server.URL())).lock("fair", name).start("lock")
		w.eventually("it is in the queue", func() bool { return w.number("LLEN", "redisson_lock_queue:{"+name+"}") == 1 })
	})
	holder.do("unlock")
	assert.Equal(t, "false", holder.call("tryLock"))

	deadlines, err := redis.Int64Map(w.server.Do("ZRANGE", "redisson_lock_timeout:{"+name+"}", 0, -1, "WITHSCORES"))
	require.NoError(t, err)
	require.Len(t, deadlines, 1)
	for _, deadline := range deadlines {
		assert.WithinDuration(t, time.Now().Add(5*time.Minute), time.UnixMilli(deadline), time.Minute)
	}
}
