//go:build exercises

// These tests run each exercise's judge on its starter, its solution, and other
// answers right and wrong. They are behind a tag because they hold only until a
// learner edits a starter:
//
//	go test -tags exercises -count=1 ./docs/exercises/internal/judge
package judge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module    = "github.com/lockrace/lockrace"
	exercises = "../.."
)

// starters gives the check that each starter fails, and words of its story.
var starters = map[string][]string{
	"1_atomic":   {"NOT YET: a crash", "SETNX lock 1 → 1", "A no TTL", "✗ deadlock"},
	"2_owner":    {"NOT YET: a slow holder", "DEL lock → 1", "that was B's lock"},
	"3_release":  {"NOT YET: a stall", "GET lock → <A>", "that was B's lock"},
	"4_watchdog": {"NOT YET: work may take 1.5 leases", "(lock expires)", "✗ lost update"},
	"5_fence":    {"NOT YET: a paused holder", "is cut off", "✗ lost update"},
	"review_a":   {"NOT YET: a crash", "EVAL acquire", "✗ deadlock"},
	"review_b":   {"NOT YET: a lost reply", "PEXPIRE lock 1000 → 1", "✗ lost update"},
	"review_c":   {"NOT YET: a stall", "DEL lock → 1", "that was B's lock"},
	"review_d":   {"NOT YET: no order of two", "SET sales:tea", "✗ lost update"},
	"review_e":   {"NOT YET: no order of two", "{ann tea}", "{bob tea}", "✗ lost update"},
}

// run runs a program in an exercise's folder.
func run(t *testing.T, exercise, program string, args ...string) (output string, passed bool) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = filepath.Join(exercises, exercise)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// The tests of the judges share one program, since linking takes longer than judging.
func TestJudges(t *testing.T) {
	t.Parallel()
	judged, err := filepath.Glob(filepath.Join(exercises, "*", "judge_test.go"))
	require.NoError(t, err)
	require.Len(t, judged, len(starters))
	program := compileAnswers(t)
	judge := func(t *testing.T, exercise string, i int, args ...string) (output string, passed bool) {
		return run(t, exercise, program, append([]string{"-search-time=5m", "-test.v", "-test.run", "^Test_" + packageOf(exercise, i) + "$"}, args...)...)
	}

	for exercise, reasons := range starters {
		t.Run(exercise+"/the starter", func(t *testing.T) {
			t.Parallel()
			output, passed := judge(t, exercise, starter)
			assert.False(t, passed)
			for _, reason := range append(reasons, "-hint 1") {
				assert.Contains(t, output, reason)
			}
			assert.Regexp(t, `(?m)(lock|shop)\.go:\d+$`, output, "the story names its source lines")
			assert.NotRegexp(t, `(judge|counter|experiment)\.go:\d+`, output, "and not the judge's")
			assert.NotRegexp(t, `\bv\d\b|cure|docs/\d|Hint 1`, output, "it gives the answer away")
		})
		for i, a := range answersTo(exercise) {
			t.Run(exercise+"/"+a.name, func(t *testing.T) {
				t.Parallel()
				output, passed := judge(t, exercise, i+1)
				t.Log(output)
				assert.Equal(t, strings.HasSuffix(a.want, solved), passed)
				assert.LessOrEqual(t, strings.Count(output, "ERR "), 1, "an error from Redis is shown once")
				assert.Regexp(t, a.want, strings.Join(strings.Fields(output), " "))
			})
		}
	}

	t.Run("hints come in steps", func(t *testing.T) {
		output, _ := judge(t, "2_owner", starter, "-hint", "2")
		assert.Regexp(t, `(?s)Hint 1.*Hint 2.*\[\]byte.*-hint 3`, output)
		assert.NotRegexp(t, "Hint 3|Go:|Starlark|random_token", output)
		for exercise := range starters {
			output, _ = judge(t, exercise, starter, "-hint", "9", "-search-time", "1ns")
			assert.Regexp(t, `(?s)Hint 3.*the last hint`, output)
		}
	})
	t.Run("a search that times out is no pass", func(t *testing.T) {
		output, passed := judge(t, "3_release", solution, "-search-time", "1ns")
		assert.False(t, passed)
		assert.Regexp(t, `(?s)NOT YET: a stall.*did not finish.*ran out of time`, output)
	})
}

// Each exercise's packages are numbered. The other answers follow these.
const starter, solution = 0, 1

func answersTo(exercise string) []answer {
	return append([]answer{right("the solution")}, answers[exercise]...)
}

func packageOf(exercise string, i int) string { return fmt.Sprintf("answer_%s_%d", exercise, i) }

// compileAnswers returns one test program that has every answer in it, each as a
// package with its exercise's own test.
func compileAnswers(t *testing.T) (program string) {
	temp, replace := t.TempDir(), map[string]string{}
	overlay := func(name, source string) {
		path, err := filepath.Abs(filepath.Join(exercises, "answers", name))
		require.NoError(t, err)
		replace[path] = filepath.Join(temp, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], []byte(source), 0o600))
	}
	imports, tests := "", ""
	for _, exercise := range slices.Sorted(maps.Keys(starters)) {
		file, source := readOne(t, filepath.Join("solutions", exercise, "*.go"))
		_, test := readOne(t, filepath.Join(exercise, "judge_test.go"))
		_, unedited := readOne(t, filepath.Join(exercise, file))
		sources := []string{unedited}
		for _, a := range answersTo(exercise) {
			sources = append(sources, a.apply(t, source))
		}
		for i, source := range sources {
			name := packageOf(exercise, i)
			overlay(name+"/"+file, source)
			overlay(name+"/judge.go", test)
			imports += fmt.Sprintf("import %s %q\n", name, module+"/docs/exercises/answers/"+name)
			tests += fmt.Sprintf("func Test_%s(t *testing.T) { %[1]s.Test(t) }\n", name)
		}
	}
	overlay("all_test.go", "package answers\nimport \"testing\"\n"+imports+tests)

	list, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	require.NoError(t, err)
	listFile, program := filepath.Join(temp, "overlay.json"), filepath.Join(temp, "judges.exe")
	require.NoError(t, os.WriteFile(listFile, list, 0o600))
	output, compiled := run(t, ".", "go", "test", "-c", "-vet=off", "-o", program, "-overlay", listFile, "./answers")
	require.True(t, compiled, output)
	return program
}

// readOne reads the one file under docs/exercises that matches a pattern.
func readOne(t *testing.T, pattern string) (name, text string) {
	matches, err := filepath.Glob(filepath.Join(exercises, pattern))
	require.NoError(t, err)
	require.Len(t, matches, 1)
	source, err := os.ReadFile(matches[0])
	require.NoError(t, err)
	return filepath.Base(matches[0]), string(source)
}

// learn holds the judge's input open, and the system closes it when learn is killed.
func TestAJudgeThatLoopsEndsWithItsInput(t *testing.T) {
	t.Parallel()
	_, source := readOne(t, "solutions/1_atomic/*.go")
	temp := t.TempDir()
	edited, err := filepath.Abs(filepath.Join(exercises, "1_atomic", "lock.go"))
	require.NoError(t, err)
	looping, list, program := filepath.Join(temp, "lock.go"), filepath.Join(temp, "overlay.json"), filepath.Join(temp, "judge.exe")
	require.NoError(t, os.WriteFile(looping, []byte(source+"func init() { for {} }"), 0o600))
	require.NoError(t, os.WriteFile(list, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, edited, looping), 0o600))
	output, compiled := run(t, "1_atomic", "go", "test", "-c", "-vet=off", "-o", program, "-overlay", list)
	require.True(t, compiled, output)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	judge := exec.CommandContext(ctx, program) // its input is empty
	judge.Env = append(judge.Environ(), "LOCKRACE_LEARN=1")
	assert.EqualError(t, judge.Run(), "exit status 1")
}

// So that go test ./... passes whatever state a learner's file is in.
func TestWildcardsLeaveTheStartersOut(t *testing.T) {
	packages, listed := run(t, "../..", "go", "list", "./...")
	require.True(t, listed, packages)
	for exercise := range starters {
		assert.Contains(t, packages, "exercises/solutions/"+exercise)
		assert.NotContains(t, packages, "exercises/"+exercise, "add it to go.mod's ignore block")
	}
}
