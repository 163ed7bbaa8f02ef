package levels_test

import (
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // as in the harness's main
	m.Run()
}

// open returns a level's game after some moves, written as in a link.
func open(t *testing.T, name, moves string) (levels.Level, *game.Game, game.Position) {
	t.Helper()
	l, ok := levels.Find(name)
	require.True(t, ok, name)
	lock, err := catalog.Find(l.Lock)
	require.NoError(t, err)
	g := &game.Game{Rules: l.Rules, Lock: lock.Lock, Run: sim.Simulated(t)}
	p, err := g.Start(t.Context())
	require.NoError(t, err)
	for move := range strings.FieldsFuncSeq(moves, func(r rune) bool { return r == ',' }) {
		a, ok := game.ParseAction(strings.ReplaceAll(move, "-", " "), g.Workers)
		require.True(t, ok, move)
		p, err = g.Follow(t.Context(), p, a)
		require.NoError(t, err, "%s in %s#game=%s", move, name, moves)
	}
	return l, g, p
}

func follow(t *testing.T, g *game.Game, p, plan game.Position) game.Position {
	t.Helper()
	for _, a := range plan.Actions[len(p.Actions):] {
		var err error
		p, err = g.Do(t.Context(), p, a)
		require.NoError(t, err, "%s in %s", a, plan.Actions)
	}
	return p
}

func quietly(int) {}

func TestHintsWinEveryLevelButOne(t *testing.T) {
	for _, l := range levels.All {
		t.Run(l.Name, func(t *testing.T) {
			_, err := catalog.Find(l.Name)
			require.Error(t, err, "play could not tell this level from a lock")

			_, g, p := open(t, l.Name, "")
			plan, err := l.Hint(t.Context(), g, p, quietly)
			require.NoError(t, err)
			assert.LessOrEqual(t, len(plan.Actions), 12, "polls should be waited out")
			p = follow(t, g, p, plan)
			assert.Equal(t, l.BestTry == nil, p.Win() == l.Rules.Goals[0])
			assert.Equal(t, l.BestTry != nil, l.FairTry(p, len(plan.Actions)))
		})
	}
}

func TestSavedLinksOpenWhole(t *testing.T) {
	links, err := os.ReadFile("testdata/links.txt")
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(links)), "\n")[1:] {
		fields := strings.Fields(line)
		name, moves, _ := strings.Cut(fields[0], ".html#game=")
		_, _, p := open(t, name, moves)
		assert.Equal(t, fields[1], p.Schedule.String(), line)
		assert.Equal(t, fields[2] == "won", p.Win() != "", line)
	}
}

func TestAHintGoesOnFromASlowCommand(t *testing.T) {
	l, g, p := open(t, "silence-the-watchdog", "a,slow-a")
	plan, err := l.Hint(t.Context(), g, p, quietly)
	require.NoError(t, err)
	assert.NotEmpty(t, follow(t, g, p, plan).Win())
}

func TestEndings(t *testing.T) {
	for _, c := range []struct{ level, moves, want string }{
		{"failover", "a", "^$"},
		{"failover", "a,b", "^No moves can win"},
		{"failover", "a,b,a,slow-a,wait,wait,a,forget-a,wait,b,b,b,b,wait,wake-a,a", "^[^.]*A overwrote B's update.$"},
		{"lost-update", "a,a", "^No moves can win"},
		{"lost-update", "a,a,b,b", "^The race is over: 2 writes, counter 2"},
		{"fast-clock", "a,a,a", "^$"}, // B's clock can still be set
		{"outlive-the-lease", "a,a,a", "^No moves can win"},
		{"wrong-lock", "a,a,a", "^$"},
		{"beat-the-fence", "a,a,a,a", "^$"}, // that is for the player to find out
		{"beat-the-fence", "a,a,a,wait,b,b,b,b,a", "^This level cannot be won"},
	} {
		l, g, p := open(t, c.level, c.moves)
		assert.Regexp(t, c.want, l.Ending(t.Context(), g, p, 0), "%s#game=%s", c.level, c.moves)
	}
}
