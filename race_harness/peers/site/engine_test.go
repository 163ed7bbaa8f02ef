package site

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
)

// The whole answer must be equal: verdict, counts, and every frame of the story.
func TestTheBrowsersEngineAnswersAsTheNativeOne(t *testing.T) {
	var requests []engine.Request
	for _, lock := range catalog.Locks(func(e catalog.Entry) bool { return e.Main }) {
		for _, s := range scenario.All {
			requests = append(requests, engine.Request{Race: &engine.RaceRequest{
				Lock: lock.Name, Scenario: s.Name, Workers: 3, Increments: 2, Lease: 1000, Work: s.Work(1e9).Milliseconds(),
			}})
		}
	}
	for _, l := range levels.All {
		requests = append(requests, engine.Request{Play: &engine.GameRequest{Level: l.Name, Actions: strings.Split(solutions[l.Name], ",")}})
		if l.BestTry == nil {
			requests = append(requests, engine.Request{Hint: &engine.GameRequest{Level: l.Name}})
		}
	}

	b, native := openLevel(t, "lost-update"), engine.New(sim.Simulated(t))
	tab.Eval[bool](b, `window.engine = modules["engine-client.js"].createEngine(), true`)
	for _, r := range requests {
		request, err := json.Marshal(r)
		require.NoError(t, err)
		var want string
		native.Answer(t.Context(), request, func(response []byte) { want = string(response) })
		require.NotContains(t, want, `{"error":`)
		assert.JSONEq(t, want, tab.Eval[string](b, `engine.ask(%s).then(JSON.stringify)`, request), string(request))
	}
}
