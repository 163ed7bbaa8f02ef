package analysis_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Most events of a race are refused polls, so they must cost next to nothing.
func TestARefusedPollAllocatesNothing(t *testing.T) {
	var a analysis.Analysis
	setup := history.Setup{Workers: 2, Servers: 1, LockKey: "lock"}
	a.Observe(setup, history.Event{Kind: history.LockCalled})
	poll := history.Event{Kind: history.Served, Phase: history.Locking, Command: history.Command{"SET", "lock", "<A1>", "NX"}}
	require.Zero(t, testing.AllocsPerRun(100, func() { a.Observe(setup, poll) }))
}
