package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
)

func TestTheButtonsAreTheLevelsMoves(t *testing.T) {
	refusals := map[string]string{}
	for _, c := range play(t, engine.New(sim.Simulated(t)), "failover", "a,b").Choices {
		refusals[c.Action] = c.Refusal
	}
	assert.Equal(t, map[string]string{
		"a": "", "forget a": "",
		"b":        "B is asleep, and has no command yet. No time passes while A has a command to run.",
		"forget b": "B is asleep, and has no command yet. No time passes while A has a command to run.",
		"wait":     "Time stands still until A has run its command, since this level has no stall.",
		"tick":     "Time stands still while a command can run, or a delay must end.",
	}, refusals)
}

func TestAnyLockCanBePlayedFreely(t *testing.T) {
	e, r := engine.New(sim.Simulated(t)), engine.GameRequest{Lock: "v3"}
	advice, err := e.Hint(t.Context(), r, func(int) {})
	require.NoError(t, err)
	for _, a := range advice {
		r.Actions = append(r.Actions, a.String())
	}
	state, err := e.Play(t.Context(), r)
	require.NoError(t, err)
	assert.True(t, state.Won)
	assert.Contains(t, state.Ending, "deleted")
}
