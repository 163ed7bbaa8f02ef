package analysis_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// findings returns the causes of each finding of a search with one kind of fault.
func findings(t *testing.T, lock sim.Lock, fault schedule.Kind) map[analysis.Kind]string {
	bounds, config := search.DefaultBounds(), sim.Config{Lock: lock}
	bounds.FaultKinds, bounds.Preemptions = []schedule.Kind{fault}, 1
	result, err := search.Search{Bounds: bounds, Config: config}.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	causes := map[analysis.Kind]string{}
	for _, f := range result.Findings {
		causes[f.Kind] = strings.Join(f.Causes(), " ")
	}
	return causes
}

func TestCausesOfTheSearchsFindings(t *testing.T) {
	named := func(name string) sim.Lock {
		entry, err := catalog.Find(name)
		require.NoError(t, err)
		return entry.Lock
	}
	for name, tt := range map[string]struct {
		lock   sim.Lock
		fault  schedule.Kind
		kind   analysis.Kind
		causes string
	}{
		"a lost reply":     {named("v1-bare"), schedule.Drop, analysis.Deadlock, "no-expiry"},
		"a fast clock":     {named("v1"), schedule.Skew, analysis.LostUpdate, "client-clock"},
		"a stale deadline": {named("v1"), schedule.Stall, analysis.Overlap, "paused-holder"},
		"a gap":            {named("v3"), schedule.Stall, analysis.ForeignDelete, "split-release"},
		"a failover":       {named("v4"), schedule.Forget, analysis.LostUpdate, "lock-forgotten"},
		"four tries": {
			spelling{take: setNX, force: "SET $key $token PX $ms", release: luaRelease}.lock(),
			schedule.Crash, analysis.Overlap, "forced-entry",
		},
		"a clock in the value": {
			spelling{take: deadlineTake, release: fieldRelease}.lock(),
			schedule.Skew, analysis.LostUpdate, "client-clock",
		},
		"EXPIRE with milliseconds": {
			spelling{take: setNX, release: luaRelease, renew: renewWith("EXPIRE")}.lock(),
			schedule.Crash, analysis.Deadlock, "lease-too-long",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, tt.causes, findings(t, tt.lock, tt.fault)[tt.kind])
		})
	}
}
