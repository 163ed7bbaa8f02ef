package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// defaults gives the help texts their figures.
func defaults() kong.Vars {
	return kong.Vars{
		"maxWorkers": strconv.Itoa(sim.MaxWorkers), "maxIncrements": strconv.Itoa(sim.MaxIncrements),
		"maxGameWorkers": strconv.Itoa(schedule.MaxWorkers), "maxGameIncrements": strconv.Itoa(schedule.MaxIncrements),
	}
}

// raceFlags shape a race. Those left out are nil.
type raceFlags struct {
	Workers    *int      `placeholder:"N" help:"Contenders, 1 to ${maxWorkers} (default 10)."`
	Increments *int      `placeholder:"N" help:"Increments by each, 1 to ${maxIncrements} (default 10)."`
	Lease      *duration `placeholder:"D" help:"The lock's lease, 100ms to 1h (default 1s). v1 to v4 need whole seconds."`
	Seed       *int64    `placeholder:"N" help:"Picks another interleaving (default 1)."`
	Workload   *string   `placeholder:"W" help:"counter (the default), or waybill for shipment numbers."`
}

// settings returns base with the flags applied.
func (f raceFlags) settings(base race.Settings) (race.Settings, error) {
	override(&base.Workers, f.Workers)
	override(&base.Increments, f.Increments)
	override(&base.Lease, (*time.Duration)(f.Lease))
	override(&base.Seed, f.Seed)
	workload := "counter"
	override(&workload, f.Workload)
	if base.Waybill = strings.EqualFold(workload, "waybill"); !base.Waybill && !strings.EqualFold(workload, "counter") {
		return base, sim.Settingf("unknown workload %q: choose from counter, waybill", workload)
	}
	return base, nil
}

// given returns the flags that were given, each after a space, for a hint to repeat.
func (f raceFlags) given() string {
	return given("workers", f.Workers) + given("increments", f.Increments) + given("lease", (*time.Duration)(f.Lease)) +
		given("seed", f.Seed) + given("workload", f.Workload)
}

func given[T any](name string, flag *T) string {
	if flag == nil {
		return ""
	}
	return fmt.Sprint(" --", name, " ", *flag)
}

func override[T any](setting, flag *T) {
	if flag != nil {
		*setting = *flag
	}
}

// A duration is a time.Duration whose error shows how to write one.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(string(text), " ", "")))
	if err != nil {
		return fmt.Errorf("%q is not a duration: give a number and a unit (ms, s, m or h), as in 500ms or 2s", text)
	}
	*d = duration(parsed)
	return nil
}
