//go:build realredis

package deployments_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

func TestFailoverLosesALockThatWasNotReplicated(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"sentinel": func(t *testing.T) { loseUnreplicatedLock(t, sentinelSite(redistest.StartGroup(t))) },
		"cluster":  func(t *testing.T) { loseUnreplicatedLock(t, clusterSite(redistest.StartCluster(t))) },
	})
}

func loseUnreplicatedLock(t *testing.T, s site) {
	const (
		early, late, hasty = "{job}:early", "{job}:late", "{job}:hasty" // on one master
		hour               = time.Hour                                  // no renewal gives the loss away
	)
	w, master := world(t), s.masters(early)[0]
	careful := s.ways[0].replicated().connect(t, dlock.WithWatchdog(hour))
	careless := s.ways[0].connect(t, dlock.WithWatchdog(hour))
	rival := s.ways[0].connect(t)
	kept := w.Must(careful.Mutex(early).Lock(t.Context()))

	cutOffReplicas(t, s, master)
	_, err := careful.Mutex(late).Lock(t.Context())
	require.ErrorIs(t, err, dlock.ErrNotReplicated)
	eventually(t, "the grant is given back", func() bool { return !has(master, late) })
	t.Logf("with WithReplicas: %v", err)
	first := w.Must(careless.Mutex(hasty).Lock(t.Context(), dlock.WithFence()))

	master.Kill()
	s.masters(early)
	second := lockWhenUp(t, rival.Mutex(hasty), dlock.WithFence())
	require.NoError(t, first.Context().Err(), "two holders at once")
	require.Greater(t, second.Fence(), first.Fence(), "although the counter was lost too")
	t.Logf("without it: two holders, with fences %d and %d", first.Fence(), second.Fence())
	require.ErrorIs(t, unlockWhenUp(t, first), dlock.ErrNotHeld)

	busy(t, rival.Mutex(early))
	require.NoError(t, unlockWhenUp(t, kept))
}

func TestFencedWriteThatNoReplicaHasIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	w, s := world(t), sentinelSite(redistest.StartGroup(t))
	master := s.masters("job")[0]
	client := s.ways[0].replicated().connect(t, dlock.WithWatchdog(time.Hour))
	value := client.FencedValue("last")
	hold := w.Must(client.Mutex("job").Lock(t.Context(), dlock.WithFence()))
	require.NoError(t, value.Set(t.Context(), hold, "1"))

	cutOffReplicas(t, s, master)
	require.ErrorIs(t, value.Set(t.Context(), hold, "2"), dlock.ErrNotReplicated)

	master.Kill()
	s.masters("job")
	var kept string
	require.NoError(t, whenUp(t, func() (err error) {
		kept, err = value.Peek(t.Context())
		return err
	}))
	require.Equal(t, "1", kept, "the last write that was acknowledged")
}

// cutOffReplicas throws off the replicas of master, which cannot log in again.
func cutOffReplicas(t *testing.T, s site, master *redistest.Server) {
	t.Helper()
	for _, server := range s.servers {
		do(t, server, "CONFIG", "SET", "masterauth", "wrong")
	}
	do(t, master, "CLIENT", "KILL", "TYPE", "replica")
}

func TestHoldersAndWaitersFollowAFailover(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"sentinel, the first of which is dead": func(t *testing.T) {
			group := redistest.StartGroup(t)
			group.Sentinels[0].Kill()
			followFailover(t, sentinelSite(group))
		},
		"cluster": func(t *testing.T) { followFailover(t, clusterSite(redistest.StartCluster(t))) },
	})
}

func followFailover(t *testing.T, s site) {
	w, renewed := world(t), make(chan time.Time, 100)
	onRenewal := dlock.WithHook(func(e dlock.Event) {
		if e.Kind == dlock.EventRenewed && e.Err == nil {
			renewed <- time.Now()
		}
	})
	holder := s.ways[0].connect(t, dlock.WithWatchdog(30*time.Second), onRenewal)
	hold := w.Must(holder.Mutex("job").Lock(t.Context()))
	// This waiter asks again only each 20 minutes, so it gets in only if it resubscribes.
	waiter := w.Go(s.ways[0].connect(t, dlock.WithWatchdog(time.Hour)).Mutex("job").Lock)
	eventually(t, "the replica has the lock and its waiter", func() bool {
		copies := 0
		for _, server := range s.servers {
			keys, _ := redis.Strings(server.Do("KEYS", "job:*queue*"))
			copies += len(keys)
		}
		return copies == 2
	})

	s.masters("job")[0].Kill()
	s.masters("job")
	promoted := time.Now()
	for at := (time.Time{}); at.Before(promoted); {
		select {
		case at = <-renewed:
		case <-hold.Context().Done():
			t.Fatal(context.Cause(hold.Context()))
		}
	}
	waiter.Waits()
	w.Unlock(hold)
	waiter.Enters(time.Second)
}

func TestLockSurvivesResharding(t *testing.T) {
	t.Parallel()
	w, cluster := world(t), redistest.StartCluster(t, documentedUser(t, "pw"))
	const lease = 2 * lease // renewals fail for as long as the slot is split
	plain := restricted(cluster).ways[0]
	for _, way := range []way{plain, plain.replicated()} {
		m := way.connect(t, dlock.WithRedisson(), dlock.WithWatchdog(lease)).Mutex("job")
		hold := w.Must(m.Lock(t.Context(), dlock.WithFence()))
		waiter := w.Go(way.connect(t, dlock.WithRedisson(), dlock.WithWatchdog(lease)).Mutex("job").Lock, dlock.WithFence())
		eventually(t, "the waiter is queued", func() bool { return len(w.State(m).Waiters) == 1 })
		from, rival := cluster.Master("job"), way.connect(t, dlock.WithRedisson()).Mutex("job")

		steps := 0
		cluster.Reshard("job", func() {
			// With its keys on two nodes the lock must not look free on either. The try
			// follows ASK to the new node, which the ACL must allow.
			if steps++; steps <= 2 {
				_, err := rival.TryLock(t.Context())
				require.ErrorIs(t, err, dlock.ErrUnavailable)
			}
		})
		require.NotSame(t, from, cluster.Master("job"))

		time.Sleep(lease)
		busy(t, rival)
		w.Unlock(hold)
		next := waiter.Enters(0)
		require.Greater(t, next.Fence(), hold.Fence())
		w.Unlock(next)
	}
}

// lockWhenUp takes a free lock, once the client has found the new master.
func lockWhenUp(t *testing.T, m locker, opts ...dlock.LockOption) (hold *dlock.Hold) {
	t.Helper()
	require.NoError(t, whenUp(t, func() (err error) {
		hold, err = m.TryLock(t.Context(), opts...)
		return err
	}))
	return hold
}

func unlockWhenUp(t *testing.T, hold *dlock.Hold) error {
	t.Helper()
	return whenUp(t, func() error { return hold.Unlock(t.Context()) })
}

// whenUp repeats call while Redis is unavailable, for less time than go-redis
// would take to look for a new master by itself.
func whenUp(t *testing.T, call func() error) error {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err := call(); !errors.Is(err, dlock.ErrUnavailable) || time.Since(began) > 15*time.Second {
			return err
		}
	}
}
