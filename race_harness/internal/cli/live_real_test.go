//go:build realredis

package cli_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
)

// A fenced race counts right however late a busy machine is.
const shortRace = "run dlock-fenced calm --json --redis "

func keysOn(t *testing.T, server *redistest.Server) []string {
	keys, err := redis.Strings(server.Do("KEYS", "*"))
	assert.NoError(t, err)
	return keys
}

func racesWell(t *testing.T, url string) {
	t.Helper()
	status, out, errors := execute(t.Context(), t, shortRace+url)
	require.Zero(t, status, errors)
	assert.Contains(t, out, `"counter": 12`)
	assert.Regexp(t, `^In real time on 127.0.0.1:\d+: 4 workers x 3 increments, keys lockrace:\w+:\*\n$`, errors)
}

// failsToRace checks that the last line of errors says want.
func failsToRace(t *testing.T, url, want string) {
	t.Helper()
	status, out, errors := execute(t.Context(), t, shortRace+url)
	assert.Equal(t, 1, status, errors)
	assert.Empty(t, out)
	assert.Regexp(t, `^(In real time.*\n)?race_harness: .*`+want+`.*\n$`, errors)
	assert.NotContains(t, errors, "hunter")
}

func TestLiveLeavesTheServerAsItWas(t *testing.T) {
	server := redistest.Start(t)
	_, err := server.Do("MSET", "test", "theirs", "lock", "theirs")
	require.NoError(t, err)
	racesWell(t, server.Addr())

	stats, err := redis.String(server.Do("INFO", "commandstats"))
	require.NoError(t, err)
	assert.NotRegexp(t, "cmdstat_(keys|scan|flush|config|script)", stats)
	assert.ElementsMatch(t, []string{"test", "lock"}, keysOn(t, server))
	values, err := redis.Strings(server.Do("MGET", "test", "lock"))
	require.NoError(t, err)
	assert.Equal(t, []string{"theirs", "theirs"}, values)
}

func TestLiveLogsIn(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference/real-redis.md")
	require.NoError(t, err)
	rights := regexp.MustCompile(`ACL SETUSER racer on >PASSWORD (.*)`).FindStringSubmatch(string(manual))[1]
	server := redistest.Start(t, "requirepass hunter/2@",
		"user ann on >hunter3 "+rights,
		"user bob on >hunter4 ~lockrace:* +@read +@write +eval -@dangerous",
		"user cat on >hunter5 ~* +@all -@scripting",
		"user dan on >hunter6 ~* +@all -del",
		"user eve on >hunter7 ~app:* +@all")
	at := "@" + server.Addr()

	racesWell(t, "redis://:hunter/2@"+at)
	racesWell(t, "redis://ann:hunter3"+at+"/5")
	status, _, errors := execute(t.Context(), t, "run watch-multi calm --redis redis://ann:hunter3"+at)
	assert.Zero(t, status, errors)
	status, out, errors := execute(t.Context(), t, "run v5-fenced calm --redis redis://bob:hunter4"+at)
	assert.Zero(t, status, errors)
	assert.Contains(t, out, "counter 12")

	failsToRace(t, server.URL(), "needs a password")
	failsToRace(t, "redis://:hunter"+at, "wrong user name or password")
	failsToRace(t, "redis://ann:hunter3"+at+"/99", "DB index is out of range")
	failsToRace(t, "redis://bob:hunter4"+at, "(ACL failure|user executing the script)") // dlock reads TIME
	failsToRace(t, "redis://cat:hunter5"+at, "NOPERM.*eval")
	failsToRace(t, "redis://dan:hunter6"+at, "NOPERM.*del")
	failsToRace(t, "redis://eve:hunter7"+at, "NOPERM.*key")
	assert.Empty(t, keysOn(t, server))
}

func TestLiveUsesTheGivenDatabase(t *testing.T) {
	server := redistest.Start(t)
	ctx, interrupt := context.WithCancel(t.Context())
	done := startLongRace(ctx, t, server.URL()+"/5")
	defer func() { interrupt(); <-done }()
	require.Eventually(t, func() bool {
		info, _ := redis.String(server.Do("INFO", "keyspace"))
		return strings.Contains(info, "db5:") && !strings.Contains(info, "db0:")
	}, time.Minute, 5*time.Millisecond)
}

func TestLiveOverTLS(t *testing.T) {
	server, config := redistest.StartTLS(t)
	conn, err := tls.Dial("tcp", server.Addr(), config)
	require.NoError(t, err)
	defer conn.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	authority := &pem.Block{Type: "CERTIFICATE", Bytes: conn.ConnectionState().PeerCertificates[0].Raw}
	require.NoError(t, os.WriteFile(file, pem.EncodeToMemory(authority), 0o600))

	racesWell(t, server.URL()+"?cacert="+file)
	failsToRace(t, server.URL(), `add \?cacert=FILE`)
	failsToRace(t, server.Addr(), "say rediss://")
}

func TestLiveOnAnUnfitServer(t *testing.T) {
	t.Parallel()
	failsToRace(t, redistest.Start(t, "cluster-enabled yes").URL(), "node of a cluster")
	failsToRace(t, redistest.Start(t, "maxmemory 1").URL(), "OOM")
	failsToRace(t, "redis://:hunter2@"+redistest.Start(t, `rename-command AUTH ""`).Addr(), "unknown command")

	server := redistest.Start(t)
	failsToRace(t, server.StartReplica().URL(), "READONLY")
	failsToRace(t, "redis://:hunter2@"+server.Addr(), "it has no password")
	failsToRace(t, "rediss://:hunter2@"+server.Addr(), "use redis://")

	silent := redistest.StartProxy(t, server.Addr())
	silent.Hang()
	failsToRace(t, "redis://:hunter2@"+silent.Addr(), "timed out")
	server.Kill()
	failsToRace(t, "redis://:hunter2@"+server.Addr(), "cannot reach Redis at "+server.Addr())
}

type ending struct {
	status int
	errors string
}

// startLongRace starts a race that would go on for minutes.
func startLongRace(ctx context.Context, t *testing.T, url string) <-chan ending {
	done := make(chan ending, 1)
	go func() {
		status, _, errors := execute(ctx, t, "run v5-fenced hung-holder --lease 30s --redis "+url)
		done <- ending{status, errors}
	}()
	return done
}

func TestLiveTidiesUpHoweverItEnds(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr())
	endBy := func(end func(interrupt func())) ending {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		done := startLongRace(ctx, t, proxy.URL())
		// The clock, the lock, the counter, and a fence for each of those two.
		require.Eventually(t, func() bool { return len(keysOn(t, server)) == 5 }, time.Minute, 5*time.Millisecond)
		end(interrupt)
		return <-done
	}

	assert.Equal(t, 130, endBy(func(interrupt func()) { interrupt() }).status)
	assert.Empty(t, keysOn(t, server))

	broken := endBy(func(func()) { proxy.Cut() })
	assert.Equal(t, 1, broken.status)
	assert.Contains(t, broken.errors, "no answer from Redis")
	assert.Empty(t, keysOn(t, server))

	last := endBy(func(interrupt func()) { server.Kill(); interrupt() })
	assert.Contains(t, last.errors, "could not remove the keys that begin with lockrace:")
}

func TestLiveOverASlowLink(t *testing.T) {
	t.Parallel()
	addr := slowLink(t, redistest.Start(t).Addr(), 5*time.Millisecond)
	status, out, errors := execute(t.Context(), t, "run v3 slow-release --lease 3s --redis "+addr)
	require.Zero(t, status, errors)
	assert.Contains(t, out, "foreign delete")
}

// slowLink relays one connection to addr, delayed in each direction.
func slowLink(t *testing.T, addr string, delay time.Duration) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	far, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close(); far.Close() })
	go func() {
		if near, err := listener.Accept(); err == nil {
			defer near.Close()
			go func() { _, _ = io.Copy(late{far, delay}, near) }()
			_, _ = io.Copy(late{near, delay}, far)
		}
	}()
	return listener.Addr().String()
}

type late struct {
	to    io.Writer
	delay time.Duration
}

func (l late) Write(b []byte) (int, error) {
	time.Sleep(l.delay)
	return l.to.Write(b)
}
