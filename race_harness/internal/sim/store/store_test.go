package store

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

func newSession(t *testing.T) Session {
	t.Helper()
	mini, err := NewMini(time.Now())
	require.NoError(t, err)
	t.Cleanup(mini.Close)
	session, err := mini.Connect(nil)
	require.NoError(t, err)
	return session
}

func TestCallsAreWhatReallyRan(t *testing.T) {
	session := newSession(t)
	calls := func(args ...string) (ran []string) {
		result, err := session.Do(args)
		require.NoError(t, err)
		for _, call := range result.Calls {
			ran = append(ran, strings.Join(call.Args, " ")+" → "+resp.Text(call.Reply))
		}
		return ran
	}
	const release = `local call = redis.call if call("get", KEYS[1]) == ARGV[1] then return call("d" .. "el", KEYS[1]) end`
	assert.Equal(t, []string{"SET k a → OK"}, calls("SET", "k", "a"))
	assert.Equal(t, []string{"get k → a"}, calls("EVAL", release, "1", "k", "b"))
	assert.Equal(t, []string{"get k → a"}, calls("EVAL_RO", release, "1", "k", "a"))
	calls("MULTI")
	assert.Empty(t, calls("EVAL", release, "1", "k", "a"))
	assert.Empty(t, calls("EXISTS", "k"))
	assert.Equal(t, []string{"get k → a", "del k → 1", "EXISTS k → 0"}, calls("EXEC"))
}

func TestReadsAndWrites(t *testing.T) {
	for _, c := range []struct{ command, reply, reads, writes string }{
		{"GET k", "$-1", "k", ""},
		{"get k", "-WRONGTYPE", "", ""},
		{"EXISTS k", ":1", "", ""},
		{"SET k GET", "+OK", "", "k"},
		{"SET k v NX", "$-1", "", ""},
		{"SET k v NX GET", "$-1", "k", "k"},
		{"SET k v NX GET", "$1\r\nw", "k", ""},
		{"SET k v XX GET", "_", "k", ""},
		{"SET k v IFEQ w", "+OK", "k", "k"},
		{"SET k v IFEQ w GET", "$1\r\nx", "k", ""},
		{"SETNX k v", ":0", "", ""},
		{"GETSET k v", "$-1", "k", "k"},
		{"GETEX k", "$1\r\n0", "k", ""},
		{"GETEX k PX 5", "$1\r\n0", "k", "k"},
		{"PEXPIRE k 5", ":1", "", "k"},
		{"PEXPIRE k 5", ":0", "", ""},
		{"DECR k", ":0", "", "k"},
		{"DEL a b", ":2", "", "a b"},
		{"DEL a b", ":1", "", ""},
		{"DELEX k", ":1", "", "k"},
		{"DELEX k IFEQ v", ":0", "k", ""},
		{"HDEL k f", ":1", "k", "k"},
		{"ZADD k 1 XX", ":0", "", "k"},
		{"ZADD k XX CH 1 m", ":0", "k", ""},
		{"BLPOP a b 0", "*2\r\n$1\r\nb\r\n$1\r\nv", "", "b"},
		{"PUBLISH c m", ":1", "", ""},
	} {
		call := Call{strings.Fields(c.command), []byte(c.reply + "\r\n")}
		assert.Equal(t, c.reads, strings.Join(call.Reads(), " "), "reads of %v", c)
		assert.Equal(t, c.writes, strings.Join(call.Writes(), " "), "writes of %v", c)
	}
}

func TestScriptThatDoesNotEndIsStopped(t *testing.T) {
	for _, script := range []string{
		`while true do end`,
		`while true do pcall(function() while true do end end) end`,
		`while true do redis.call('PING') end`,
		`return string.rep('x', 1e12)`,
		`local s = 'x' while true do s = s .. s end`,
		`local s = 'xx' while true do s = s:gsub('.', s) end`,
		`local t = {} t[1] = t return t`,
	} {
		_, err := newSession(t).Do([]string{"EVAL", script, "0"})
		assert.ErrorContains(t, err, script)
	}
}
