package analysis_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/catalog/cure"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A row has the causes in each scenario where there are any.
type row map[string]string

func (r row) with(changes row) row {
	changed := maps.Clone(r)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, causes string) bool { return causes == "" })
	return changed
}

var (
	v4 = row{"slow-work": "lease-too-short", "pause": "paused-holder", "failover": "lock-forgotten", "hung-holder": "paused-holder"}
	v3 = v4.with(row{"slow-release": "split-release"})
	v2 = v4.with(row{
		"slow-work": "lease-too-short unchecked-release", "slow-release": "unchecked-release",
		"pause": "paused-holder unchecked-release", "failover": "lock-forgotten unchecked-release",
	})
	v1 = v2.with(row{"clock-skew": "client-clock unchecked-release"})
	v5 = v4.with(row{"slow-work": "", "hung-holder": "endless-renewal"})
)

func everywhere(causes string) row {
	r := row{}
	for _, s := range scenario.All {
		r[s.Name] = causes
	}
	return r
}

func run(t *testing.T, settings race.Settings, lock sim.Lock, against scenario.Scenario) analysis.Verdict {
	r := settings.Race(lock, against)
	r.SkipSources = true
	o, err := r.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	return o.Verdict
}

func sized(workers, increments int) race.Settings {
	settings := race.Standard()
	settings.Workers, settings.Increments = workers, increments
	return settings
}

func rowOf(t *testing.T, settings race.Settings, lock sim.Lock) row {
	got := row{}
	for _, s := range scenario.All {
		v := run(t, settings, lock, s)
		assert.Equal(t, v.OK() && len(v.Firsts) == 0, len(v.Causes) == 0, "%s: a cause for each failure, and only then", s.Name)
		got[s.Name] = strings.Join(v.CauseNames(), " ")
		for _, f := range v.Firsts {
			c, _ := cure.Case{Lock: lock.Name, Scenario: s.Name, Verdict: v}.Cure(f)
			if c.Lock != "" {
				assertCures(t, settings, c.Lock, s, f.Kind, v)
			}
		}
	}
	return got.with(nil)
}

// assertCures checks that a lock is free of a kind of failure in a scenario, and
// does not trade it for a deadlock.
func assertCures(t *testing.T, settings race.Settings, lock string, s scenario.Scenario, kind analysis.Kind, before analysis.Verdict) {
	entry, err := catalog.Find(lock)
	require.NoError(t, err)
	cured := run(t, settings, entry.Lock, s)
	_, still := cured.First(kind)
	assert.False(t, still, "%s is offered against the %s in %s", lock, kind, s.Name)
	assert.False(t, cured.Deadlocked && !before.Deadlocked || cured.Livelocked, "%s is offered in %s", lock, s.Name)
}

func TestEveryCellOfTheTable(t *testing.T) { checkTable(t, sized(4, 2)) }

func checkTable(t *testing.T, settings race.Settings) {
	want := map[string]row{
		"none": everywhere("no-lock"),
		"v1-bare": {
			"crash": "no-expiry", "stale-takeover": "no-expiry", "hung-holder": "no-expiry",
			"failover": "lock-forgotten unchecked-release",
		},
		"v1-unchecked": v1.with(row{"stale-takeover": "forced-entry unchecked-release"}),
		"v1":           v1, "v2": v2, "v3": v3, "v4": v4, "v5-lease": v4,
		"v5": v5, "v5-fenced": v5, "dlock": v5, "dlock-fenced": v5,
		"redlock": v5.with(row{"failover": ""}),
	}
	for _, lock := range catalog.Locks(func(e catalog.Entry) bool { return e.Name != catalog.Scratch }) {
		t.Run(lock.Name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, want[lock.Name], rowOf(t, settings, lock))
		})
	}
}

func TestReasonsSayWhoDidWhat(t *testing.T) {
	for _, tt := range []struct {
		lock, scenario string
		kind           analysis.Kind
		want, cure     string
	}{
		{"none", "calm", analysis.LostUpdate, "[H's Lock wrote nothing that could keep W out]", "v1"},
		{"v1-bare", "crash", analysis.Deadlock, "[H never frees its lock, and the key has no TTL]", "v1"},
		{"v1", "clock-skew", analysis.Overlap, "[W's fast clock said that H's lease was over]", "v2"},
		{"v2", "pause", analysis.ForeignDelete, "[H's lease ran out while it was cut off H's Unlock removed W's lock without checking whose it was]", "v3"},
		{"v2", "slow-release", analysis.ForeignDelete, "[H's Unlock removed W's lock without checking whose it was]", "v4"},
		{"v3", "slow-release", analysis.ForeignDelete, "[the lock changed hands between H's check and its delete, so H deleted W's]", "v4"},
		{"v4", "slow-work", analysis.LostUpdate, "[H's lease ran out while it was still working]", "v5"},
		{"v4", "hung-holder", analysis.Overlap, "[H's lease ran out while it hung]", ""},
		{"v5", "failover", analysis.LostUpdate, "[Redis forgot H's lock]", "v5-fenced"},
		{"v5", "hung-holder", analysis.Deadlock, "[H makes no progress, but its lease is renewed for ever]", "dlock-max-hold"},
		{"dlock", "hung-holder", analysis.Deadlock, "[H makes no progress, but its lease is renewed for ever]", "dlock-max-hold"},
		{"dlock-fenced", "pause", analysis.Overlap, "[H's lease ran out while it was cut off]", ""},
	} {
		lock, err := catalog.Find(tt.lock)
		require.NoError(t, err)
		against, err := scenario.Find(tt.scenario)
		require.NoError(t, err)
		settings := sized(2, 2)
		settings.Keep = race.KeepEnough
		o, err := settings.Race(lock.Lock, against).Run(t.Context(), sim.Simulated(t))
		require.NoError(t, err)

		// H is the first holder, and W the other worker.
		holder := o.History.Events[slices.IndexFunc(o.History.Events, func(e history.Event) bool { return e.Kind == history.Locked })].Worker
		names := strings.NewReplacer("H", holder.String(), "W", (1 - holder).String())
		failure, ok := o.Verdict.First(tt.kind)
		require.True(t, ok, "%s in %s", tt.lock, tt.scenario)
		var reasons []string
		for _, r := range failure.Reasons {
			reasons = append(reasons, view.Reason(r))
		}
		assert.Equal(t, names.Replace(tt.want), fmt.Sprint(reasons))
		c, _ := cure.Case{Lock: tt.lock, Scenario: tt.scenario, Verdict: o.Verdict}.Cure(failure)
		assert.Equal(t, tt.cure, c.Lock, "%s in %s", tt.lock, tt.scenario)
	}
}
