//go:build realredis && unix

package check_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Debian's python3-redis is for this interpreter.
const python = " -- /usr/bin/python3 testdata/locks.py "

// To see that the sound lock passes every time, add -run 'Bugs/Sound' -count 20.
func TestBugsInPythonLocks(t *testing.T) {
	turns := make(chan struct{}, 4) // each starts some twenty interpreters
	together(t, map[string]string{
		"Sound":        "",
		"Gauge":        "split-release",
		"Serialized":   "release-misses",
		"ErrorIsGrant": "false-grant",
		"PlainRenewal": "unchecked-renewal",
		"SplitRenewal": "split-renewal",
		"ProcessToken": "shared-token",
		"OneObject":    "shared-token",
	}, func(t *testing.T, lock, want string) {
		turns <- struct{}{}
		defer func() { <-turns }()
		r := finish(t, "--json --fail-on-bugs"+python+lock)
		rep := r.report(t)
		assert.Empty(t, rep.Notes)
		assert.Equal(t, strings.Fields(want), rep.bugs())
		if want == "" {
			assert.Zero(t, r.status(), r.errors.String())
			assert.Equal(t, []string{"v5"}, rep.Resembles)
			return
		}
		assert.Equal(t, 3, r.status())
		require.NotEmpty(t, rep.Bugs)
		assert.NotContains(t, []string{rep.Bugs[0].Command, rep.Bugs[0].Advice, rep.Bugs[0].Story}, "")
	})
}

func (rep report) bugs() []string {
	causes := []string{}
	for _, bug := range rep.Bugs {
		causes = append(causes, bug.Causes[0])
	}
	return causes
}

func TestWhatACheckSays(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"a waiter that sleeps for six leases is waited for": func(t *testing.T) {
			r := finish(t, "--json --scenario calm,pause --workers 2 --increments 1 --must-survive calm,pause"+python+"SleepsLong")
			assertRow(t, "- L", r.report(t))
			assert.Equal(t, 3, r.status())
		},
		"slow work outlasts a lease of the lock's own": func(t *testing.T) {
			r := finish(t, "--json --scenario slow-work --workers 2 --increments 1 --must-survive slow-work"+python+"OwnLease")
			assertRow(t, "L", r.report(t))
			assert.Equal(t, 3, r.status())
		},
		"an unlock that hangs costs only its races": func(t *testing.T) {
			r := finish(t, "--json --scenario calm,crash,pause --fail-on-bugs -- SELF hangs-if-late")
			rep := r.report(t)
			assert.Equal(t, []string{"pause"}, rep.NoVerdict)
			assert.True(t, rep.Results[0].Tried && rep.Results[1].Tried && !rep.Results[2].Tried)
			assert.Regexp(t, "No verdict in pause: the adapter hangs", rep.Notes)
			assert.Equal(t, 3, r.status())
		},
		"a lock that runs out in the trial still has all its release struck": func(t *testing.T) {
			assert.Equal(t, []string{"split-release"}, finish(t, "--json --scenario slow-release -- SELF slow-unlock").report(t).bugs())
		},
		"the verdict comes first, on one screen": func(t *testing.T) {
			lines := strings.Split(finish(t, "-- "+filepath.Join(bin, "lessons")+" v3").out.String(), "\n")
			screen := strings.Join(strings.Fields(strings.Join(lines[:min(24, len(lines))], " ")), " ")
			assert.Regexp(t, `^Your lock has 1 bug of its own\. - split-release.* The command: DEL lock What to change: .*`+
				`Limits.* paused-holder.* most resembles v3`, screen)
			assert.True(t, slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "your-lock in pause") }))
		},
		"Markdown keeps the adapter's text as text": func(t *testing.T) {
			out := finish(t, "--markdown --scenario calm -- SELF hostile-text").out.String()
			assert.Regexp(t, `^\*\*No bug was found in your lock, but the check is not complete`, out)
			assert.Regexp(t, `(?m)^    .*<img src=x`, out)
			assert.NotRegexp(t, `(?m)^ {0,3}[^ \n].*<(img|script)`, out)
		},
		"a script with CRLF line ends is told so": func(t *testing.T) {
			script := filepath.Join(t.TempDir(), "adapter")
			require.NoError(t, os.WriteFile(script, []byte("#!/usr/bin/env python3\r\n"), 0o700))
			assert.Contains(t, finish(t, "-- "+script).errors.String(), "its #! line ends in CRLF")
		},
	}, func(t *testing.T, _ string, test func(*testing.T)) { test(t) })
}
