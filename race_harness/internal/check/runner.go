package check

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A pool keeps the processes that a race has left in good order, for the next.
// Starting one may take longer than a race does.
type pool struct {
	mu       sync.Mutex
	idle     []*process
	stopping sync.WaitGroup
}

// take returns an idle process, or nil.
func (p *pool) take() (idle *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 {
		idle, p.idle = p.idle[0], p.idle[1:]
	}
	return idle
}

// put keeps a process if it is fit for another race, or else stops it.
func (p *pool) put(process *process, fit bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fit {
		p.idle = append(p.idle, process)
	} else {
		p.stopping.Go(process.stop)
	}
}

func (p *pool) close() {
	for process := p.take(); process != nil; process = p.take() {
		p.put(process, false)
	}
	p.stopping.Wait()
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
	err := r.runOn(ctx, cfg, drive, r.pool.take)
	if errors.Is(err, errUnfit) && ctx.Err() == nil {
		err = r.runOn(ctx, cfg, drive, func() *process { return nil })
	}
	return err
}

// runOn runs a race on an empty Redis. It starts a process when reuse has none.
func (r *runner) runOn(ctx context.Context, cfg sim.Config, drive func(*sim.World), reuse func() *process) (err error) {
	server, err := openServer(ctx, r.Redis)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.close()) }()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var processes []*process
	var threads []*thread
	reused, fit := false, map[*process]bool{}
	defer func() {
		for _, p := range processes {
			r.pool.put(p, fit[p] && err == nil)
		}
	}()
	for len(threads) < cfg.Workers {
		p := reuse()
		if reused = reused || p != nil; p == nil {
			if p, err = startProcess(r.Command, r.environ(), cfg.Lease); err != nil {
				return err
			}
		}
		defer context.AfterFunc(p.ctx, func() { fail(context.Cause(p.ctx)) })()
		processes, threads = append(processes, p), append(threads, p.threads[0])
		if r.shared {
			threads = p.threads[:]
		}
	}

	cfg.Prefix = remote.KeyPrefix
	byName := map[string]*thread{}
	cfg.Lock.New = func(env sim.Env) sim.Locker { return byName[env.Worker] }
	var unlocking *thread
	began := false
	err = sim.Live(ctx, cfg, server.start, server, func(w *sim.World) {
		for id, t := range slices.Backward(threads) {
			env := w.Env(history.Worker(id))
			t.dial, byName[env.Worker] = env.Dial, t
			t.takeConnections()
		}
		leftKeys, err := r.prepare(ctx, w, server, processes)
		if w.Fail(err); err != nil {
			return
		}
		began = true
		server.demandFallbacks(w)
		r.delay = max(r.delay, server.delays.during(func() { drive(w) }))
		for _, t := range threads {
			if t.awaited.Load() == unlockRequest {
				unlocking = t
			}
		}
		for _, p := range processes {
			fit[p] = p.leaveRace() && !leftKeys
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
func (r *runner) prepare(ctx context.Context, w *sim.World, server *server, processes []*process) (leftKeys bool, err error) {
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
