//go:build realredis

package conformance

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
)

// A pair is a connection that sends each command to both miniredis and a real
// server, and fails the test unless they answer alike and are left alike.
type pair struct {
	redis.Conn // the real one
	t          *testing.T
	mini       *miniredis.Miniredis
	miniConn   redis.Conn
	pool       *redis.Pool
	start      time.Time

	mu   sync.Mutex
	sent map[string]bool // "SETNX → 0", "release → 1"
}

func newPair(t *testing.T) *pair {
	t.Helper()
	w := &pair{t: t, mini: miniredis.RunT(t), Conn: redistest.Start(t).Pool().Get(), sent: map[string]bool{}}
	var err error
	w.miniConn, err = redis.Dial("tcp", w.mini.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { w.miniConn.Close(); w.Conn.Close() })
	w.pool = &redis.Pool{Dial: func() (redis.Conn, error) { return w, nil }}
	w.start = time.Now()
	return w
}

func (w *pair) Do(command string, args ...any) (any, error) {
	if command == "" { // a pool's flush
		return nil, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	reply, err := w.Conn.Do(command, args...)
	miniReply, miniErr := w.miniConn.Do(command, args...)

	if command == "EVAL" {
		command = scriptName.FindStringSubmatch(fmt.Sprint(args[0]))[1]
	}
	assert.Equal(w.t, reply, miniReply, "the reply to %s", command)
	assert.Equal(w.t, err, miniErr, "the error from %s", command)
	w.compareKeys(command)
	w.sent[command+" → "+outcome(reply)] = true
	return reply, err
}

func (w *pair) DoContext(_ context.Context, command string, args ...any) (any, error) {
	return w.Do(command, args...)
}

func (w *pair) ReceiveContext(context.Context) (any, error) { return w.Receive() }
func (*pair) Close() error                                  { return nil }
func (*pair) Err() error                                    { return nil }

func outcome(reply any) string {
	switch reply := reply.(type) {
	case nil:
		return "nil"
	case []byte:
		return "value"
	case redis.Error:
		return strings.Fields(string(reply))[0]
	default:
		return fmt.Sprint(reply)
	}
}

func (w *pair) compareKeys(after string) {
	names, err := redis.Strings(w.Conn.Do("KEYS", "*"))
	assert.NoError(w.t, err)
	assert.ElementsMatch(w.t, names, w.mini.Keys(), "the keys after %s", after)
	for _, name := range names {
		value, _ := redis.String(w.Conn.Do("GET", name)) // an error shows as a difference
		miniValue, _ := w.mini.Get(name)
		assert.Equal(w.t, value, miniValue, "%s after %s", name, after)

		// miniredis's clock stands still, so the real TTL is behind by what the test has taken.
		ttl, _ := redis.Int64(w.Conn.Do("PTTL", name))
		miniTTL, _ := redis.Int64(w.miniConn.Do("PTTL", name))
		assert.Equal(w.t, ttl == -1, miniTTL == -1, "whether %s expires after %s", name, after)
		assert.InDelta(w.t, ttl, miniTTL, float64(time.Since(w.start).Milliseconds()+2), "the TTL of %s after %s", name, after)
	}
}

// expire has the lock's TTL run out now, on both servers.
func (w *pair) expire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mini.SetTTL(key, time.Millisecond)
	w.mini.FastForward(time.Millisecond)
	_, err := w.Conn.Do("PEXPIRE", key, 1)
	require.NoError(w.t, err)
	time.Sleep(5 * time.Millisecond)
}

// saw reports whether a command or script has had this outcome.
func (w *pair) saw(what string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sent[what]
}
