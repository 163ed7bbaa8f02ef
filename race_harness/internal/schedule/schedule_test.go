package schedule_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// People keep schedule strings. Add to this list; never change an entry.
var kept = map[string]analysis.Kind{
	"s1:none:2x1:1s:2Rb2:890ad058":                analysis.LostUpdate,
	"s1:v1-bare:2x1:1s:2Ca100:1b6f2e69":           analysis.Deadlock,
	"s1:v1-unchecked:3x1:1s:2Ca57Rc4Rb5:4b4a0d0b": analysis.LostUpdate,
	"s1:v1:2x1:1s:3Sa31Wa3:ba0e2059":              analysis.ForeignDelete,
	"s1:v2:2x1:1s:2Sa21Wa3:e1367a26":              analysis.ForeignDelete,
	"s1:v3:2x1:1s:5Sa21Wa1:afeeec4b":              analysis.ForeignDelete,
	"s1:v4:2x1:1s:3Sa24Wa1:3b178fe4":              analysis.LostUpdate,
	"s1:v5:2x1:1s:3Sa27Wa1:3b17d7e1":              analysis.LostUpdate,
	"s1:v5-fenced:2x1:1s:3FaRb1:78c61c2b":         analysis.Overlap,
}

func config(t *testing.T, name string) sim.Config {
	lock, err := catalog.Find(name)
	require.NoError(t, err)
	return sim.Config{Lock: lock.Lock}
}

func TestKeptSchedulesStillReplay(t *testing.T) {
	for text, want := range kept {
		s, err := schedule.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, text, s.String())
		h, err := schedule.Replay(t.Context(), sim.Simulated(t), config(t, s.Lock), s)
		require.NoError(t, err, text)
		firsts := analysis.Of(h).Firsts
		assert.Equal(t, want, firsts[len(firsts)-1].Kind, text)
	}
}

func TestMangledScheduleIsRefused(t *testing.T) {
	const text = "s1:v3:2x1:1s:5Sa21Wa1:afeeec4b"
	mangled := []string{"", "hello", "s3:whatever", text + "0"}
	for i := range len(text) {
		mangled = append(mangled, text[:i], text[:i]+text[i+1:], text[:i]+string(text[i]^1)+text[i+1:])
	}
	for _, m := range mangled {
		_, err := schedule.Parse(m)
		assert.ErrorAs(t, err, new(sim.SettingError), m)
	}
	_, err := schedule.Parse(" `" + text + "`.\n")
	assert.NoError(t, err, "as pasted")
}

func TestReplayOnAnotherLockDiverges(t *testing.T) {
	s, err := schedule.Parse("s1:v3:2x1:1s:5Sa21Wa1:afeeec4b")
	require.NoError(t, err)
	_, err = schedule.Replay(t.Context(), sim.Simulated(t), config(t, "v4"), s)
	assert.ErrorIs(t, err, schedule.ErrDiverged, "a move cannot be made")

	s.Trace++
	_, err = schedule.Replay(t.Context(), sim.Simulated(t), config(t, "v3"), s)
	assert.ErrorIs(t, err, schedule.ErrDiverged, "other commands")
}

// Any game at all, with any faults, comes back the same from its string, and
// can be told.
func TestRandomGamesReplay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, lock := range catalog.Locks(func(e catalog.Entry) bool { return e.Name != catalog.Scratch }) {
		for range 6 {
			var (
				events []history.Event
				played schedule.Schedule
			)
			cfg := sim.Config{Lock: lock, Observe: func(_ history.Setup, e history.Event) { events = append(events, e) }}
			blank := schedule.Schedule{Lock: lock.Name, Workers: 3, Increments: 2, Lease: 2 * time.Second}
			_, err := schedule.Play(t.Context(), sim.Simulated(t), cfg, blank, func(g *schedule.Execution) {
				for n := random.IntN(120); n > 0 && len(g.Position().Options) > 0; n-- {
					options := g.Position().Options
					if move := options[random.IntN(len(options))].Move; !move.Kind.IsFault() || random.IntN(8) == 0 {
						require.True(t, g.Make(move))
					}
				}
				played = g.Schedule()
			})
			require.NoError(t, err, played.String())

			parsed, err := schedule.Parse(played.String())
			require.NoError(t, err)
			h, err := schedule.Replay(t.Context(), sim.Simulated(t), cfg, parsed)
			require.NoError(t, err, played.String())
			require.Equal(t, events, h.Events, played.String())
			assert.NotEmpty(t, view.Record(h).Whole().Conclusion)
		}
	}
}
