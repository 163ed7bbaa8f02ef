//go:build realredis

package redisson

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	redisv9 "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/goredis"
)

func TestEachSideExcludesTheOtherEvenWithoutTheOption(t *testing.T) {
	w := newWorld(t)
	m := w.open(dlock.WithPrefix("shop:")).Mutex(name)
	java := newJavaClient(t, "shop:", singleServer(w.server.URL())).lock("plain", name)

	hold := w.lock(m.Lock)
	assert.Equal(t, "false", java.call("tryLock"))
	assert.Equal(t, "true", java.call("isLocked"))
	assert.Equal(t, "IllegalMonitorStateException", java.call("unlock"))
	assert.Equal(t, "true", w.java.lock("plain", name).call("tryLock"), "without the name mapper it is another lock")
	w.unlock(hold)

	java.do("lock")
	java.do("lock")
	w.busy(m.TryLock)
	assert.Equal(t, 2, w.state(m).Count)
}

func TestEachSideWakesTheOther(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{name, "{tenant}:" + name} {
		takeTurns(w, w.dlock.Mutex(name), w.java.lock("plain", name))
	}
}

// takeTurns passes the lock both ways, by a release and by force.
func takeTurns(w world, m *dlock.Mutex, java javaLock) {
	java.do("lock")
	goWaits := w.queue(m, m.Lock)
	java.do("unlock")
	hold := receive(w.T, goWaits)

	w.queueJava(java)
	w.unlock(hold)
	java.returns()

	goWaits = w.queue(m, m.Lock)
	require.Equal(w, "true", java.call("forceUnlock"))
	receive(w.T, goWaits)

	w.queueJava(java)
	_, err := m.ForceUnlock(w.Context())
	require.NoError(w, err)
	java.returns()
	java.do("unlock")
}

func TestGoWaitersKeepTheirOrderBehindJava(t *testing.T) {
	w := newWorld(t)
	java, m := w.java.lock("plain", name), w.dlock.Mutex(name)
	java.do("lock")
	var waiters []<-chan *dlock.Hold
	for range 3 {
		waiters = append(waiters, w.queue(m, w.open(dlock.WithRedisson()).Mutex(name).Lock))
	}
	java.do("unlock")
	for _, waiter := range waiters {
		w.unlock(receive(t, waiter))
	}
}

// lockInALoop has workers take the lock and work, again and again, until stop is called.
func lockInALoop(w world, lock lockFunc, workers int, work func()) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	var loops sync.WaitGroup
	for range workers {
		loops.Go(func() {
			for hold, err := lock(ctx); err == nil; hold, err = lock(ctx) {
				work()
				assert.NoError(w, hold.Unlock(ctx))
			}
		})
		time.Sleep(7 * time.Millisecond) // so that readers overlap
	}
	return func() { cancel(); loops.Wait() }
}

func work() { time.Sleep(20 * time.Millisecond) }

func TestGoDoesNotStarveJava(t *testing.T) {
	w := newWorld(t)
	rw, java := w.dlock.RWMutex(name), w.java.lock("plain", name)
	for _, load := range []struct {
		lock    lockFunc
		workers int
	}{{rw.Lock, 1}, {rw.Lock, 4}, {rw.RLock, 3}} {
		stop := lockInALoop(w, load.lock, load.workers, work)
		for range 3 {
			work()
			java.do("lock")
			java.do("unlock")
		}
		stop()
	}
}

func TestWithoutTheOptionGoStarvesJava(t *testing.T) {
	w := newWorld(t)
	m := w.open().Mutex(name)
	defer lockInALoop(w, m.Lock, 8, work)()
	w.eventually("Go has a queue", func() bool { return len(w.state(m).Waiters) > 4 })
	assert.Equal(t, "false", w.java.lock("plain", name).call("tryLock", time.Second))
}

func TestBothSidesGetTheirTurnsAndNeverOverlap(t *testing.T) {
	const turns = 20
	w := newWorld(t)
	var inside, goTurns, javaTurns atomic.Int32
	work := func(turns *atomic.Int32) {
		assert.EqualValues(t, 1, inside.Add(1), "holders")
		time.Sleep(2 * time.Millisecond)
		inside.Add(-1)
		turns.Add(1)
	}
	done := func() bool { return min(goTurns.Load(), javaTurns.Load()) >= turns }

	defer lockInALoop(w, w.dlock.Mutex(name).Lock, 3, func() { work(&goTurns) })()
	var threads sync.WaitGroup
	for range 3 {
		java := w.java.lock("plain", name)
		threads.Go(func() {
			java.start("lock")
			for began := time.Now(); !done() && time.Since(began) < patience; {
				java.returns()
				work(&javaTurns)
				java.start("unlock")
				java.start("lock") // with no pause after the unlock
				java.returns()
			}
			java.returns()
			java.do("unlock")
		})
	}
	threads.Wait()
	t.Logf("Go had %d turns, and Java %d", goTurns.Load(), javaTurns.Load())
	assert.True(t, done())
}

// javaListens waits until a waiter is subscribed on server, where Go is not.
func (w world) javaListens(server *redistest.Server) {
	w.eventually("Java listens", func() bool {
		channels, _ := redis.Strings(server.Do("PUBSUB", "CHANNELS", "redisson_lock__channel:*"))
		return len(channels) > 0
	})
}

func TestJavaThatIsSlowerThanItsHeadStartLoses(t *testing.T) {
	w := newWorld(t)
	proxy := redistest.StartProxy(t, w.server.Addr())
	m, java := w.dlock.Mutex(name), newJavaClient(t, "", singleServer(proxy.URL())).lock("plain", name)
	hold := w.lock(m.Lock)
	w.queueJava(java)
	w.javaListens(w.server)
	goWaits := w.queue(m, m.Lock)

	proxy.Hang()
	began := time.Now()
	w.unlock(hold)
	hold = receive(t, goWaits)
	assert.Greater(t, time.Since(began), 9*time.Millisecond, "Go stood back")
	proxy.Resume()
	w.unlock(hold)
	java.returns()
}

func TestJavaThatListensOnAReplicaGetsNoHeadStart(t *testing.T) {
	w := newWorld(t)
	replica := w.server.StartReplica()
	config := fmt.Sprintf("masterSlaveServersConfig: {masterAddress: %q, slaveAddresses: [%q], subscriptionMode: SLAVE}", w.server.URL(), replica.URL())
	m, java := w.dlock.Mutex(name), newJavaClient(t, "", config).lock("plain", name)
	hold := w.lock(m.Lock)
	w.queueJava(java)
	w.javaListens(replica)
	goWaits := w.queue(m, m.Lock)

	w.unlock(hold)
	holder := w.state(m).Holder
	hold = receive(t, goWaits)
	assert.Equal(t, hold.Owner(), holder, "the release itself hands the lock to Go")
	w.unlock(hold)
	java.returns()
}

func TestRLockAndGosReaders(t *testing.T) {
	w := newWorld(t)
	rw, java := w.dlock.RWMutex(name), w.java.lock("plain", name)
	first := w.lock(rw.RLock)
	w.unlock(w.lock(rw.RLock))
	w.queueJava(java)
	w.javaListens(w.server)
	w.busy(rw.TryRLock) // no new reader joins while Java waits
	w.unlock(first)
	java.returns()

	reader := w.queue(&rw.Mutex, rw.RLock)
	java.do("unlock")
	receive(t, reader)
}

func TestFencedLockExcludesAndWakesWithNumbersOfItsOwn(t *testing.T) {
	w := newWorld(t)
	m, java := w.dlock.Mutex(name), w.java.lock("fenced", name)
	hold := w.lock(m.Lock, dlock.WithFence())
	java.start("lockAndGetToken")
	w.stillWaits(func() int { return len(java.answers) })
	w.unlock(hold)
	assert.Equal(t, "1", java.answer())
	assert.Greater(t, hold.Fence(), int64(1))

	goWaits := w.queue(m, m.Lock)
	java.do("unlock")
	receive(t, goWaits)
}

func TestFairLockExcludesButNeitherSideWakesTheOther(t *testing.T) {
	w := newWorld(t)
	m, java := w.dlock.Mutex(name), w.java.lock("fair", name)
	hold := w.lock(m.Lock)
	w.queueJava(java)
	w.eventually("Java is in its queue", func() bool { return w.number("LLEN", "redisson_lock_queue:{"+name+"}") == 1 })
	w.stillWaits(func() int { return len(java.answers) })
	w.unlock(hold)
	w.stillWaits(func() int { return len(java.answers) })
	w.lock(m.TryLock) // past Java's queue

	m, java = w.dlock.Mutex("another"), w.java.lock("fair", "another")
	java.do("lock")
	goWaits := w.queue(m, m.Lock)
	java.do("unlock")
	w.stillWaits(func() int { return len(goWaits) })
}

func TestReadWriteLockTakesAHeldNameAndDlockReportsTheLoss(t *testing.T) {
	w := newWorld(t)
	for _, kind := range []string{"read", "write"} {
		unlocked := w.lock(w.dlock.Mutex(kind).Lock)
		renewed := w.lock(w.open(dlock.WithWatchdog(3 * time.Second)).Mutex(kind + " renewed").Lock)
		require.Equal(t, "true", w.java.lock(kind, kind).call("tryLock"))
		require.Equal(t, "true", w.java.lock(kind, kind+" renewed").call("tryLock"))

		receive(t, renewed.Context().Done())
		for _, err := range []error{unlocked.Unlock(t.Context()), context.Cause(renewed.Context())} {
			assert.ErrorIs(t, err, dlock.ErrNotHeld)
			assert.ErrorContains(t, err, "Redisson's read-write lock")
		}
	}
}

func TestInACluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, documentedUser(t))
	rdb := redisv9.NewClusterClient(&redisv9.ClusterOptions{Addrs: cluster.Addrs(), Username: "app", Password: "pw"})
	defer rdb.Close()
	client, err := goredis.New(rdb, dlock.WithRedisson(), dlock.WithWatchdog(lease))
	require.NoError(t, err)
	defer client.Close()
	connect := func(t *testing.T, name, sharding string) world {
		config := fmt.Sprintf("clusterServersConfig: {nodeAddresses: [%q], shardedSubscriptionMode: %q, "+
			"masterConnectionMinimumIdleSize: 2, slaveConnectionMinimumIdleSize: 1}", cluster.Servers[0].URL(), sharding)
		return world{t, cluster.Master(name), newJavaClient(t, "", javaLease+config), client}
	}

	t.Run("a name that Go waits for takes two connections", func(t *testing.T) {
		w := world{T: t, server: cluster.Master(name)}
		connections := func() string {
			list, err := redis.String(w.server.Do("CLIENT", "LIST"))
			require.NoError(t, err)
			return list
		}
		if !strings.Contains(connections(), " ssub=") {
			t.Skip("sharded channels need Redis 7")
		}
		m := client.Mutex(name)
		w.lock(m.Lock)
		w.queue(m, m.Lock)
		w.eventually("there are two", func() bool { return strings.Count(connections(), " ssub=1 ") == 2 })
	})

	// AUTO, the default, uses SPUBLISH from Redis 7.
	for name, sharding := range map[string]string{"sharded": "AUTO", "{tenant}:plain": "OFF"} {
		t.Run(name, func(t *testing.T) {
			w := connect(t, name, sharding)
			m, java := client.Mutex(name), w.java.lock("plain", name)
			takeTurns(w, m, java)

			defer lockInALoop(w, m.Lock, 4, work)()
			java.do("lock")
			java.do("unlock")
		})
	}

	t.Run("only dlock can unlock a name with a stray brace", func(t *testing.T) {
		w := connect(t, "a{b", "AUTO")
		w.unlock(w.lock(client.Mutex("a{b").Lock))
		java := w.java.lock("plain", "a{b")
		java.do("lock")
		assert.Contains(t, java.call("unlock"), "Exception")
		w.busy(client.Mutex("a{b").TryLock)
	})
}
