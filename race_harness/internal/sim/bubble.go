package sim

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

// Every simulated race starts at this moment, so that timestamps have as many
// digits as real ones.
var epoch = time.Date(2025, time.March, 14, 9, 0, 0, 0, time.UTC)

var errSpins = errors.New("the lock spins or hangs")

// A Runner runs one race under drive's control: in simulated time, or on a
// real server. A broken lock or run is an error.
type Runner func(ctx context.Context, cfg Config, drive func(*World)) error

// Simulated returns the Runner for simulated time, on miniredis. It never
// fails t, and may be called from several goroutines at once.
func Simulated(t *testing.T) Runner {
	run := func(ctx context.Context, cfg Config, drive func(*World)) error { return simulate(ctx, t, cfg, drive) }
	return func(ctx context.Context, cfg Config, drive func(*World)) (err error) {
		if cfg.Lock, err = Calibrate(ctx, run, cfg); err != nil {
			return err
		}
		return run(ctx, cfg, drive)
	}
}

// Main calls run with the Runner for simulated time, and exits with its result.
// testing/synctest needs a real *testing.T; this is how a program that is no
// test can get one.
func Main(run func(Runner) int) {
	testing.Init()
	_ = flag.CommandLine.Parse(nil) // keeps the program's flags from the testing package
	everything := func(_, _ string) (bool, error) { return true, nil }
	main := func(t *testing.T) { os.Exit(run(Simulated(t))) }
	testing.Main(everything, []testing.InternalTest{{Name: "harness", F: main}}, nil, nil)
}

func simulate(ctx context.Context, t *testing.T, cfg Config, drive func(*World)) error {
	if err := cfg.Check(); err != nil {
		return err
	}
	var world atomic.Pointer[World]
	ending, result := make(chan struct{}), make(chan error, 1)
	go func() {
		err := errors.New("the race detector stopped the simulation")
		defer func() { result <- cmp.Or(leak(recover(), err), err) }()
		synctest.Test(t, func(*testing.T) {
			err = inBubble(ctx, cfg, drive, &world)
			// A bubble reports to t as it ends. One that was given up on
			// blocks here for good, since t may be over by now.
			ending <- struct{}{}
		})
	}()

	// Simulated time stands still while lock code runs, so code that never
	// yields can only be caught from out here, by the real clock. Counting ticks,
	// not time, forgives a laptop that slept.
	const ticks = 20
	limit := cmp.Or(cfg.HangLimit, DefaultHangLimit)
	ticker := time.NewTicker(limit / ticks)
	defer ticker.Stop()
	for last, still := uint64(0), 0; still < ticks; {
		select {
		case <-ending:
			return <-result
		case err := <-result:
			return err
		case <-ticker.C:
		}
		if w := world.Load(); w != nil {
			turns := w.turns.Load()
			still++
			if turns != last || turns%2 == 0 {
				last, still = turns, 0
			}
		}
		if still > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return fmt.Errorf("%w: it has not yielded for %v of real time (in progress: %s); "+
		"look for a loop that never sleeps, a sync.Mutex held across a Redis command, or real I/O",
		errSpins, limit, world.Load().callsInProgress())
}

func inBubble(ctx context.Context, cfg Config, drive func(*World), publish *atomic.Pointer[World]) error {
	time.Sleep(time.Until(epoch))
	var servers []store.Server
	for range cmp.Or(cfg.Lock.Servers, 1) {
		mini, err := store.NewMini(epoch)
		if err != nil {
			return err
		}
		defer mini.Close()
		servers = append(servers, mini)
	}
	w := newWorld(ctx, cfg, epoch, servers, synctest.Wait)
	publish.Store(w)
	grace := 10*cfg.Lease + time.Minute
	err := w.run(drive, grace)
	w.yield(func() { time.Sleep(grace) }) // a goroutine that outlives this is a leak
	return err
}

// leak explains the panic with which a bubble ends when goroutines remain.
func leak(panicked any, earlier error) error {
	switch {
	case panicked == nil:
		return nil
	case !strings.Contains(fmt.Sprint(panicked), "blocked goroutines remain"):
		return fmt.Errorf("the simulation panicked: %v", panicked)
	case earlier != nil:
		return earlier // the likely cause
	}
	return errors.New("the lock leaks goroutines: some still run long after the last Unlock; " +
		"stop them in Unlock, even if Redis is unreachable, or give the Locker a Close method")
}
