package engine_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/docs/examples/starlark"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
)

func responses(t *testing.T, r engine.Request) (all []engine.Response) {
	request, err := json.Marshal(r)
	require.NoError(t, err)
	engine.New(sim.Simulated(t)).Answer(t.Context(), request, func(text []byte) {
		all = append(all, engine.Response{})
		require.NoError(t, json.Unmarshal(text, &all[len(all)-1]))
	})
	return all
}

func TestABugArrivesWithItsLineBeforeTheSearchEnds(t *testing.T) {
	v3, err := starlark.Source.ReadFile("v3.star")
	require.NoError(t, err)
	var lines []int
	for _, r := range responses(t, engine.Request{Search: &engine.SearchRequest{Script: string(v3)}}) {
		if r.Found != nil {
			require.Len(t, r.Found.Bugs, 1)
			assert.EqualValues(t, "split-release", r.Found.Bugs[0].Cause)
			assert.Equal(t, r.Schedules == nil, r.Found.Complete)
			lines = append(lines, r.Found.Bugs[0].Line)
		}
	}
	assert.Equal(t, []int{12, 12}, lines)
}

func TestADeeperPassFindsWhatNeedsASecondHold(t *testing.T) {
	const asksOnlyOnce = `
def lock(me):
    while not hasattr(me, "had_it") and not redis("SET", KEY, 1, "NX", "PX", LEASE_MS):
        sleep(100)
    me.had_it = True
def unlock(me):
    redis("DEL", KEY)`
	all := responses(t, engine.Request{Search: &engine.SearchRequest{Script: asksOnlyOnce, Pass: 1}})
	found := all[len(all)-1].Found
	require.NotEmpty(t, found.Bugs)
	assert.EqualValues(t, "false-grant", found.Bugs[0].Cause)
	assert.Regexp(t, `^With 2 workers x 2 increments: \d+ schedules, .* no fault\.$`, found.Coverage)
}

func TestAMistakeComesWithItsLine(t *testing.T) {
	got := responses(t, engine.Request{Race: &engine.RaceRequest{Scenario: "calm", Script: "def lock(me): pass\ndef unlock(me): me.token"}})
	assert.Equal(t, []engine.Response{{Error: "me.token is read before it has been set", Line: 2}}, got)
}
