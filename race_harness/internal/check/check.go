// Package check races a lock that is written in any language. Each worker is a
// process, an adapter around the lock, whose Redis address leads to the gate.
// The scenarios and the verdicts are those of every other race: this package
// is one more [sim.Runner]. docs/reference/check.md describes the protocol.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// How long an adapter may take.
const (
	DefaultStartLimit = 30 * time.Second
	answerLimit       = 10 * time.Second // for a lock or an unlock that meets no other worker
	exitLimit         = 300 * time.Millisecond
)

// An Adapter is a command that speaks the protocol.
type Adapter struct {
	Name    string
	Command []string
	// Redis is the server to race on. Without one, each race has a miniredis.
	Redis      *remote.Target
	StartLimit time.Duration
	// Progress is told what is going on, from several goroutines.
	Progress func(status string)
}

// Races mostly wait, so several can share two cores. This many processes may
// race at once, unless one race needs more.
const maxProcesses = 9

// A checker is one run of Check.
type checker struct {
	Adapter
	lease    time.Duration
	idle     chan *process
	stopping sync.WaitGroup
	slots    *semaphore.Weighted
	threaded atomic.Bool // the adapter has threads
}

// Check races the adapter through scenarios. If those are all there are, it also
// strikes each command of one hold, and tries the adapter's threads.
func (a Adapter) Check(ctx context.Context, settings race.Settings, scenarios []scenario.Scenario) (Report, error) {
	c := &checker{Adapter: a, lease: settings.Lease, slots: semaphore.NewWeighted(maxProcesses), idle: make(chan *process, 2*sim.MaxWorkers)}
	defer func() {
		for len(c.idle) > 0 {
			c.release(<-c.idle, false)
		}
		c.stopping.Wait()
	}()
	a.Progress("waiting for `lockrace ready`, then a trial race to learn the lock's habits")
	lock, err := c.calibrate(ctx, settings.Race(sim.Lock{Name: a.Name}, scenario.All[0]).Config)
	if err != nil && !errors.Is(err, ErrBusy) {
		return Report{}, err
	}
	report := c.plan(lock, settings, scenarios)
	races, done := report.All(), new(atomic.Int64)
	if err != nil { // it may have missed some of the lock's commands
		report.Strikes = append(report.Strikes, &Result{Race: race.Race{Scenario: scenario.Scenario{Name: "trial"}}, Err: err})
	}
	a.Progress(fmt.Sprintf("0 of %d races run", len(races)))
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range races {
		group.Go(func() error {
			r.Err = c.retry(ctx, slices.Contains(report.Threads, r), func(run sim.Runner) (err error) {
				r.Outcome, err = r.Race.Run(ctx, run)
				return err
			})
			if r.Broken() {
				r.Outcome = race.Outcome{}
			}
			a.Progress(fmt.Sprintf("%d of %d races run", done.Add(1), len(races)))
			if errors.Is(r.Err, remote.ErrKeysLeft) {
				return r.Err
			}
			return nil
		})
	}
	return report, group.Wait()
}

// plan lists the races of a check.
func (c *checker) plan(lock sim.Lock, settings race.Settings, scenarios []scenario.Scenario) (r Report) {
	for _, against := range scenarios {
		r.Scenarios = append(r.Scenarios, &Result{Race: settings.Race(lock, against)})
	}
	if len(scenarios) < len(scenario.All) {
		return r
	}
	settings.Workers, settings.Increments = 2, 1
	for _, strike := range scenario.Strikes {
		for _, place := range strike.Places(lock) {
			aimed := settings.Race(lock, strike)
			if aimed.Place = &place; place != (scenario.Place{}) {
				r.Strikes = append(r.Strikes, &Result{Race: aimed})
			}
		}
	}
	for _, against := range scenario.Threads {
		if c.threaded.Load() {
			r.Threads = append(r.Threads, &Result{Race: settings.Race(lock, against)})
		}
	}
	return r
}

// calibrate runs the trial races, which also show up most broken adapters
// before many have been started.
func (c *checker) calibrate(ctx context.Context, cfg sim.Config) (lock sim.Lock, err error) {
	err = c.retry(ctx, false, func(run sim.Runner) (err error) {
		var failure error // which Calibrate would leave to a later race
		lock, err = sim.Calibrate(ctx, func(ctx context.Context, cfg sim.Config, drive func(*sim.World)) error {
			if failure == nil {
				failure = trial(ctx, run, cfg, drive)
			}
			return failure
		}, cfg)
		return cmp.Or(failure, err)
	})
	return lock, err
}

// trial runs a trial race, whose work takes most of a TTL. A slow adapter that
// does not renew may lose its lock in that, and then skip a part of its release.
// If so, the trial is run again with no work.
func trial(ctx context.Context, run sim.Runner, cfg sim.Config, drive func(*sim.World)) error {
	var renewed, lapsed bool
	cfg.Observe = func(_ history.Setup, e history.Event) {
		renewed = renewed || e.Kind == history.Served && e.Phase == history.Holding
		lapsed = lapsed || e.Kind == history.Expired
	}
	if err := run(ctx, cfg, drive); err != nil || renewed || !lapsed {
		return err
	}
	cfg.Work = 0
	return run(ctx, cfg, drive)
}

// retry calls play until the machine has kept up with it, three times at most.
func (c *checker) retry(ctx context.Context, shared bool, play func(sim.Runner) error) error {
	const tries = 3
	for try := 1; ; try++ {
		r := &runner{checker: c, shared: shared}
		err := play(r.run)
		switch limit := delayLimit(c.lease); {
		case r.delay <= limit || ctx.Err() != nil || errors.Is(err, remote.ErrKeysLeft):
			return err
		case try == tries: // any other error may be the delay's doing
			return fmt.Errorf("%w: in each of %d tries it or Redis stood still for longer than the %v that this lease allows. "+
				"Run it again when it is quieter, or with a longer --lease", ErrBusy, tries, limit.Round(time.Millisecond))
		}
	}
}
