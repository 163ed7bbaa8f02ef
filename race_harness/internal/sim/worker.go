package sim

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
)

// A worker is one contender. Its methods run on its own goroutine, and reach
// the gate only through the inbox.
type worker struct {
	id     history.Worker
	world  *World
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}

	lock     atomic.Pointer[Locker]
	calling  atomic.Pointer[string]
	clock    clock
	conns    conns
	counters map[history.Kind]*redis.Pool // the workload's own connections

	// Only the gate uses these.
	launched, cutOff bool
	hasSent          bool
	heldBack         bool // it has sent a command in its current stall
	scripts          scripts
}

func newWorker(w *World, id history.Worker) *worker {
	worker := &worker{id: id, world: w, done: make(chan struct{}), scripts: scripts{}}
	worker.ctx, worker.cancel = context.WithCancel(context.WithValue(context.Background(), abortKey{}, worker))
	return worker
}

// run is the worker's goroutine.
func (w *worker) run() {
	defer close(w.done)
	returned := false
	defer func() {
		if cause := recover(); cause != nil {
			w.fail(fmt.Errorf("the lock panicked in %s: %v\n%s", w.call(), cause, debug.Stack()))
		} else if !returned && w.ctx.Err() == nil {
			w.fail(fmt.Errorf("%s ended its goroutine, as t.Fatal and require do", w.call()))
		}
		w.calling.Store(nil)
	}()

	err := w.invoke(w.ctx, "constructor", w.construct)
	if err != nil {
		w.fail(err)
	} else {
		w.incrementAll()
	}
	if closer, ok := w.locker().(io.Closer); ok {
		_ = w.invoke(w.ctx, "Close", func(context.Context) error { return closer.Close() }) // a dead worker's may well fail
	}
	w.report(history.Finished, nil)
	returned = true
}

func (w *worker) env() Env {
	env := Env{Key: w.world.cfg.Prefix + lockKey, Lease: w.world.Lease, Worker: w.id.String(), Now: w.clock.now}
	for _, server := range w.world.servers {
		env.Pools = append(env.Pools, w.pool(server, history.Served))
		env.Dials = append(env.Dials, func(context.Context) (net.Conn, error) {
			c, err := w.dial(server, history.Served)
			if err != nil {
				return nil, err
			}
			return c, nil
		})
	}
	env.Dial, env.Pool = env.Dials[0], env.Pools[0]
	return env
}

func (w *worker) construct(context.Context) error {
	w.counters = map[history.Kind]*redis.Pool{
		history.Read:  w.pool(w.world.servers[0], history.Read),
		history.Write: w.pool(w.world.servers[0], history.Write),
	}
	lock := w.world.cfg.Lock.New(w.env())
	w.lock.Store(&lock)
	return checkLocker(lock)
}

func (w *worker) incrementAll() {
	var accepted []*Job
	for len(accepted) < w.world.Increments && w.ctx.Err() == nil {
		job := newJob(w)
		err := w.increment(job)
		switch {
		case err == nil || job.written.Load():
			accepted = append(accepted, job)
		case job.lockFailed.Load() || !job.started.Load():
			w.sleep(w.world.Lease / 10)
		}
	}
	for _, job := range accepted { // a CallSite may have left work to a goroutine
		select {
		case <-job.ended:
		case <-w.ctx.Done():
		}
	}
}

func (w *worker) increment(job *Job) error {
	if site, ok := w.locker().(CallSite); ok {
		return w.invoke(w.ctx, "call site", func(ctx context.Context) error { return site.Handle(ctx, job) })
	}
	if w.workload().Atomic {
		return workload.IncrementAtomically(w.ctx, recorded{job, w.locker()}, job)
	}
	return workload.Increment(w.ctx, recorded{job, w.locker()}, job)
}

func (w *worker) workload() workload.Workload { return w.world.cfg.Lock.Workload }

func (w *worker) dataKey() string { return w.world.cfg.Prefix + w.world.DataKey }

// locker returns the worker's Locker, once it has one. Any goroutine may ask.
func (w *worker) locker() Locker {
	if lock := w.lock.Load(); lock != nil {
		return *lock
	}
	return nil
}

func (w *worker) fencer() (Fencer, bool) {
	if process, ok := w.locker().(Process); ok && !process.HasFence() {
		return nil, false
	}
	fencer, ok := w.locker().(Fencer)
	return fencer, ok
}

// invoke calls into the lock, and remembers where in case it never comes back.
func (w *worker) invoke(ctx context.Context, name string, call func(context.Context) error) error {
	outer := w.calling.Swap(&name)
	err := call(ctx)
	w.calling.Store(outer)
	return err
}

func (w *worker) isIn(call string) bool {
	name := w.calling.Load()
	return name != nil && *name == call
}

// call names the call that the worker is in, if any.
func (w *worker) call() string {
	if name := w.calling.Load(); name != nil {
		return fmt.Sprintf("%s's %s", w.id, *name)
	}
	return ""
}

func (w *worker) sleep(d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-w.ctx.Done():
		}
	}
}

func (w *worker) report(kind history.Kind, err error) {
	w.world.inbox.add(input{from: w, event: kind, err: err})
}

func (w *worker) fail(err error) { w.world.inbox.add(input{from: w, err: err}) }
