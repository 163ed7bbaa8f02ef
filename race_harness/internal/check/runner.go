package check

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// release keeps a process for the next race if it is fit for one, or else stops
// it. Starting one may take longer than a race does.
func (c *checker) release(p *process, fit bool) {
	if fit {
		c.idle <- p
	} else {
		c.stopping.Go(p.stop)
	}
}

// A runner runs races, one after the other.
type runner struct {
	*checker
	shared bool          // the workers are threads of one process
	delay  time.Duration // the longest for which the machine stood still
}

var errUnfit = errors.New("a process did not get over its last race")

// run is a [sim.Runner].
func (r *runner) run(ctx context.Context, cfg sim.Config, drive func(*sim.World)) error {
	weight := int64(min(cfg.Workers, maxProcesses))
	if err := r.slots.Acquire(ctx, weight); err != nil {
		return err
	}
	defer r.slots.Release(weight)
	err := r.runOn(ctx, cfg, drive, r.idle)
	if errors.Is(err, errUnfit) && ctx.Err() == nil {
		err = r.runOn(ctx, cfg, drive, nil)
	}
	return err
}

// runOn runs a race on an empty Redis. It starts a process when none is idle.
func (r *runner) runOn(ctx context.Context, cfg sim.Config, drive func(*sim.World), idle chan *process) (err error) {
	server, err := openServer(ctx, r.Redis)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.close()) }()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var processes []*process
	var threads []*thread
	var reused, began, keysAtStart bool
	racing, endRace := context.WithCancel(ctx)
	defer endRace()
	defer func() {
		for _, p := range processes {
			r.release(p, err == nil && !keysAtStart && p.atRest())
		}
	}()
	for len(threads) < cfg.Workers {
		var p *process
		select {
		case p = <-idle:
			reused = true
		default:
			if p, err = startProcess(r.Command, r.environ(), cfg.Lease); err != nil {
				return err
			}
		}
		defer context.AfterFunc(p.ctx, func() {
			if racing.Err() == nil {
				fail(context.Cause(p.ctx))
			}
		})()
		processes, threads = append(processes, p), append(threads, p.threads[0])
		if r.shared {
			threads = p.threads[:]
		}
	}

	cfg.Prefix = remote.KeyPrefix
	byName := map[string]*thread{}
	cfg.Lock.New = func(env sim.Env) sim.Locker { return byName[env.Worker] }
	var unlocking *thread
	err = sim.Live(ctx, cfg, server.start, server, func(w *sim.World) {
		for id, t := range slices.Backward(threads) {
			env := w.Env(history.Worker(id))
			t.dial, byName[env.Worker] = env.Dial, t
			t.takeConnections()
		}
		if keysAtStart, err = r.prepare(ctx, w, server, processes); err != nil {
			w.Fail(err)
			return
		}
		began, server.slowest = true, 0
		server.demandFallbacks(w)
		delay := longestDelay(func() { drive(w) })
		r.delay = max(r.delay, delay, server.slowest)
		endRace() // an adapter may not take it well that the gate closes
		for _, t := range threads {
			if t.awaited.Load() == unlockRequest {
				unlocking = t
			}
			t.speaker.Store(nil)
			t.relay.lead(nil)
		}
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	switch {
	case err == nil:
	case !began && reused:
		return errUnfit
	case !began && server.refused != nil && errors.As(err, new(*AdapterError)):
		return errors.Join(server.refused, err)
	case errors.Is(err, sim.ErrHangs) && unlocking != nil:
		return unlocking.errorf("hangs: it has not answered `unlock` for five leases")
	}
	return err
}

func (r *runner) environ() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return r.Redis != nil && r.Redis.RevealedBy(variable) })
}

// prepare waits for the adapters and warms them up, then starts the race's
// clock. It reports whether they made keys as they started, which the next
// race's Redis would lack.
func (r *runner) prepare(ctx context.Context, w *sim.World, server *server, processes []*process) (keysAtStart bool, err error) {
	for _, p := range processes {
		if err := w.ServeDuring(func() error { return p.awaitReady(ctx, r.StartLimit) }); err != nil {
			return false, err
		}
	}
	r.threaded.Store(processes[0].threaded.Load())
	keys, err := server.Keys()
	for _, p := range processes {
		if err == nil {
			err = w.ServeDuring(func() error { return p.threads[0].warmUp(ctx) })
		}
		if err == nil {
			err = server.restore(keys)
		}
	}
	if err != nil {
		return false, err
	}
	start, err := server.RestartClock()
	w.Restart(start)
	return len(keys) > 1, err // one is the counter
}
