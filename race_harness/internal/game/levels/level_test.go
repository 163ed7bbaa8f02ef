package levels_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func TestTheSearchWinsEveryLevelButOne(t *testing.T) {
	for _, l := range levels.All {
		t.Run(l.Name, func(t *testing.T) {
			_, err := catalog.Find(l.Name)
			require.Error(t, err, "play could not tell this level from a lock")

			lock, err := catalog.Find(l.Lock)
			require.NoError(t, err)
			g := &game.Game{Rules: l.Rules, Lock: lock.Lock, Run: sim.Simulated(t)}
			p, err := g.Start(t.Context())
			require.NoError(t, err)
			plan, err := g.Hint(t.Context(), p, func(int) {})
			require.NoError(t, err)

			actions, want := plan.Actions, l.Rules.Goals[0]
			if l.BestTry != nil {
				assert.Empty(t, plan.Actions)
				assert.Contains(t, plan.Coverage, "It tried all within its bounds")
				actions, want = l.BestTry, ""
			}
			assert.LessOrEqual(t, len(actions), 12, "polls should be waited out")
			p = follow(t, g, p, actions)
			assert.Equal(t, want, p.Win())
			assert.Equal(t, l.BestTry != nil, l.FairTry(p, len(actions)))
		})
	}
}

func follow(t *testing.T, g *game.Game, p game.Position, actions []game.Action) game.Position {
	for _, a := range actions {
		var err error
		p, err = g.Do(t.Context(), p, a)
		require.NoError(t, err, a)
	}
	return p
}
