package script

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

// states is how many each script is run in. The sweep raises it.
var states uint64 = 120

var now = time.UnixMilli(1_800_000_000_000)

// An owner is a digit, which stands for its whole id. Each has a client of its own.
func id(owner int) string { return strings.Repeat(fmt.Sprint(owner), 32) + ":1" }

// A state is what a script can see, and the request that it is run for, which is owner 0's.
type state struct {
	setUp      [][]any
	subscribed map[string]bool
	args       []any
}

// pick returns one of the choices: the first, which is the common case, more often than not.
func pick[T any](r *rand.Rand, choices ...T) T {
	if r.IntN(5) < 3 {
		return choices[0]
	}
	return choices[r.IntN(len(choices))]
}

func randomState(r *rand.Rand, holder int) state {
	s := state{subscribed: map[string]bool{}}
	add := func(command ...any) { s.setUp = append(s.setUp, command) }

	lock := pick(r, "writer", "free", "free", "other writer", "reader", "overrun", "foreign")
	switch lock {
	case "writer":
		add("HSET", "lock", id(holder), pick(r, 1, 2))
	case "other writer":
		add("HSET", "lock", id(9-holder), 1)
	case "reader":
		add("HSET", "lock", "readers", 1)
		add("ZADD", "readers", now.UnixMilli()+500, id(holder))
	case "overrun":
		add("HSET", "lock", id(holder), 1, "mode", "write", "java:write", 1)
	case "foreign":
		add("SET", "lock", "token")
	}
	add("PEXPIRE", "lock", pick(r, 900, 20))
	if pick(r, false, false, true) {
		add("SET", "receipt", pick(r, 1, 0), "PX", 100)
	}

	left, longest := pick(r, 990, 100, 0, -500), 1
	for _, waiter := range pick(r, []int{1, 2, 3}, nil, nil, []int{1}, []int{1, 2}, []int{0, 1}, []int{1, 0}) {
		if lock == "writer" && waiter == holder {
			continue // a grant takes its owner out of the queue
		}
		record := fmt.Sprint(now.UnixMilli()+int64(left), pick(r, " 01", " 1", " 03"), pick(r, " write", " read", " fenced"))
		if pick(r, false, false, true) {
			record += fmt.Sprint(" ", now.UnixMilli()+pick[int64](r, 200, -1)) // its grace has begun
		}
		if pick(r, true, true, false) { // or else it was skipped
			add("RPUSH", "queue", id(waiter))
		}
		if pick(r, true, true, false) { // or else its record was dropped
			add("HSET", "waiters", id(waiter), record)
		}
		longest = max(longest, left)
		left += pick(r, 1, 0, 6, 7, 50, -50, -2000, 5000)
	}
	ttl := longest * pick(r, 2, 1)
	add("PEXPIRE", "queue", ttl)
	add("PEXPIRE", "waiters", ttl)
	for owner := range 4 {
		s.subscribed["dlock:wake:"+id(owner)[:32]] = pick(r, true, false)
	}
	return s
}

// An outcome is all that a script did.
type outcome struct {
	Reply    string
	Messages []string
	Keys     []string
}

type stage struct {
	*miniredis.Miniredis
	conn redis.Conn
}

// run runs a script in state s, and also returns the commands that it took.
func (st stage) run(t *testing.T, script *driver.Script, s state) (o outcome, commands []string) {
	st.FlushAll()
	for _, command := range s.setUp {
		_, err := st.conn.Do(command[0].(string), command[1:]...)
		require.NoError(t, err)
	}
	st.Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
		commands = append(commands, command)
		switch command {
		case "PUBLISH":
			o.Messages = append(o.Messages, strings.Join(args, " "))
		case "PUBSUB":
			peer.WriteLen(2)
			peer.WriteBulk(args[1])
			peer.WriteInt(map[bool]int{true: 1}[s.subscribed[args[1]]])
			return true
		}
		return false
	})
	defer st.Server().SetPreHook(nil)

	keys := []any{"lock", "readers", "queue", "waiters", "fence", "receipt"}
	reply, err := redis.String(redis.NewScript(len(keys), script.Source).Do(st.conn, append(keys, s.args...)...))
	require.NoError(t, err)
	o.Reply, o.Keys = reply, []string{st.Dump()}
	for _, key := range st.Keys() {
		fields, _ := st.HKeys(key)
		for _, field := range fields {
			o.Keys = append(o.Keys, st.HGet(key, field)) // in full, which Dump does not give
		}
		o.Keys = append(o.Keys, st.TTL(key).String())
	}
	return o, commands
}

func TestFastPathsDoWhatTheGeneralOnesDo(t *testing.T) {
	mini := miniredis.RunT(t)
	mini.SetTime(now)
	conn, err := redis.Dial("tcp", mini.Addr())
	require.NoError(t, err)
	defer conn.Close()
	st := stage{mini, conn}

	for name, tc := range map[string]struct {
		fast, general *driver.Script
		holder        int
		args          func(*rand.Rand) []any
		marks         []string // commands by which to tell that each branch was taken
	}{
		"acquire": {
			Acquire, join("calls", "holders", "grant", "queue", "acquire"), 9,
			func(r *rand.Rand) []any {
				return []any{id(0), pick(r, "write", "read"), 1000, pick(r, 1000, 0, 50), pick(r, 1, 2)}
			},
			[]string{"EXISTS HSET PEXPIRE", "HSETNX RPUSH PTTL", "HSETNX RPUSH PEXPIRE", "HSETNX EXISTS"},
		},
		"release": {
			Release, join("calls", "holders", "grant", "queue", "release"), 0,
			func(r *rand.Rand) []any { return pick(r, []any{id(0), 2000}, []any{id(0), 2000, 300}) },
			[]string{"LRANGE HDEL SET", "HMGET PUBSUB LPOP", "HMGET TIME PUBSUB LPOP", "PEXPIREAT HDEL PUBLISH", "PEXPIREAT HDEL HMGET"},
		},
	} {
		var seen strings.Builder
		for seed := range states {
			r := rand.New(rand.NewPCG(seed, 0))
			s := randomState(r, tc.holder)
			s.args = tc.args(r)
			want, _ := st.run(t, tc.general, s)
			got, commands := st.run(t, tc.fast, s)
			require.Equal(t, want, got, "%s, seed %d: %+v", name, seed, s)
			fmt.Fprintln(&seen, commands)
		}
		for _, mark := range tc.marks {
			assert.True(t, strings.Contains(seen.String(), mark), "%s: no state led to %s", name, mark)
		}
	}
}
