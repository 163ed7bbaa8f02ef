package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The benchmarks time the built binary, as people run it:
//
//	go test ./race_harness -run '^$' -bench . -benchtime 3x

type binary string

func build(b *testing.B) binary {
	path := filepath.Join(b.TempDir(), "race_harness.exe")
	out, err := exec.Command("go", "build", "-o", path, ".").CombinedOutput()
	require.NoError(b, err, "%s", out)
	return binary(path)
}

type report struct {
	Results []struct {
		SimulatedMS int64 `json:"simulated_ms"`
	}
	Schedules int
	Complete  bool

	took time.Duration
}

func (path binary) run(b *testing.B, args string) (r report) {
	start := time.Now()
	out, err := exec.Command(string(path), append(strings.Fields(args), "--json")...).Output()
	r.took = time.Since(start)
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(out, &r))
	return r
}

func BenchmarkTable(b *testing.B) {
	harness := build(b)
	var simulated, took time.Duration
	for b.Loop() {
		r := harness.run(b, "--all")
		for _, race := range r.Results {
			simulated += time.Duration(race.SimulatedMS) * time.Millisecond
		}
		took += r.took
	}
	b.ReportMetric(took.Seconds()/float64(b.N), "s/table")
	b.ReportMetric(simulated.Seconds()/took.Seconds(), "simulated/real")
}

// Target: at most about 12.
func BenchmarkTenTimesTheIncrements(b *testing.B) {
	harness := build(b)
	var ten, hundred time.Duration
	for b.Loop() {
		ten += harness.run(b, "--increments 10").took
		hundred += harness.run(b, "--increments 100").took
	}
	b.ReportMetric(hundred.Seconds()/ten.Seconds(), "times")
}

// Targets: 1 s at the default bounds, about 2 s more to go on from there, and 10 s
// with three workers and a stall.
func BenchmarkExplore(b *testing.B) {
	harness := build(b)
	for _, bounds := range []struct{ name, flags string }{
		{"default", "--increments 1"},
		{"going-on", ""},
		{"3-workers", "--workers 3 --fault-kinds stall"},
	} {
		for _, lock := range []string{"v1-bare", "v1-unchecked", "v1", "v2", "v3", "v4", "v5-lease", "v5", "v5-fenced"} {
			b.Run(bounds.name+"/"+lock, func(b *testing.B) {
				for b.Loop() {
					r := harness.run(b, "explore "+lock+" "+bounds.flags)
					require.True(b, r.Complete)
					b.ReportMetric(float64(r.Schedules), "schedules")
				}
			})
		}
	}
}

// Target: 40 s.
func BenchmarkExploreRedlock(b *testing.B) {
	harness := build(b)
	for b.Loop() {
		r := harness.run(b, "explore redlock --increments 1")
		require.True(b, r.Complete)
		b.ReportMetric(float64(r.Schedules), "schedules")
	}
}
