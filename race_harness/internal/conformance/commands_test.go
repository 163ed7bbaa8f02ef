//go:build realredis

package conformance

import (
	"context"
	"embed"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
	v1 "github.com/lockrace/lockrace/v1_setnx_getset"
	v2 "github.com/lockrace/lockrace/v2_set_ex_nx"
	v3 "github.com/lockrace/lockrace/v3_token_owner"
	v4 "github.com/lockrace/lockrace/v4_lua_release"
	v5 "github.com/lockrace/lockrace/v5_watchdog"
)

type mutex interface {
	TryLock(context.Context) (bool, error)
	Lock(context.Context) error
	Unlock(context.Context) error
}

const (
	key       = "lock"
	longLease = time.Hour // it runs out only when a test says so
)

type lesson struct {
	name   string
	source embed.FS
	build  func(*redis.Pool) mutex
	// sends is all that the lock says to Redis in contend, and hears back.
	sends string
}

var lessons = []lesson{
	{"v1-bare", v1.Source, func(p *redis.Pool) mutex { return v1.NewBare(p, key, longLease) },
		"SETNX → 1, SETNX → 0, DEL → 1, DEL → 0"},
	{"v1-unchecked", v1.Source, func(p *redis.Pool) mutex { return v1.NewUnchecked(p, key, longLease) },
		"SETNX → 1, SETNX → 0, EXPIRE → 1, GET → value, DEL → 1, DEL → 0"},
	{"v1", v1.Source, func(p *redis.Pool) mutex { return v1.New(p, key, longLease) },
		"SETNX → 1, SETNX → 0, EXPIRE → 1, GET → value, DEL → 1, DEL → 0"},
	{"v2", v2.Source, func(p *redis.Pool) mutex { return v2.New(p, key, longLease) },
		"SET → OK, SET → nil, DEL → 1, DEL → 0"},
	{"v3", v3.Source, func(p *redis.Pool) mutex { return v3.New(p, key, longLease) },
		"SET → OK, SET → nil, GET → value, GET → nil, DEL → 1"},
	{"v4", v4.Source, func(p *redis.Pool) mutex { return v4.New(p, key, longLease) },
		"SET → OK, SET → nil, release → 1, release → 0"},
	{"v5", v5.Source, func(p *redis.Pool) mutex { return v5.New(p, key, longLease) },
		"SET → OK, SET → nil, release → 1, release → 0"},
	{"v5-fenced", v5.Source, func(p *redis.Pool) mutex { return v5.NewFenced(p, key, longLease) },
		"SET → OK, SET → nil, draw → 1, draw → 2, release → 1, release → 0"},
}

func tryLock(t *testing.T, m mutex, want bool) {
	t.Helper()
	got, err := m.TryLock(t.Context())
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// contend takes two contenders through a refusal, an expiry and late releases.
func contend(t *testing.T, w *pair, a, b mutex) {
	t.Helper()
	tryLock(t, a, true)
	tryLock(t, b, false)
	w.expire()
	tryLock(t, b, true)
	for _, m := range []mutex{a, b, b} {
		_ = m.Unlock(t.Context()) // what each answers is for the pair to compare
	}
}

func TestCommandsAgree(t *testing.T) {
	for _, l := range lessons {
		t.Run(l.name, func(t *testing.T) {
			w := newPair(t)
			contend(t, w, l.build(w.pool), l.build(w.pool))
			assert.ElementsMatch(t, strings.Split(l.sends, ", "), slices.Collect(maps.Keys(w.sent)))
		})
	}
}

func TestTakeoverAgrees(t *testing.T) {
	w := newPair(t)
	a, b, c := v1.New(w.pool, key, longLease), v1.New(w.pool, key, longLease), v1.NewUnchecked(w.pool, key, longLease)
	b.Now = func() time.Time { return time.Now().Add(2 * longLease) }
	c.Now = func() time.Time { return time.Now().Add(4 * longLease) }
	for _, m := range []mutex{a, b, c} {
		tryLock(t, m, true)
	}
	assert.True(t, w.saw("GETSET → value"))

	w.expire() // as between a contender's GET and GETSET, or its SETNX and EXPIRE
	_, _ = w.Do("EXPIRE", key, 1)
	_, _ = w.Do("GETSET", key, 1)
	assert.True(t, w.saw("EXPIRE → 0") && w.saw("GETSET → nil"))
}

func TestExplicitLeaseAgrees(t *testing.T) {
	w := newPair(t)
	m := v5.New(w.pool, key, longLease)
	ok, err := m.TryLockFor(t.Context(), 0, longLease/2)
	require.NoError(t, err)
	require.True(t, ok)
	assert.Equal(t, longLease/2, w.mini.TTL(key))
	require.NoError(t, m.Unlock(t.Context()))
}

func TestRenewalAgrees(t *testing.T) {
	t.Parallel()
	const lease = 9 * time.Second // a busy machine may be three seconds late with a renewal
	w := newPair(t)
	m := v5.New(w.pool, key, lease)
	tryLock(t, m, true)
	require.Eventually(t, func() bool { return w.saw("renew → 1") }, time.Minute, 10*time.Millisecond)

	w.expire()
	<-m.Lost()
	assert.True(t, w.saw("renew → 0"))
	assert.ErrorIs(t, m.Unlock(t.Context()), v5.ErrNotHeld)
}

func TestDrawAfterExpiryAgrees(t *testing.T) {
	w := newPair(t)
	pool := &redis.Pool{Dial: func() (redis.Conn, error) { return expiring{w}, nil }}
	tryLock(t, v5.NewFenced(pool, key, longLease), false)
	assert.True(t, w.saw("draw → 0"))
}

// expiring lets the lock expire before each command.
type expiring struct{ *pair }

func (e expiring) DoContext(_ context.Context, command string, args ...any) (any, error) {
	e.expire()
	return e.Do(command, args...)
}

func TestStoresAgree(t *testing.T) {
	const big = 1_741_942_800_000_001 // as dlock's fences are: too long for Lua to print
	w, job := newPair(t), workload.Workload{}
	for _, step := range []struct {
		command []string
		want    string
	}{
		{job.Write("test", 0), "OK"},
		{job.Read("test"), "value"},
		{job.Incr("test"), "1"},
		{job.FencedWrite("test", 1, 2), "STALE"}, // nobody has read yet
		{job.FencedRead("test", 1), "value"},
		{job.FencedRead("test", 1), "STALE"},
		{job.FencedRead("test", big), "value"},
		{job.FencedWrite("test", 1, 2), "STALE"},
		{job.FencedWrite("test", big, 2), "OK"},
		{job.FencedRead("test", big-1), "STALE"},
		{job.FencedRead("test", big+1), "value"},
	} {
		reply, err := w.Do(step.command[0], redis.Args{}.AddFlat(step.command[1:])...)
		if err != nil {
			reply = err
		}
		assert.Equal(t, step.want, outcome(reply), step.command)
	}
}

var (
	scriptName  = regexp.MustCompile("(?:^|`)-- (\\w+):")
	commandName = regexp.MustCompile(`\.do\(\w+, "([A-Z]+)"`)
)

// A lesson that learns a new command or script must be given a test above.
func TestNothingInTheLessonsIsLeftOut(t *testing.T) {
	used := map[string]bool{}
	for _, l := range lessons {
		files, err := fs.Glob(l.source, "*.go")
		require.NoError(t, err)
		for _, file := range files {
			text, err := l.source.ReadFile(file)
			require.NoError(t, err)
			for _, match := range slices.Concat(scriptName.FindAllSubmatch(text, -1), commandName.FindAllSubmatch(text, -1)) {
				used[string(match[1])] = true
			}
		}
	}
	assert.ElementsMatch(t, strings.Fields("SETNX EXPIRE GET GETSET DEL SET EVAL release renew draw"), slices.Collect(maps.Keys(used)))
}
