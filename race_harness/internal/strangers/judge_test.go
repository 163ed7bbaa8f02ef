package strangers_test

import (
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

// Failures are spelt as letters, in this order. In the findings of a search, a
// ! follows one that took no fault.
var letters = map[analysis.Kind]string{analysis.LostUpdate: "L", analysis.ForeignDelete: "D", analysis.Deadlock: "X", analysis.Overlap: "O"}

func explore(t *testing.T, lock sim.Lock) (string, search.Result) {
	r, err := search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: lock}}.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	var found strings.Builder
	for _, f := range r.Findings {
		found.WriteString(letters[f.Kind])
		if f.Faults == 0 {
			found.WriteString("!")
		}
	}
	return found.String(), r
}

func run(t *testing.T, lock sim.Lock, name string) (string, race.Outcome) {
	against, err := scenario.Find(name)
	require.NoError(t, err)
	settings := race.Standard()
	settings.Workers, settings.Increments, settings.Keep = 3, 2, race.KeepEnough
	outcome, err := settings.Race(lock, against).Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	var found strings.Builder
	for _, kind := range analysis.Kinds {
		if _, ok := outcome.Verdict.First(kind); ok {
			found.WriteString(letters[kind])
		}
	}
	return found.String(), outcome
}
