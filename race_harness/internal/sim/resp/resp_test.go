package resp_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

func TestCommandIsCutOnlyWhenWhole(t *testing.T) {
	const command = "*3\r\n$3\r\nSET\r\n$0\r\n\r\n$4\r\na\r\nb\r\n"
	for n := range len(command) {
		args, rest, err := resp.CutCommand([]byte(command[:n]))
		require.NoError(t, err)
		assert.Nil(t, args)
		assert.Len(t, rest, n)
	}
	args, rest, err := resp.CutCommand([]byte(command + "*1"))
	require.NoError(t, err)
	assert.Equal(t, []string{"SET", "", "a\r\nb"}, args)
	assert.Equal(t, "*1", string(rest))

	for _, bad := range []string{"PING\r\n", "\r\n", "*0\r\n", "*1\r\n:1\r\n", "*1\r\n$-1\r\n"} {
		_, _, err := resp.CutCommand([]byte(bad))
		assert.ErrorIs(t, err, resp.ErrNotACommand, "%q", bad)
	}
}

func TestText(t *testing.T) {
	for reply, want := range map[string]string{
		"+OK\r\n": "OK", ":1\r\n:2\r\n": "1 2", "$-1\r\n": "nil", "_\r\n": "nil", "*-1\r\n": "nil", "-ERR no\r\n": "ERR no",
		"*2\r\n$1\r\na\r\n*1\r\n:3\r\n": "[a [3]]", "%1\r\n+k\r\n+v\r\n": "[k v]",
	} {
		assert.Equal(t, want, resp.Text([]byte(reply)))
	}
}
