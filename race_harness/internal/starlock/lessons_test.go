package starlock_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	scripts "github.com/lockrace/lockrace/docs/examples/starlark"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/starlock"
)

// The build tag sweep makes these the table's own races, and the whole search.
var (
	settings = race.Settings{Workers: 3, Increments: 1, Lease: race.DefaultLease, Seed: race.DefaultSeed}
	searched = search.Search{Bounds: search.Bounds{
		Workers: 2, Increments: 1, Lease: race.DefaultLease, Preemptions: 1, Faults: 1,
		FaultKinds: []schedule.Kind{schedule.Stall, schedule.Skew},
	}}
)

func TestEachScriptIsItsGoLesson(t *testing.T) {
	for _, name := range []string{"v1", "v2", "v3", "v4", "v5", "v5-fenced"} {
		t.Run(name, func(t *testing.T) {
			lesson, err := catalog.Find(name)
			require.NoError(t, err)
			text, err := scripts.Source.ReadFile(name + ".star")
			require.NoError(t, err)
			script, err := starlock.Compile(name+".star", string(text))
			require.NoError(t, err)

			require.Equal(t, commandsInCalm(t, lesson.Lock), commandsInCalm(t, script))
			grid, err := settings.Run(t.Context(), sim.Simulated(t), []sim.Lock{lesson.Lock, script})
			require.NoError(t, err)
			rows := grid.View().Rows
			require.Equal(t, rows[0].Cells, rows[1].Cells)
			found := bugs(t, script)
			require.Equal(t, bugs(t, lesson.Lock), found)
			require.Equal(t, name < "v4", len(found) > 0)
		})
	}
}

// bugs returns each bug's cause and its moves.
func bugs(t *testing.T, lock sim.Lock) (found []string) {
	s := searched
	s.Config.Lock = lock
	result, err := s.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	require.True(t, result.Complete)
	for _, f := range result.Bugs {
		found = append(found, fmt.Sprint(f.Bug, f.Schedule.Moves))
	}
	return found
}

// A script draws one token for all its tries, and a Go lesson one for each.
var token = regexp.MustCompile(`<([A-Z])\d+>`)

// commandsInCalm has the work take long enough for a watchdog to renew.
func commandsInCalm(t *testing.T, lock sim.Lock) (commands []string) {
	r := race.Standard().Race(lock, scenario.All[0])
	r.Workers, r.Increments, r.Work, r.Keep = 2, 1, r.Lease/2, race.KeepEnough
	o, err := r.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	for _, e := range o.History.Events {
		commands = append(commands, e.Worker.String()+" "+token.ReplaceAllString(strings.Join(e.Command, " "), "<$1>"))
	}
	return commands
}
