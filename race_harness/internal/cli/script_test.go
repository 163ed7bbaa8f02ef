package cli_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/docs/examples/starlark"
)

func TestAScriptIsALockForEveryCommand(t *testing.T) {
	v3, err := starlark.Source.ReadFile("v3.star")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("locks", 0o700))
	require.NoError(t, os.WriteFile("locks/Mé.star", v3, 0o600))
	const small = " --workers 2 --increments 1"

	assert.Regexp(t, `DEL lock → 1 .* Mé.star:12\n`, output(t, "run locks/Mé.star slow-release"+small))
	assert.Regexp(t, `(?m)^locks/Mé.star +ok .*\nv4 +ok`, output(t, "table locks/Mé.star v4"+small))
	assert.Contains(t, output(t, "report locks/Mé.star -o races.html"+small), "Wrote 9 races")
	assert.Contains(t, output(t, "play locks/Mé.star"), "SET lock")
	assert.Contains(t, output(t, "diff locks/Mé.star delex"), "DELEX")

	explored := output(t, "explore locks/Mé.star --fault-kinds stall")
	schedule := regexp.MustCompile(`replay (\S+)`).FindStringSubmatch(explored)[1]
	story := output(t, "replay "+schedule)
	assert.Contains(t, explored, story)

	require.NoError(t, os.Rename("locks/Mé.star", "Mé.star"))
	assert.Equal(t, story, output(t, "replay "+schedule+" Mé.star"))
	_, _, errors := execute(t.Context(), t, "replay "+schedule)
	assert.Contains(t, errors, "cannot read the script: open locks/Mé.star")
}

func TestAMistakeInAScriptGetsOneLine(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("import.star", []byte("import redis"), 0o600))
	require.NoError(t, os.WriteFile("late.star", []byte("def lock(me): pass\ndef unlock(me): redis('DEL')"), 0o600))
	for _, command := range [][2]string{{"run ", " calm"}, {"table "}, {"explore "}, {"report ", " -o -"}} {
		for file, want := range map[string]string{"import.star": "import.star:1: Starlark has no import", "late.star": "late.star:2: Redis refused DEL"} {
			status, out, errors := execute(t.Context(), t, command[0]+file+command[1])
			assert.Equal(t, 1, status)
			assert.Regexp(t, "^race_harness: "+want+".*\n$", out+errors, command[0])
		}
	}
}
