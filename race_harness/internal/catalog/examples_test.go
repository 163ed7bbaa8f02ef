package catalog_test

import (
	"cmp"
	"fmt"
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
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func find(t *testing.T, name string) catalog.Entry {
	entry, err := catalog.Find(name)
	require.NoError(t, err)
	return entry
}

// run returns the history of a small race.
func run(t *testing.T, lock, scenarioName string) (h history.History) {
	against, err := scenario.Find(scenarioName)
	require.NoError(t, err)
	settings := race.Standard()
	settings.Workers, settings.Increments = 3, 1
	settings.Observe = func(setup history.Setup, e history.Event) { h.Setup, h.Events = setup, append(h.Events, e) }
	_, err = settings.Race(find(t, lock).Lock, against).Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	return h
}

// outcome sums a race up: the kinds of harm, and the causes.
func outcome(h history.History) string {
	v := analysis.Of(h)
	var kinds []string
	for _, kind := range analysis.Kinds {
		if _, ok := v.First(kind); ok && kind.Harmful() {
			kinds = append(kinds, string(kind))
		}
	}
	if v.Livelocked {
		kinds = append(kinds, "livelock")
	}
	if kinds == nil {
		return "ok"
	}
	return fmt.Sprintf("%s: %s", strings.Join(kinds, " "), strings.Join(v.CauseNames(), " "))
}

// explore returns the causes of each harmful finding of a complete search.
func explore(t *testing.T, lock string, bounds search.Bounds) map[analysis.Kind]string {
	config := sim.Config{Lock: find(t, lock).Lock}
	result, err := search.Search{Bounds: bounds, Config: config}.Run(t.Context(), sim.Simulated(t))
	require.NoError(t, err)
	assert.True(t, result.Complete, lock)
	found := map[analysis.Kind]string{}
	for _, f := range result.Findings {
		if f.Kind.Harmful() {
			found[f.Kind] = strings.Join(f.Causes(), " ")
		}
	}
	return found
}

// faults returns the default bounds with only these faults.
func faults(kinds ...schedule.Kind) search.Bounds {
	bounds := search.DefaultBounds()
	if kinds == nil {
		bounds.Faults = 0
	} else {
		bounds.FaultKinds, bounds.Preemptions = kinds, 1 // the chapter has the full search
	}
	return bounds
}

func TestEachCallSiteMistakeFailsAndItsFixDoesNot(t *testing.T) {
	want := map[string]string{
		"default-lease":  "lost_update: lease-too-short",
		"early-defer-v2": "foreign_delete: unlock-without-lock unchecked-release",
		"early-defer":    "ok", // but see its example
		"self-call":      "lost_update: lock-bypassed",
		"two-keys":       "lost_update: different-keys",
		"late-commit":    "lost_update: early-unlock",
		"goroutine":      "lost_update: early-unlock",
		"early-read":     "lost_update: early-read",
	}
	for _, mistake := range catalog.CallSites {
		if mistake.Fix == "" {
			continue
		}
		t.Run(mistake.Name, func(t *testing.T) {
			t.Parallel()
			h := run(t, mistake.Name, mistake.Scenario)
			assert.Equal(t, want[mistake.Name], outcome(h))
			for _, failure := range analysis.Of(h).Firsts {
				c, _ := cure.Case{Lock: mistake.Name, Scenario: mistake.Scenario, Verdict: analysis.Of(h)}.Cure(failure)
				assert.Equal(t, mistake.Fix, c.Lock)
			}
			fixed := analysis.Of(run(t, mistake.Fix, mistake.Scenario))
			assert.True(t, fixed.OK())
			assert.Equal(t, []int{3, 0, 0}, []int{fixed.Counter, fixed.Overlaps, fixed.FailedUnlocks})
			assert.Empty(t, explore(t, mistake.Fix, faults()))
			assert.Contains(t, outcome(run(t, mistake.Fix, "pause")), "paused-holder", "no wrapper is safer than its lock")
		})
	}
}

func TestMostCallSiteMistakesNeedNoFault(t *testing.T) {
	for name, cause := range map[string]string{
		"self-call": "lock-bypassed", "two-keys": "different-keys", "early-read": "early-read",
		"late-commit": "early-unlock", "goroutine": "early-unlock",
	} {
		assert.Equal(t, map[analysis.Kind]string{analysis.LostUpdate: cause}, explore(t, name, faults()), name)
	}
}

func TestTheUnlocksThatFail(t *testing.T) {
	assert.Equal(t, 3, analysis.Of(run(t, "default-lease", "slow-work")).FailedUnlocks)
	assert.Positive(t, analysis.Of(run(t, "early-defer", "calm")).FailedUnlocks)
}

func TestWhatIfs(t *testing.T) {
	const (
		paused   = "lost_update: paused-holder"
		tooShort = "lost_update: lease-too-short"
	)
	want := map[string]struct{ own, slowWork, foreignDelete string }{
		"longer-ttl":     {paused, tooShort, ""},
		"check-ttl":      {paused, "livelock: lease-too-short", ""},
		"local-deadline": {paused, "livelock: lease-too-short", ""},
		"extend-first":   {"lost_update foreign_delete: split-release unchecked-renewal", tooShort + " unchecked-renewal", "split-release"},
		"watch-multi":    {"ok", tooShort, ""},
		"heartbeat":      {"lost_update foreign_delete: paused-holder unchecked-renewal", "ok", "paused-holder unchecked-renewal"},
		"delex":          {"ok", tooShort, ""},
	}
	for _, e := range catalog.WhatIfs {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, want[e.Name].own, outcome(run(t, e.Name, e.Scenario)))
			assert.Equal(t, want[e.Name].slowWork, outcome(run(t, e.Name, "slow-work")))
			found := explore(t, e.Name, faults(schedule.Stall))
			assert.Contains(t, found, analysis.LostUpdate, "no lock alone survives a pause")
			assert.Equal(t, want[e.Name].foreignDelete, found[analysis.ForeignDelete])
		})
	}
}

func TestSmallRedlock(t *testing.T) {
	want := map[string]string{"slow-work": "lost_update: lease-too-short", "pause": "lost_update: paused-holder"}
	for _, s := range scenario.All {
		assert.Equal(t, cmp.Or(want[s.Name], "ok"), outcome(run(t, "small-redlock", s.Name)), s.Name)
	}
	assert.Less(t, strings.Count(find(t, "small-redlock").Files[0].Text, "\n"), 150)
}

func TestExamplesAreInNoTable(t *testing.T) {
	for _, e := range catalog.Examples {
		assert.False(t, slices.ContainsFunc(catalog.Every(), func(other catalog.Entry) bool { return other.Name == e.Name }), e.Name)
		assert.Equal(t, e.Summary, find(t, e.Name).Summary, "its name is taken twice")
	}
}
