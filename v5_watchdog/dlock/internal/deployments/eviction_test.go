//go:build realredis

package deployments_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
)

func (s site) configure(t *testing.T, limit, policy string) {
	for _, server := range s.servers {
		do(t, server, "CONFIG", "SET", "maxmemory", limit)
		do(t, server, "CONFIG", "SET", "maxmemory-policy", policy)
	}
}

// lockAndUnlock returns the first error of either.
func lockAndUnlock(t *testing.T, m locker) error {
	hold, err := m.Lock(t.Context())
	if err != nil {
		return err
	}
	return hold.Unlock(t.Context())
}

// refusesEviction disturbs the whole site, so it plays alone.
func refusesEviction(s story) {
	defer s.site.configure(s.T, "0", "noeviction")
	refused := func(m locker) {
		s.Helper()
		err := lockAndUnlock(s.T, m)
		require.ErrorIs(s, err, errors.ErrUnsupported)
		require.ErrorContains(s, err, "maxmemory 1073741824 and maxmemory-policy volatile-lru")
		require.ErrorContains(s, err, "WithEvictionRisk")
	}

	s.site.configure(s.T, "1gb", "volatile-lru")
	m := s.process().mutex(s.name)
	refused(m)
	require.NoError(s, lockAndUnlock(s.T, s.process(dlock.WithEvictionRisk()).mutex(s.name)))

	s.site.configure(s.T, "0", "volatile-lru")
	require.NoError(s, lockAndUnlock(s.T, s.process().mutex(s.name)), "no limit")
	s.site.configure(s.T, "1gb", "noeviction")
	require.NoError(s, lockAndUnlock(s.T, m), "the same client, once the policy is safe")

	s.site.configure(s.T, "1gb", "volatile-lru")
	s.site.cut()
	refused(m)
}

// infos returns how often the server has run INFO since the last call.
func infos(t *testing.T, server *redistest.Server) (calls int) {
	stats := do(t, server, "INFO", "commandstats").([]byte)
	do(t, server, "CONFIG", "RESETSTAT")
	if found := regexp.MustCompile(`cmdstat_info:calls=(\d+)`).FindSubmatch(stats); found != nil {
		calls, _ = strconv.Atoi(string(found[1]))
	}
	return calls
}

func TestEvictionIsCheckedOnceForManyLocks(t *testing.T) {
	t.Parallel()
	s := singleSite(t)
	require.NoError(t, lockAndUnlock(t, s.ways[0].connect(t).mutex("loads the scripts")))
	for _, way := range s.ways {
		p := way.connect(t)
		infos(t, s.servers[0])
		var workers errgroup.Group
		for i := range 50 {
			workers.Go(func() error { return lockAndUnlock(t, p.mutex(fmt.Sprint(i%5))) })
		}
		require.NoError(t, workers.Wait())
		require.Equal(t, 1, infos(t, s.servers[0]), way.name)
	}
}

func TestServerThatWillNotTellItsPolicyIsAccepted(t *testing.T) {
	t.Parallel()
	s := siteAt(redistest.Start(t, "maxmemory 1gb", "maxmemory-policy allkeys-lru", "user default on nopass ~* &* +@all -info"))
	for _, way := range s.ways {
		require.NoError(t, lockAndUnlock(t, way.connect(t).mutex("job")), way.name)
	}
}

func TestEvictionIsCheckedAfterAReconnectThatThePoolHides(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s, pool := siteAt(server), server.Pool()
	pool.MaxIdle = 0 // so no request ever meets a broken connection
	own, err := dlock.New(pool)
	require.NoError(t, err)
	defer own.Close()
	checked := byURL(server.URL(), dlock.WithHealthCheck(time.Millisecond)).connect(t)
	require.NoError(t, errors.Join(lockAndUnlock(t, own.Mutex("job")), lockAndUnlock(t, checked.mutex("job"))))

	s.configure(t, "1gb", "allkeys-lru")
	s.cut()
	time.Sleep(2 * time.Millisecond)
	require.ErrorIs(t, lockAndUnlock(t, checked.mutex("job")), errors.ErrUnsupported)

	server.Restart()
	s.configure(t, "1gb", "allkeys-lru")
	require.ErrorIs(t, lockAndUnlock(t, own.Mutex("job")), errors.ErrUnsupported)
}

func TestEachNodeOfAClusterIsCheckedForEviction(t *testing.T) {
	t.Parallel()
	s := restrictedClusterSite(t)
	evicting := s.masters("a")
	require.NotEqual(t, evicting, s.masters("b"))
	siteOf(evicting).configure(t, "1gb", "volatile-ttl")
	p := s.ways[0].connect(t)
	require.NoError(t, lockAndUnlock(t, p.mutex("b")))
	require.ErrorIs(t, lockAndUnlock(t, p.mutex("a")), errors.ErrUnsupported)
}

func TestServerThatMayEvictHasNoVoteInAQuorum(t *testing.T) {
	t.Parallel()
	s := quorumSite(t, 3)
	siteOf(s.servers[:1]).configure(t, "1gb", "volatile-lru")
	world(t).Must(s.ways[0].connect(t).mutex("job").Lock(t.Context()))
	require.False(t, has(s.servers[0], "job"))
	s.servers[1].Kill()
	require.Error(t, lockAndUnlock(t, s.ways[0].connect(t).mutex("another")))
}
