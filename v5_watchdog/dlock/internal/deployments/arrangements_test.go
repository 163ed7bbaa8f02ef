//go:build realredis

package deployments_test

import (
	"context"
	"crypto/tls"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	gored "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/lockrace/lockrace/race_harness/redistest"
	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/goredis"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/testbed"
)

const (
	lease = 3 * time.Second
	// slack is how much later than in theory a busy machine may do something.
	slack = 3 * time.Second
	// longLease outlasts a failover. Its waiters ask again only each 20 s, so one
	// that gets in sooner was woken.
	longLease = time.Minute
)

type silent struct{}

func (silent) Printf(context.Context, string, ...any) {}

func TestMain(m *testing.M) {
	gored.SetLogger(silent{})
	// go-redis goes on dialling a dead server for a while after Close.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"),
		goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9.(*clusterStateHolder).LazyReload.func1"))
}

// A site is a set of running servers.
type site struct {
	servers []*redistest.Server
	// masters waits for any failover to end, and returns the servers that keep key.
	masters func(key string) []*redistest.Server
	ways    []way
}

// A way is one way to connect to a site.
type way struct {
	name   string
	client func(t *testing.T, opts ...dlock.Option) (*dlock.Client, error)
	quorum func(opts ...dlock.Option) (*dlock.Quorum, error) // if client is nil
}

// A process is a Client or a Quorum.
type process struct {
	*dlock.Client // nil for a Quorum
	mutex         func(name string) locker
	close         func() error
}

type locker interface {
	Lock(context.Context, ...dlock.LockOption) (*dlock.Hold, error)
	TryLock(context.Context, ...dlock.LockOption) (*dlock.Hold, error)
}

func (w way) connect(t *testing.T, opts ...dlock.Option) (p process) {
	t.Helper()
	opts = append([]dlock.Option{dlock.WithWatchdog(lease)}, opts...)
	if w.client != nil {
		c, err := w.client(t, opts...)
		require.NoError(t, err)
		p = process{Client: c, mutex: func(name string) locker { return c.Mutex(name) }, close: c.Close}
	} else {
		q, err := w.quorum(opts...)
		require.NoError(t, err)
		p = process{mutex: func(name string) locker { return q.Mutex(name) }, close: q.Close}
	}
	t.Cleanup(func() { require.NoError(t, p.close()) })
	return p
}

// replicated is w with grants that need a replica's acknowledgement.
func (w way) replicated() way {
	return way{name: w.name + " with WAIT", client: func(t *testing.T, opts ...dlock.Option) (*dlock.Client, error) {
		return w.client(t, append(opts, dlock.WithReplicas(1, time.Second))...)
	}}
}

func byURL(url string, always ...dlock.Option) way {
	return way{name: "Open", client: func(_ *testing.T, opts ...dlock.Option) (*dlock.Client, error) {
		return dlock.Open(url, slices.Concat(always, opts)...)
	}}
}

func byPool(pool func() *redis.Pool) way {
	return way{name: "New", client: func(t *testing.T, opts ...dlock.Option) (*dlock.Client, error) {
		p := pool()
		t.Cleanup(func() { p.Close() })
		return dlock.New(p, opts...)
	}}
}

func byGoRedis(options gored.UniversalOptions) way {
	return way{name: "go-redis", client: func(t *testing.T, opts ...dlock.Option) (*dlock.Client, error) {
		options := options
		client := gored.NewUniversalClient(&options)
		t.Cleanup(func() { client.Close() })
		return goredis.New(client, opts...)
	}}
}

func byQuorum(urls []string) way {
	return way{name: "OpenQuorum", quorum: func(opts ...dlock.Option) (*dlock.Quorum, error) {
		return dlock.OpenQuorum(urls, opts...)
	}}
}

func singleSite(t *testing.T) site { return siteAt(redistest.Start(t)) }

// shardedSite refuses a script with keys in several slots, though its clients see one server.
func shardedSite(t *testing.T) site {
	server, slots := redistest.Start(t, "cluster-enabled yes"), []any{"ADDSLOTS"}
	for slot := range 16384 {
		slots = append(slots, slot)
	}
	do(t, server, "CLUSTER", slots...)
	eventually(t, "the cluster is up", func() bool {
		return strings.Contains(string(do(t, server, "CLUSTER", "INFO").([]byte)), "cluster_state:ok")
	})
	return siteAt(server)
}

func siteAt(server *redistest.Server) site {
	poolOfOne := func() *redis.Pool {
		return &redis.Pool{MaxActive: 1, MaxIdle: 1, DialContext: func(ctx context.Context) (redis.Conn, error) {
			return redis.DialURLContext(ctx, server.URL())
		}}
	}
	return siteOf([]*redistest.Server{server},
		byURL(server.URL()), byPool(poolOfOne), byGoRedis(gored.UniversalOptions{Addrs: []string{server.Addr()}}))
}

// documentedUser returns a line of redis.conf with the ACL rules that the manual gives.
func documentedUser(t *testing.T, password string) string {
	page, err := os.ReadFile("../../../../docs/dlock/deployment.md")
	require.NoError(t, err)
	rules := regexp.MustCompile(`(?m)^~\* resetchannels .*$`).Find(page)
	require.NotEmpty(t, rules)
	return "user app on >" + password + " " + string(rules)
}

// secureSite has TLS, and a user with few rights and an awkward password.
func secureSite(t *testing.T) site {
	const password = "p@ss:/?#%,[w]"
	server, trust := redistest.StartTLS(t, "user default off", documentedUser(t, password))
	return siteOf([]*redistest.Server{server},
		byURL("rediss://app:"+password+"@"+server.Addr(), dlock.WithTLS(trust)),
		byGoRedis(gored.UniversalOptions{
			Addrs: []string{server.Addr()}, Username: "app", Password: password, Protocol: 2,
			TLSConfig: &tls.Config{RootCAs: trust.RootCAs},
		}))
}

func quorumSite(t *testing.T, size int) site {
	var (
		servers []*redistest.Server
		urls    []string
	)
	for i := range size {
		servers = append(servers, redistest.Start(t))
		urls = append(urls, servers[i].URL())
	}
	return siteOf(servers, byQuorum(urls))
}

func siteOf(servers []*redistest.Server, ways ...way) site {
	return site{servers: servers, masters: func(string) []*redistest.Server { return servers }, ways: ways}
}

func sentinelSite(group *redistest.Group) site {
	options := gored.UniversalOptions{MasterName: "locks"}
	for _, sentinel := range group.Sentinels {
		options.Addrs = append(options.Addrs, sentinel.Addr())
	}
	return site{
		servers: group.Servers,
		masters: func(string) []*redistest.Server { return []*redistest.Server{group.Master()} },
		ways:    []way{byURL(group.URL()), byGoRedis(options)},
	}
}

// restrictedClusterSite is a cluster whose clients have only the documented rights.
func restrictedClusterSite(t *testing.T) site {
	return restricted(redistest.StartCluster(t, documentedUser(t, "pw")))
}

func restricted(cluster *redistest.Cluster) site {
	s := clusterSite(cluster)
	s.ways = []way{byGoRedis(gored.UniversalOptions{Addrs: cluster.Addrs(), Username: "app", Password: "pw"})}
	return s
}

func clusterSite(cluster *redistest.Cluster) site {
	return site{
		servers: cluster.Servers,
		masters: func(key string) []*redistest.Server { return []*redistest.Server{cluster.Master(key)} },
		ways:    []way{byGoRedis(gored.UniversalOptions{Addrs: cluster.Addrs()})},
	}
}

// cut closes every client's connections, from the side of the servers that are up.
func (s site) cut() {
	for _, server := range s.servers {
		_, _ = server.Do("CLIENT", "KILL", "USER", "default")
		_, _ = server.Do("CLIENT", "KILL", "USER", "app")
	}
}

func world(t *testing.T) *testbed.World { return &testbed.World{T: t, Real: true, Slack: slack} }

func do(t *testing.T, server *redistest.Server, command string, args ...any) any {
	t.Helper()
	reply, err := server.Do(command, args...)
	require.NoError(t, err)
	return reply
}

func has(server *redistest.Server, key string) bool {
	found, _ := redis.Bool(server.Do("EXISTS", key))
	return found
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		require.Less(t, time.Since(began), time.Minute, "waiting until "+what)
	}
}

func busy(t *testing.T, m locker) {
	t.Helper()
	_, err := m.TryLock(t.Context())
	require.ErrorIs(t, err, dlock.ErrNotAcquired)
}

// together runs subtests at once. They mostly sleep, so unlike t.Parallel it does
// not limit them to the number of CPUs.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
