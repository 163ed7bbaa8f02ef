package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

func TestHintsSpellTheCommandAsItWasStarted(t *testing.T) {
	for arg0, want := range map[string]string{
		"race_harness":                          "race_harness",
		"./bin/race_harness":                    "./bin/race_harness",
		`C:\My Tools\race_harness`:              `"C:\My Tools\race_harness"`,
		"/tmp/go-build12/b001/exe/race_harness": "go run ./race_harness",
		"/cache/5e/" + strings.Repeat("5e", 32) + "-d/race_harness": "go run ./race_harness",
	} {
		assert.Equal(t, want, invocation(arg0))
	}
}

func TestProgressEstimatesTheTimeLeft(t *testing.T) {
	progress := tally{total: 100 * overhead}
	assert.Equal(t, "0 increments so far", progress.String())

	progress.start = time.Now().Add(-time.Hour)
	for range 25 {
		progress.observe(history.Setup{Workers: 10, Increments: 10}, history.Event{Kind: history.Write})
	}
	assert.Contains(t, progress.String(), "25 increments so far; about 3h0m")
}
