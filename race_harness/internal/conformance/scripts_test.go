//go:build realredis

package conformance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
	"github.com/lockrace/lockrace/race_harness/redistest"
)

// A doer runs a command, and spells its reply. Errors differ in their wording,
// so it keeps only their code.
type doer func(args ...string) string

func spellError(text string) string { return "error " + strings.Fields(text)[0] }

// onBoth plays one client's part on a real server, and on the embedded store.
func onBoth(t *testing.T, play func(doer) string) (onReal, onMini string) {
	t.Helper()
	conn := redistest.Start(t).Pool().Get()
	defer conn.Close()
	session, _ := connect(t, newMini(t))
	onReal = play(func(args ...string) string {
		reply, err := conn.Do(args[0], redis.Args{}.AddFlat(args[1:])...)
		if err != nil {
			return spellError(err.Error())
		}
		return spell(reply)
	})
	return onReal, play(func(args ...string) string {
		result, err := session.Do(args)
		require.NoError(t, err)
		if resp.IsError(result.Reply) {
			return spellError(resp.Text(result.Reply))
		}
		return resp.Text(result.Reply)
	})
}

func newMini(t *testing.T) *store.Mini {
	mini, err := store.NewMini(time.Now())
	require.NoError(t, err)
	t.Cleanup(mini.Close)
	return mini
}

func connect(t *testing.T, server store.Server) (store.Session, chan string) {
	messages := make(chan string, 10)
	session, err := server.Connect(func(message []byte) { messages <- string(message) })
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session, messages
}

// spell is resp.Text for a reply that redigo has parsed.
func spell(reply any) string {
	switch reply := reply.(type) {
	case nil:
		return "nil"
	case []byte:
		return string(reply)
	case []any:
		var elements []string
		for _, element := range reply {
			elements = append(elements, spell(element))
		}
		return fmt.Sprint(elements)
	default:
		return fmt.Sprint(reply)
	}
}

func TestScriptsAgree(t *testing.T) {
	scripts := []string{
		`return {1, "two", true, false, 3.9, {KEYS[1], ARGV[1]}, nil, "unseen"}`,
		`return`,
		"#!lua\nreturn 1",
		`return redis.call("GET", KEYS[1]) == false`,
		`return redis.call("SET", KEYS[1], 12.5)`,
		`return redis.call("SET", KEYS[1], 1).ok .. type(redis.call("INCR", KEYS[1]))`,
		`return redis.call("MGET", KEYS[1], "missing")`,
		`return redis.call("HGET", KEYS[1], "field")`,
		`return redis.pcall("HGET", KEYS[1], "field").err ~= nil`,
		`return (pcall(redis.call, "HGET", KEYS[1], "field"))`,
		`return redis.call("MULTI")`,
		`return redis.call("GET", {})`,
		`return redis.call()`,
		`return redis.status_reply("FINE")`,
		`return redis.error_reply("STALE fence")`,
		`return redis.sha1hex("")`,
		`redis.log(redis.LOG_DEBUG, "text") return redis.replicate_commands()`,
		`return cjson.decode(cjson.encode({a = {1, 2}})).a`,
		`return {("ab"):rep(2), ("a-b"):gsub("-", "+")}`,
		`return {tonumber("ff", 16), tonumber("101", 2), tonumber(false) == nil, tonumber(7)}`,
		`return tonumber("99999999999999999999") > 1e19`,
		`leaked = 1`,
		`return leaked`,
		`error("oops")`,
		`return (`,
	}
	for _, number := range []string{"1e3", "1.5E+2", " 12 ", "0x10", "010", "-.5", "5.", "", "1 2", "1_0", "12a", "0x"} {
		scripts = append(scripts, fmt.Sprintf("return tostring(tonumber(%q))", number))
	}
	onReal, onMini := onBoth(t, func(do doer) (transcript string) {
		for _, script := range scripts {
			transcript += script + " → " + do("EVAL", script, "1", key, "arg") + "\n"
		}
		return transcript
	})
	assert.Equal(t, onReal, onMini)
}

func TestTransactionsAndTTLsAgree(t *testing.T) {
	const watched = "; MULTI; PING; EXEC"
	onReal, onMini := onBoth(t, func(do doer) (transcript string) {
		for _, commands := range []string{
			"SET k v PX 1999; TTL k; PEXPIRE k 1400; TTL k; PEXPIRE k 400; TTL k; PERSIST k; TTL k; TTL none",
			"SET k v; WATCH k; GETEX k PX 9000" + watched,
			"SET k v; WATCH k; GETEX k" + watched,
			"SET k v; WATCH k; SET k v" + watched,
			"SET k v; WATCH k; SET k w NX" + watched,
			"SET k v; WATCH k; SET k w; WATCH k" + watched,
			"SET k v; WATCH k; SET k w; UNWATCH" + watched,
			"HSET k a 1 b 2; WATCH k; HDEL k a" + watched,
			"HSET k a 1 b 2; WATCH k; HDEL k c" + watched,
			"ZADD k 1 a 2 b; WATCH k; ZREM k a" + watched,
			"ZADD k 1 a 2 b; WATCH k; ZREM k c" + watched,
			"SET k v PX 300; WATCH k; sleep" + watched,
			"MULTI; SET k v; GET; EXEC; GET k",
			"MULTI; NOSUCH; EXEC",
			"MULTI; BLPOP k 0; SET k v; DISCARD; EXEC; DISCARD",
			"MULTI; MULTI; WATCH k; BLPOP k 0; EVAL return(redis.call('INCR','k')) 0; EXEC",
			"EVAL_RO return(redis.call('INCR','k')) 0",
		} {
			do("DEL", "k")
			for command := range strings.SplitSeq(commands, "; ") {
				if command == "sleep" {
					time.Sleep(310 * time.Millisecond)
					continue
				}
				transcript += command + " → " + do(strings.Fields(command)...) + "; "
			}
			transcript += "\n"
		}
		return transcript
	})
	assert.Equal(t, onReal, onMini)
}

// What the gate is told of a command does not depend on the server behind it.
func TestTheGateSeesBothServersAlike(t *testing.T) {
	target, err := remote.ParseURL(redistest.Start(t).URL())
	require.NoError(t, err)
	share, err := remote.Open(t.Context(), target)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, share.Close()) })
	share.UseNamespace()

	var transcripts []string
	for _, server := range []store.Server{share, newMini(t)} {
		session, messages := connect(t, server)
		version := resp.Parse(must(session.Do([]string{"HELLO", "3"})).Reply).Items[3].Text
		assert.Contains(t, string(must(session.Do([]string{"INFO"})).Reply), "redis_version:"+version+"\r\n")
		var transcript strings.Builder
		for _, command := range []string{
			"SET k a PX 9000", "WAIT 1 0", "BLPOP none 0",
			"EVAL local|c=redis.call|return|c('get',KEYS[1])==ARGV[1]|and|c('pexpire',KEYS[1],5000) 1 k a",
			"EVAL redis.call('SET',KEYS[1],'b')|redis.call('INCR',KEYS[1]) 1 k",
			"MULTI", "EVAL return|redis.call('DEL',KEYS[1]) 1 k", "GET k", "EXEC",
			"SUBSCRIBE c d", "GET k", "PING", "PUBLISH c free", // in RESP3, a subscriber may send anything
		} {
			args := strings.Fields(command)
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "|", " ")
			}
			result := must(session.Do(args))
			fmt.Fprintf(&transcript, "%s → %.12q:", command, result.Reply)
			for _, call := range result.Calls {
				fmt.Fprint(&transcript, " ", call.Args, resp.Text(call.Reply), call.Reads(), call.Writes())
			}
			transcript.WriteString("\n")
		}
		transcripts = append(transcripts, transcript.String()+<-messages)
	}
	assert.Equal(t, transcripts[0], transcripts[1])
	assert.Contains(t, transcripts[0], "[get k]a[k] [] [pexpire k 5000]1[] [k]")
}

func must(result store.Result, err error) store.Result {
	if err != nil {
		panic(err)
	}
	return result
}
