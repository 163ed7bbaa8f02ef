package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	grid "github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// What theory predicts. L: lost updates; D: foreign deletes; X: deadlock; O:
// overlaps. In lower case, it may or may not happen. Only the tests know this table.
const prediction = `
lock          calm crash stale-takeover clock-skew slow-work slow-release pause failover hung-holder
none          LO   LO    LO             LO         LO        LO           LO    LO       LO
v1-bare       -    X     X              -          -         -            -     LOd      X
v1-unchecked  -    lod   LOd            LOd        LOD       Dlo          LOd   LOd      Old
v1            -    -     -              LOd        LOD       Dlo          LOd   LOd      O
v2            -    -     -              -          LOD       Dlo          LOd   LOd      O
v3            -    -     -              -          LO        Dlo          LO    LO       O
v4            -    -     -              -          LO        -            LO    LO       O
v5-lease      -    -     -              -          LO        -            LO    LO       O
v5            -    -     -              -          -         -            LO    LO       X
v5-fenced     -    -     -              -          -         -            O     O        X
dlock         -    -     -              -          -         -            LO    LO       X
dlock-fenced  -    -     -              -          -         -            O     O        X
redlock       -    -     -              -          -         -            LO    -        X
incr          O    O     O              O          O         O            O     O        O`

// surprise says how a verdict differs from the prediction, if it does.
func surprise(lock, scenario string, v analysis.Verdict) string {
	var columns, row []string
	for line := range strings.Lines(strings.TrimSpace(prediction)) {
		if fields := strings.Fields(line); columns == nil {
			columns = fields
		} else if fields[0] == lock {
			row = fields
		}
	}
	want := row[slices.Index(columns, scenario)]
	for letter, happened := range map[string]bool{"L": v.LostUpdates != 0, "D": v.ForeignDeletes != 0, "X": v.Deadlocked, "O": v.Overlaps != 0} {
		if v.Livelocked || happened != strings.Contains(want, letter) && !strings.Contains(want, strings.ToLower(letter)) {
			return fmt.Sprintf("%s in %s: predicted %s, got %s", lock, scenario, want, view.Summary(v, true))
		}
	}
	return ""
}

func assertPredicted(t *testing.T, g grid.Grid) {
	for _, row := range g.Rows {
		for i, cell := range row.Cells {
			assert.Empty(t, surprise(row.Lock, scenario.All[i].Name, cell.Verdict), "seed %d", g.Seed)
		}
	}
}

func isLesson(e catalog.Entry) bool { return e.Name == "none" || strings.HasPrefix(e.Name, "v") }

func TestVariantsAsPredicted(t *testing.T) {
	g, err := grid.Standard().Run(t.Context(), sim.Simulated(t), catalog.Locks(func(e catalog.Entry) bool { return isLesson(e) && !e.Main }))
	require.NoError(t, err)
	assertPredicted(t, g)
}

func TestEveryLockAsPredictedWithOtherSeeds(t *testing.T) {
	locks := append(catalog.Locks(func(e catalog.Entry) bool { return e.Name != catalog.Scratch }), catalog.Incr.Lock)
	for seed := int64(2); seed <= 4; seed++ {
		settings := grid.Standard()
		settings.Seed, settings.Workers, settings.Increments = seed, 4, 2
		g, err := settings.Run(t.Context(), sim.Simulated(t), locks)
		require.NoError(t, err)
		assertPredicted(t, g)
	}
}
