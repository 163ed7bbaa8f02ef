package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
)

func play(t *testing.T, e *engine.Engine, level, actions string) *engine.State {
	state, err := e.Play(t.Context(), engine.GameRequest{Level: level, Actions: strings.Split(actions, ",")})
	require.NoError(t, err)
	return state
}

func TestAPositionDoesNotDependOnTheGamesBefore(t *testing.T) {
	used := engine.New(sim.Simulated(t))
	for _, actions := range []string{"a,a,a,wait,b,a", "a,a", "a,b,a", "a,b,b", "b", "a,a,a,wait,b"} {
		assert.Equal(t, play(t, engine.New(sim.Simulated(t)), "wrong-lock", actions), play(t, used, "wrong-lock", actions), actions)
	}
}

func TestABadLinkLeadsAsFarAsItCan(t *testing.T) {
	for actions, want := range map[string]struct {
		taken   int
		refusal string
	}{
		"a,fly,a":                 {1, `Move 2 of this link, "fly"`},
		"a,tick 2":                {1, `Move 2 of this link`},
		"a,skew b":                {1, "This level has no skew"},
		"a,crash a,a":             {2, "A is dead"},
		strings.Repeat("a,", 999): {4, "A is done"},
	} {
		state := play(t, engine.New(sim.Simulated(t)), "wrong-lock", actions)
		assert.Len(t, state.Actions, want.taken)
		assert.Contains(t, state.Refusal, want.refusal)
	}
}

func TestALongerLeaseOnlyMovesTheProblem(t *testing.T) {
	race := func(lease, work int64) *engine.Outcome {
		o, err := engine.New(sim.Simulated(t)).Race(t.Context(), engine.RaceRequest{
			Lock: "v4", Scenario: "slow-work", Workers: 2, Increments: 1, Lease: lease, Work: work,
		})
		require.NoError(t, err)
		return o
	}
	assert.Equal(t, "L1", race(1000, 1500).Cell.Text())
	assert.Equal(t, "ok", race(5000, 1500).Cell.Text())
	assert.Equal(t, "L1", race(5000, 6000).Cell.Text())
	assert.Regexp(t, `waiting 5\.\d s`, race(5000, 1500).AfterCrash)
}
