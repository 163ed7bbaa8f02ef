package manual_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/svg"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// timeline keeps the picture of a race in docs/img, and returns its link.
func timeline(t *testing.T, page, lock, scenarioName string) string {
	against, err := scenario.Find(scenarioName)
	require.NoError(t, err)
	standard := race.Standard().Race(find(t, lock).Lock, against)
	picture := fmt.Sprintf("docs/img/%s-%s.svg", lock, scenarioName)
	story := once(t, picture, func() (view.Race, error) {
		_, story, err := standard.Tell(t.Context(), sim.Simulated(t))
		if err == nil {
			keep(t, picture, svg.Race(story))
		}
		return story, err
	})
	link, err := filepath.Rel(filepath.Dir(page), picture)
	require.NoError(t, err)
	return fmt.Sprintf("\n![%s](%s)\n\n", story.Conclusion, filepath.ToSlash(link))
}
