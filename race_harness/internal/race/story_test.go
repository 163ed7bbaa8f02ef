package race_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// settings are those of the table that TestEveryStory tells. With -tags sweep
// they are the standard ones.
var settings = race.Settings{Workers: 4, Increments: 2, Lease: race.DefaultLease, Seed: race.DefaultSeed}

func TestEveryStory(t *testing.T) {
	t.Parallel()
	type told struct {
		race.Outcome
		story view.Race
	}
	var (
		mu  sync.Mutex
		all = map[[2]string]told{} // by lock and scenario
	)
	locks := append(catalog.Locks(func(e catalog.Entry) bool { return e.Name != catalog.Scratch }), catalog.Incr.Lock)
	require.NoError(t, settings.Each(t.Context(), sim.Simulated(t), locks, func(ctx context.Context, _, _ int, r race.Race) error {
		outcome, story, err := tellTruly(ctx, t, r)
		mu.Lock()
		defer mu.Unlock()
		all[[2]string{r.Lock.Name, r.Scenario.Name}] = told{outcome, story}
		return err
	}))

	for name, got := range all {
		shown := text.Plain(text.Race(got.story))
		assertSmallAndWhole(t, got.story, shown)
		assert.Contains(t, oneLine(shown), got.Cell().Summary, "the counts are those of the full race")
		for _, kind := range analysis.Kinds {
			_, failed := got.Verdict.First(kind)
			assert.Equal(t, failed, slices.ContainsFunc(got.story.Frames, func(f view.Frame) bool { return f.Failure == string(kind) }), "%s\n%s", kind, shown)
		}
		if got.Verdict.OK() && name[0] != catalog.Incr.Name {
			assert.Contains(t, shown, "✓", "what saved the lock is marked")
		}
		assert.False(t, name[0] == catalog.Incr.Name && got.story.Cure != "", shown)
		if cured, ok := all[[2]string{got.story.CureLock, name[1]}]; ok {
			_, still := cured.Verdict.First(analysis.Kind(got.story.CureFor))
			assert.False(t, still || cured.Verdict.Deadlocked && !got.Verdict.Deadlocked, "the cure does not remove the %s\n%s", got.story.CureFor, shown)
		}
	}
}

func assertSmallAndWhole(t *testing.T, v view.Race, shown string) {
	assert.LessOrEqual(t, strings.Count(shown, "\n"), 60, shown)
	for line := range strings.Lines(shown) {
		assert.LessOrEqual(t, ansi.StringWidth(line), text.Width, shown)
	}
	assert.False(t, v.Cut, shown)
	assert.Contains(t, v.Note, "smallest race", shown)
	var appeared []int
	for _, f := range v.Frames {
		if f.Worker != view.Nobody && !slices.Contains(appeared, f.Worker) {
			appeared = append(appeared, f.Worker)
		}
		assert.True(t, f.Command == "" || f.Source.Line > 0, "%s has no source\n%s", f.Command, shown)
	}
	assert.Contains(t, [][]int{{0, 1}, {0, 1, 2}}, appeared, shown)
}

func TestEachExampleHasASmallStory(t *testing.T) {
	t.Parallel()
	for _, example := range catalog.Examples {
		_, story, err := tellTruly(t.Context(), t, raceOf(t, settings, example.Name, example.Scenario))
		require.NoError(t, err)
		assertSmallAndWhole(t, story, text.Plain(text.Race(story)))
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func raceOf(t *testing.T, s race.Settings, lockName, scenarioName string) race.Race {
	lock, err := catalog.Find(lockName)
	require.NoError(t, err)
	against, err := scenario.Find(scenarioName)
	require.NoError(t, err)
	s.Frames = race.StoryFrames
	return s.Race(lock.Lock, against)
}

func TestAStoryShowsWhatItIsToTeach(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][]string{
		"none calm":                   {"goes in, with no lock"},
		"none crash":                  {"none in crash: not tried", "✗ lost update"},
		"v1 stale-takeover":           {"GETSET", "GETSET", "✓ too late", "only one got in"},
		"v1-unchecked stale-takeover": {"GETSET", "GETSET", "has the lock", "has the lock", "✗ overlap"},
		"v2 clock-skew":               {"ahead", "✓ refused, whatever B's clock says"},
		"v4 slow-release":             {"is held up", "✓ B's lock is not deleted"},
		"v5 slow-work":                {"EVAL renew", "✓ renewed before it runs out"},
		"v5 pause":                    {"is cut off", "its renew cannot get through", "watchdog.go:", "lock expires", "✗ lost update"},
		"v5-fenced failover":          {"Redis forgets its lock and lock:fence", "✓ refused: stale fence", "Redis forgot A's lock", "refused B's read and A's write"},
		"dlock pause":                 {"is cut off", "its renew cannot get through", "lock expires"},
		"redlock pause":               {"is cut off", "its renew cannot get through", "lock expires"},
		"redlock slow-release":        {"is held up", "#1,2,3 lock expires", "✓ B's lock is not deleted"},
		"check-ttl slow-work":         {"2 workers x 1 increment", "too long to show whole", "does not write", "a livelock"},
		"early-defer crash":           {"Unlock fails", "crashes", "the race ends"},
		"small-redlock failover":      {"#1 SET", "#2,3 SET", "✓ A still has a majority"},
		"watch-multi slow-release":    {"EXEC → nil", "✓ B's lock is not deleted"},
		"late-commit slow-work":       {"GET test", "EVAL release", "begins a commit", "SET test"},
		"early-read slow-work":        {"GET test", "has the lock", "works for", "SET test"},
		"redlock failover":            {"#1 Redis forgets", "#2,3 EVAL acquire", "✓ A still has a majority"},
	} {
		lock, against, _ := strings.Cut(name, " ")
		_, story, err := tellTruly(t.Context(), t, raceOf(t, settings, lock, against))
		require.NoError(t, err)
		shown := text.Plain(text.Race(story))
		rest := oneLine(shown)
		for _, words := range want {
			var found bool
			_, rest, found = strings.Cut(rest, words)
			assert.True(t, found, "want %q, in this order\n%s", want, shown)
		}
	}
}

func TestTheNoteNamesARaceThatGivesTheSameFrames(t *testing.T) {
	t.Parallel()
	_, story, err := raceOf(t, settings, "v3", "slow-release").Tell(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	small := settings
	_, size, _ := strings.Cut(story.Note, ": ")
	_, err = fmt.Sscanf(size, "%d workers x %d increment, seed %d.", &small.Workers, &small.Increments, &small.Seed)
	require.NoError(t, err, story.Note)

	r := raceOf(t, small, "v3", "slow-release")
	outcome, err := r.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.Equal(t, story.Frames, r.Whole(outcome).Frames)
}

func TestWithNoSmallRaceTheRaceItselfIsTold(t *testing.T) {
	t.Parallel()
	r := raceOf(t, race.Standard(), "v4", "pause")
	outcome, err := r.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	r.Lock, err = sim.Calibrate(t.Context(), sim.Simulated(t), r.Config)
	require.NoError(t, err)

	noRace := func(context.Context, sim.Config, func(*sim.World)) error { return errors.New("broken") }
	story, err := r.Story(t.Context(), noRace, outcome)
	require.NoError(t, err)
	shown := text.Plain(text.Race(story))
	assert.Contains(t, story.Note, "No small race was found")
	assert.Contains(t, story.Note, "This is the part from")
	assert.Contains(t, shown, "✗ lost update")
	assert.LessOrEqual(t, strings.Count(shown, "\n"), 60, shown)
}

func TestFramesThatEndBeforeTheHarmDoNotSayThatAllWentWell(t *testing.T) {
	t.Parallel()
	r := raceOf(t, settings, "v4", "pause")
	r.Frames = 3
	outcome, err := r.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.Contains(t, r.OwnStory(outcome).Conclusion, "goes wrong after the steps that are shown")
}
