//go:build realredis

package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	grid "github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
	"github.com/lockrace/lockrace/race_harness/redistest"
)

// The kinds of harm in each scenario, in the order of scenario.All: L lost
// updates, D foreign deletes, X deadlock. One in lower case depends on the
// interleaving, which no seed fixes in real time.
const kinds = `
none          L  L   L   L   L   L   L   L   L
v1-bare       -  X   X   -   -   -   -   Ld  X
v1-unchecked  -  ld  Ld  Ld  LD  lD  Ld  Ld  ld
v1            -  -   -   Ld  LD  lD  Ld  Ld  -
v2            -  -   -   -   LD  lD  Ld  Ld  -
v3            -  -   -   -   L   lD  L   L   -
v4            -  -   -   -   L   -   L   L   -
v5-lease      -  -   -   -   L   -   L   L   -
v5            -  -   -   -   -   -   L   L   X
v5-fenced     -  -   -   -   -   -   -   -   X
dlock         -  -   -   -   -   -   L   L   X
dlock-fenced  -  -   -   -   -   -   -   -   X`

// fits returns an error unless v has the kinds of harm in cell.
func fits(v analysis.Verdict, cell string) error {
	for mark, happened := range map[string]bool{"L": v.LostUpdates != 0, "D": v.ForeignDeletes > 0, "X": v.Deadlocked} {
		if v.Livelocked || happened != strings.Contains(cell, mark) && !strings.Contains(cell, strings.ToLower(mark)) {
			return fmt.Errorf("want %q, got %s", cell, view.Summary(v, true))
		}
	}
	return nil
}

func TestVerdictsAgree(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	target, err := remote.ParseURL(server.URL())
	require.NoError(t, err)

	// The races mostly sleep, so they run all at once; t.Parallel would run two.
	var onReal []func()
	for row := range strings.Lines(strings.TrimSpace(kinds)) {
		name, cells := strings.Fields(row)[0], strings.Fields(row)[1:]
		lock, err := catalog.Find(name)
		require.NoError(t, err)
		require.Len(t, cells, len(scenario.All))
		for i, against := range scenario.All {
			// Long leases and work leave a busy machine some slack.
			race := grid.Settings{Workers: 3, Increments: 2, Lease: 2 * time.Second, Seed: 1}.Race(lock.Lock, against)
			race.Work = max(race.Work, 100*time.Millisecond)

			simulated, err := race.Run(t.Context(), sim.Simulated(t))
			require.NoError(t, err)
			assert.NoError(t, fits(simulated.Verdict, cells[i]), "%s in %s, on miniredis", name, against.Name)
			onReal = append(onReal, func() { checkOnReal(t, target, race, cells[i]) })
		}
	}
	var races sync.WaitGroup
	for _, check := range onReal {
		races.Go(check)
		time.Sleep(20 * time.Millisecond) // so that they do not all strike together
	}
	races.Wait()

	left, err := server.Do("KEYS", "*")
	require.NoError(t, err)
	assert.Empty(t, left)
}

// checkOnReal gives a race three tries. A machine that stands still for a lease is a
// fault of its own, which spoils one; a difference in Redis would spoil all.
func checkOnReal(t *testing.T, target remote.Target, race grid.Race, cell string) {
	for range 3 {
		outcome, err := raceOn(t.Context(), target, race)
		if err == nil {
			err = fits(outcome.Verdict, cell)
		}
		if err == nil {
			return
		}
		t.Logf("%s in %s: %v", race.Lock.Name, race.Scenario.Name, err)
	}
	t.Errorf("%s in %s ends differently on a real server", race.Lock.Name, race.Scenario.Name)
}

func raceOn(ctx context.Context, target remote.Target, race grid.Race) (grid.Outcome, error) {
	server, err := remote.Open(ctx, target)
	if err != nil {
		return grid.Outcome{}, err
	}
	outcome, err := race.Run(ctx, server.Run)
	return outcome, errors.Join(err, server.Close())
}
