package manual_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// searchAnswer returns a table of the harm that the default search finds in a
// lock, and why.
func searchAnswer(t *testing.T, lock string) string {
	config := sim.Config{Lock: find(t, lock).Lock}
	result, err := search.Search{Bounds: search.DefaultBounds(), Config: config}.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	require.True(t, result.Complete, "a search that was cut short cannot say no")

	text := fmt.Sprintf("\n| can `%s` have | the search says |\n|---|---|\n", lock)
	for _, kind := range []analysis.Kind{analysis.LostUpdate, analysis.ForeignDelete, analysis.Deadlock} {
		answer := "Not within its bounds."
		if i := slices.IndexFunc(result.Findings, func(f search.Finding) bool { return f.Kind == kind }); i >= 0 {
			failure, _ := result.Findings[i].Verdict.First(kind)
			var reasons []string
			for _, r := range failure.Reasons {
				reasons = append(reasons, view.Reason(r))
			}
			answer = "**Yes:** " + strings.Join(reasons, ", and then ") + "."
		}
		text += fmt.Sprintf("| a %s? | %s |\n", strings.ReplaceAll(string(kind), "_", " "), answer)
	}
	return text + "\n"
}
