package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// People keep schedule strings. testdata has those that the release of each
// format found for every lock, at several bounds, and the failure of each.
func TestReleasedSchedulesStillReplay(t *testing.T) {
	s1, err := os.ReadFile("testdata/s1.txt")
	require.NoError(t, err)
	s2, err := os.ReadFile("testdata/s2.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(s1) + string(s2)) {
		text, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
		s, err := schedule.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, text, s.String())
		lock, err := catalog.Find(s.Lock)
		require.NoError(t, err)

		h, err := schedule.Replay(t.Context(), sim.Simulated(t), sim.Config{Lock: lock.Lock}, s)
		if assert.NoError(t, err, text) {
			_, found := analysis.Of(h).First(analysis.Kind(kind))
			assert.True(t, found, "%s no longer ends in %s", text, kind)
		}
	}
}
