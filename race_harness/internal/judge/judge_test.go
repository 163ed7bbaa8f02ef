//go:build exercises

package judge_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/judge"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/starlock"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// These tests judge answers in Starlark. docs/exercises/internal/judge has over a
// hundred in Go.

const exercises = "../../../docs/exercises"

// starters gives the check that each starter fails, and words of its story.
var starters = []struct {
	label, file string
	reasons     []string
}{
	{"1", "1_atomic/answer.star", []string{"a crash at any moment", "SETNX lock 1 → 1", "✗ deadlock", "lock.star:4"}},
	{"2", "2_owner/answer.star", []string{"a slow holder", "DEL lock → 1", "that was B's lock", "lock.star:9"}},
	{"3", "3_release/answer.star", []string{"a stall at any moment", "GET lock → <A>", "that was B's lock", "lock.star:12"}},
	{"4", "4_watchdog/answer.star", []string{"work may take 1.5 leases", "(lock expires)", "✗ lost update"}},
	{"5", "5_fence/answer.star", []string{"a paused holder", "is cut off", "✗ lost update"}},
	{"a", "review_a/answer.star", []string{"a crash at any moment", "EVAL acquire", "✗ deadlock"}},
	{"b", "review_b/answer.star", []string{"a lost reply", "PEXPIRE lock 1000 → 1", "✗ lost update", "lock.star:12"}},
	{"c", "review_c/answer.star", []string{"a stall at any moment", "DEL lock → 1", "that was B's lock", "lock.star:14"}},
}

func read(t *testing.T, file string) string {
	script, err := os.ReadFile(filepath.Join(exercises, file))
	require.NoError(t, err)
	return string(script)
}

// mark returns all that the judge says of the check that a script fails, if any.
func mark(t *testing.T, label, script string) (failure string) {
	answer, err := starlock.Compile("lock.star", script)
	require.NoError(t, err)
	err = judge.Mark(t.Context(), sim.Simulated(t), label, answer, 5*time.Minute, func(check view.Race) {
		if check.Conclusion != "" {
			failure = strings.Join(strings.Fields(text.Plain(text.Race(check))), " ")
		}
	})
	require.Equal(t, failure == "", err == nil)
	return failure
}

func TestEachStarterFailsForItsReasonAndEachSolutionPasses(t *testing.T) {
	for _, s := range starters {
		t.Run(s.label, func(t *testing.T) {
			t.Parallel()
			failure := mark(t, s.label, read(t, s.file))
			for _, reason := range s.reasons {
				assert.Contains(t, failure, reason)
			}
			assert.NotRegexp(t, `\bv\d\b|cure`, failure, "it gives the answer away")
			assert.Empty(t, mark(t, s.label, read(t, "solutions/"+s.file)))
		})
	}
}

func TestOtherAnswers(t *testing.T) {
	const waits = "while not redis(\"SET\", KEY, 1, \"PX\", LEASE_MS, \"NX\"):\n        sleep(LEASE_MS // 10)"
	for _, a := range []struct {
		name          string
		exercise      int
		old, new, why string
	}{
		{"one try", 1, waits, `return redis("SET", KEY, 1, "PX", LEASE_MS, "NX") != None`, ""},
		{"an error is busy", 1, `redis("SET", KEY, 1, "PX", LEASE_MS, "NX")`, `attempt(redis, "SET", KEY, 1, "PX", LEASE_MS, "NX")[0]`, "the lock hid that"},
		{"hides the loss", 2, "return False", "return", "False in Starlark"},
		{"counts keys from 0", 3, `"GET", KEYS[1]`, `"GET", KEYS[0]`, "lock.star:9: Redis refused EVAL"},
		{"a period of 300 ms", 4, "LEASE_MS / 3", "300", "Work the period out from the lease"},
		{"never stopped", 4, "me.watchdog.stop()  # first", "# first", "went on after Unlock"},
		{"a script under another name", 5, "STORE_WRITE =", "WRITE =", "EVAL missing"},
	} {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			s := starters[a.exercise-1]
			solution := read(t, "solutions/"+s.file)
			require.Contains(t, solution, a.old)
			failure := mark(t, s.label, strings.Replace(solution, a.old, a.new, 1))
			assert.Equal(t, a.why == "", failure == "", failure)
			assert.Contains(t, failure, a.why)
		})
	}
}

func TestHintsAreForOneLanguage(t *testing.T) {
	file := []byte("Go: nil\r\nStarlark: None\r\n\r\nBoth.\r\nStarlark: False\r\n")
	assert.Equal(t, []string{"nil", "Both."}, judge.Hints(file, "Go"))
	assert.Equal(t, []string{"None", "Both.\nFalse"}, judge.Hints(file, "Starlark"))

	for _, s := range starters {
		hints := judge.Hints([]byte(read(t, filepath.Dir(s.file)+"/hints.txt")), "Starlark")
		assert.Len(t, hints, 3, s.label)
		assert.NotRegexp(t, `ctx|goroutine|\bm\.|redis\.[A-Z]`, strings.Join(hints, " "), "that is Go")
	}
}
