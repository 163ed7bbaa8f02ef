package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

func raceOf(t *testing.T, lockName, scenarioName string, increments int) (catalog.Entry, race.Race) {
	lock, err := catalog.Find(lockName)
	require.NoError(t, err)
	against, err := scenario.Find(scenarioName)
	require.NoError(t, err)
	settings := race.Standard()
	settings.Workers, settings.Increments = 3, increments
	return lock, settings.Race(lock.Lock, against)
}

func TestEveryCursorPointsAtALineOfTheRacesFiles(t *testing.T) {
	for _, name := range []string{"none", "v1-bare", "v5-fenced", "dlock"} {
		lock, r := raceOf(t, name, "pause", 1)
		_, story, err := r.Tell(t.Context(), sim.Simulated(t))
		require.NoError(t, err)

		shown, cursors := Show(story, lock.Files), 0
		for _, frame := range shown.Frames {
			for _, w := range frame.Workers {
				if w.Cursor.Line == 0 {
					continue
				}
				i := slices.IndexFunc(shown.Files, func(f html.File) bool { return f.Name == w.Cursor.File })
				require.GreaterOrEqual(t, i, 0, "%s: %s", name, w.Cursor.File)
				assert.NotEmpty(t, strings.Split(shown.Files[i].Text, "\n")[w.Cursor.Line-1], "%s: %s", name, w.Cursor.Label)
				cursors++
			}
		}
		assert.Positive(t, cursors, name)
	}
}

func TestOnlyTheLongestRunIsCutToFit(t *testing.T) {
	page := New(view.Table{Scenarios: make([]view.Scenario, 2)}, Lock{Name: "v2"})
	page.Room = 8000
	for column, increments := range []int{100, 1} {
		_, r := raceOf(t, "v2", "calm", increments)
		require.NoError(t, page.Racer(sim.Simulated(t))(t.Context(), 0, column, r))
	}
	_, err := page.Render()
	require.NoError(t, err)

	cells := page.page.Locks[0].Cells
	assert.LessOrEqual(t, len(cells[0].Races)+len(cells[1].Races), page.Room)
	for column, wantCut := range []bool{true, false} {
		zip, err := gzip.NewReader(bytes.NewReader(cells[column].Races))
		require.NoError(t, err)
		var races []html.Race
		require.NoError(t, json.NewDecoder(zip).Decode(&races))
		assert.False(t, races[0].Cut, "the story")
		assert.Equal(t, wantCut, races[1].Cut)
	}
}
