package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// None of these gets as far as a race. Package check tests those that do.
func TestCheckRefusesAtOnce(t *testing.T) {
	for line, want := range map[string]struct {
		status int
		cause  string
	}{
		"check":                                   {2, "no adapter to check"},
		"check --json --":                         {2, "no adapter to check"},
		"check --jsn -- adapter":                  {2, "unknown flag --jsn"},
		"check --scenario paws -- adapter":        {2, `--scenario: unknown scenario "paws"`},
		"check --must-survive calm,x -- adapter":  {2, `--must-survive: unknown scenario "x"`},
		"check --must-survive= -- adapter":        {2, "--must-survive names no scenario"},
		"check -o - -- adapter":                   {2, "-o needs a file"},
		"check -o no/such/folder.html -- adapter": {1, "no/such/folder.html"},
		"check -o check.go -- adapter":            {1, "check.go is not an HTML file"},
		"check --json --markdown -- adapter":      {2, "--json and --markdown"},
		"check --workers 0 -- adapter":            {2, "workers: got 0"},
		"check --lease 5ms -- adapter":            {2, "lease: got 5ms"},
		"check --start-timeout 0s -- adapter":     {2, "start-timeout: got 0s"},
		"check --redis http://:hunter2@h -- a":    {2, "the scheme must be"},
		"check -- redis://:hunter2@127.0.0.1":     {1, "cannot start the adapter"},
		"check -- no-such-adapter --help":         {1, `cannot start the adapter "no-such-adapter": no such command`},
		"check no-such-adapter -jar list":         {1, `cannot start the adapter "no-such-adapter": no such command`},
	} {
		status, out, errors := execute(t.Context(), t, line)
		assert.Equal(t, want.status, status, line)
		assert.Empty(t, out, line)
		assert.Contains(t, errors, want.cause, line)
		assert.NotContains(t, errors, "hunter2", line)
		assert.Equal(t, 1, strings.Count(errors, "\n"), line)
	}
}
