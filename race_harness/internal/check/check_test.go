package check

import (
	"bufio"
	"context"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

func TestAnswersAreReadAsProgramsReallyPrintThem(t *testing.T) {
	for line, want := range map[string]answer{
		"lockrace ok\n":                      {},
		"lockrace ok \r\n":                   {},
		"\ufefflockrace ok\n":                {},
		"lockrace ok 42\r\n":                 {fence: 42},
		"lockrace ok \x1b[33m42\x1b[39m\n":   {fence: 42}, // Node colours numbers
		"lockrace error\n":                   {err: refusal("no reason given")},
		"lockrace error not\x1b[2J held\a\n": {err: refusal("not held")},
	} {
		p := newProcess()
		p.hear("lockrace ready")
		p.threads[0].awaited.Store(lockRequest)
		require.True(t, p.hear(line), line)
		require.NoError(t, context.Cause(p.ctx))
		assert.Equal(t, want, <-p.threads[0].answers, line)
	}
	for _, logging := range []string{"\n", "ok\n", "lockrace\n", "lockrace okay\n", "about to say lockrace ok\n"} {
		assert.False(t, new(process).hear(logging), logging)
	}
}

func TestOutputKeepsAShortTail(t *testing.T) {
	o := output{take: func(line string) bool { return line == "taken\n" }}
	for _, text := range []string{strings.Repeat("old\n", 1000), strings.Repeat("x", 1e6), "\nta", "ken\nno line end"} {
		_, err := o.Write([]byte(text))
		require.NoError(t, err)
	}
	tail := o.tail()
	require.Len(t, tail, tailLines+1)
	assert.Equal(t, []string{"old", strings.Repeat("x", maxLine), "no line end"}, tail[len(tail)-3:])
}

func TestCommandsAreCutInEitherForm(t *testing.T) {
	const wire = "*2\r\n$4\r\nECHO\r\n$4\r\na\r\nb\r\n\r\nPING\r\nSET k \"a b\\n\" 'c d'\n"
	for name, scanner := range map[string]*bufio.Scanner{
		"at once":      bufio.NewScanner(strings.NewReader(wire)),
		"byte by byte": bufio.NewScanner(iotest.OneByteReader(strings.NewReader(wire))),
	} {
		var commands [][]string
		for scanner.Split(cutCommand); scanner.Scan(); {
			args, _, err := resp.CutCommand(scanner.Bytes())
			require.NoError(t, err)
			commands = append(commands, args)
		}
		assert.Equal(t, [][]string{{"ECHO", "a\r\nb"}, {"PING"}, {"SET", "k", "a b\n", "c d"}}, commands, name)
	}
}

func embedded(t *testing.T) (*server, func(command string) string) {
	s, err := openServer(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.close()) })
	session, err := s.Connect(nil)
	require.NoError(t, err)
	return s, func(command string) string {
		result, err := session.Do(strings.Fields(command))
		if err != nil {
			return err.Error()
		}
		return resp.Text(result.Reply)
	}
}

func TestHandshakesAreAnswered(t *testing.T) {
	_, do := embedded(t)
	for _, step := range [][2]string{
		{"AUTH secret", "OK"},
		{"HELLO 3 AUTH ann secret SETNAME x", "proto 3"},
		{"HELLO", "proto 3"},
		{"client setinfo lib-name x", "OK"},
		{"CLIENT TRACKING ON", "DisableCache"},
		{"INFO replication", "role:master"},
		{"CONFIG SET save 1", "ERR unknown subcommand"},
		{"CLUSTER SLOTS", "cluster support disabled"},
	} {
		assert.True(t, store.Handshake(strings.Fields(step[0])[0]), "%s must leave no event", step[0])
		assert.Contains(t, do(step[0]), step[1], step[0])
	}
}

func TestWhatTheEmbeddedRedisLacksIsNoVerdict(t *testing.T) {
	s, do := embedded(t)
	do("EVAL error('mine') 0")
	do("CLIENT MAINT_NOTIFICATIONS ON")
	require.NoError(t, s.refused)
	for _, command := range []string{"FCALL lock 1 k", "SET k v IFEQ old", "CLIENT TRACKING ON"} {
		assert.Regexp(t, "^ERR ", do(command), "the lock may have a fallback")
		assert.ErrorContains(t, s.refused, "the lock's "+strings.Fields(command)[0])
	}
	assert.Contains(t, do("SUBSCRIBE __keyevent@0__:expired"), noVerdict)
}

func TestWarmUpLeavesTheKeysAsTheyWere(t *testing.T) {
	s, do := embedded(t)
	do("RPUSH permits 1")
	before, err := s.Keys()
	require.NoError(t, err)
	do("LPOP permits")
	do("SET lock forever")
	require.NoError(t, s.restore(before))
	after, err := s.Keys()
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
