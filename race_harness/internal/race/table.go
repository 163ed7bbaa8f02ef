package race

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// Settings are what all the races of a table have in common.
type Settings struct {
	Workers, Increments int
	Lease               time.Duration
	Seed                int64
	Waybill             bool
	Keep, Frames        int // as a Race has them
	HangLimit           time.Duration
	// Observe receives the events of all races, from several goroutines.
	Observe func(history.Setup, history.Event)
}

// Standard returns the settings of the standard race.
func Standard() Settings {
	return Settings{
		Workers: DefaultWorkers, Increments: DefaultIncrements,
		Lease: DefaultLease, Seed: DefaultSeed,
	}
}

// Race returns one race with these settings.
func (s Settings) Race(lock sim.Lock, against scenario.Scenario) Race {
	lock.Workload.Waybill = s.Waybill
	return Race{Scenario: against, Seed: s.Seed, Keep: s.Keep, Frames: s.Frames, Config: sim.Config{
		Lock: lock, Workers: s.Workers, Increments: s.Increments,
		Lease: s.Lease, Work: against.Work(s.Lease), HangLimit: s.HangLimit, Observe: s.Observe,
	}}
}

// A Grid has a Row for each lock.
type Grid struct {
	Settings
	Rows []Row
}

// A Row is one lock's outcomes, in the order of scenario.All.
type Row struct {
	Lock  string
	Cells []Outcome
}

// View returns the table for people.
func (g Grid) View() view.Table {
	table := g.Table()
	for _, row := range g.Rows {
		var cells []view.Cell
		for _, o := range row.Cells {
			cells = append(cells, o.Cell())
		}
		table.Rows = append(table.Rows, view.Row{Lock: row.Lock, Cells: cells})
	}
	return table
}

// Table returns the view of a table that has no rows yet.
func (s Settings) Table() view.Table {
	size := view.Size(s.Workers, s.Increments) + ` of key "test"`
	if s.Waybill {
		size = view.Count(s.Workers, "worker") + " issue " + view.Count(s.Increments, "shipment number") + " each"
	}
	table := view.Table{Title: fmt.Sprintf("%s, lease %v, seed %d", size, s.Lease, s.Seed)}
	for _, against := range scenario.All {
		table.Scenarios = append(table.Scenarios, view.Scenario{Name: against.Name, Summary: against.Summary})
	}
	return table
}

// Run races the locks through every scenario.
func (s Settings) Run(ctx context.Context, run sim.Runner, locks []sim.Lock) (Grid, error) {
	grid := Grid{Settings: s}
	for _, lock := range locks {
		grid.Rows = append(grid.Rows, Row{Lock: lock.Name, Cells: make([]Outcome, len(scenario.All))})
	}
	return grid, s.Each(ctx, run, locks, func(ctx context.Context, row, column int, r Race) (err error) {
		r.SkipSources = r.Keep == 0
		grid.Rows[row].Cells[column], err = r.Run(ctx, run)
		return err
	})
}

// Each calls do with the race of each lock in each scenario, on all cores.
func (s Settings) Each(ctx context.Context, run sim.Runner, locks []sim.Lock, do func(ctx context.Context, row, column int, r Race) error) error {
	// A lock that refuses these settings should say so at once, and the same
	// lock every time: so each takes one turn alone first.
	locks, errs := slices.Clone(locks), make([]error, len(locks))
	var trials sync.WaitGroup
	for i, lock := range locks {
		trials.Go(func() {
			trial := s.Race(lock, scenario.All[0])
			if locks[i], errs[i] = sim.Calibrate(ctx, run, trial.Config); errs[i] != nil {
				return
			}
			trial.Lock, trial.Workers, trial.Increments, trial.Observe = locks[i], 1, 1, nil
			if _, err := trial.Run(ctx, run); err != nil {
				errs[i] = fmt.Errorf("%s: %w", lock.Name, err)
			}
		})
	}
	if trials.Wait(); cmp.Or(errs...) != nil {
		return cmp.Or(errs...)
	}

	type job struct {
		Race
		row, column int
	}
	var jobs []job
	for row, lock := range slices.Backward(locks) {
		for column, against := range scenario.All {
			jobs = append(jobs, job{s.Race(lock, against), row, column})
		}
	}
	// The longest races go first, so that no core is left alone with one.
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(b.Work, a.Work) })

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, j := range jobs {
		group.Go(func() error {
			if err := do(ctx, j.row, j.column, j.Race); err != nil {
				return fmt.Errorf("%s in %s: %w", j.Lock.Name, j.Scenario.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}
