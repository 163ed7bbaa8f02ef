package sim

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gomodule/redigo/redis"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
)

// A Job is one attempt at one increment. It is the workload's way to the
// counter, and puts the workload's calls to the lock into the history.
type Job struct {
	worker     *worker
	fence      *int64 // that the read was made with
	started    atomic.Bool
	lockFailed atomic.Bool
	written    atomic.Bool
	ended      chan struct{} // closed when no write is left to come
	end        func()
}

func newJob(w *worker) *Job {
	ended := make(chan struct{})
	return &Job{worker: w, ended: ended, end: sync.OnceFunc(func() { close(ended) })}
}

// Lock calls lock, and records that the worker then believes it has the lock,
// unless there is an error.
func (j *Job) Lock(ctx context.Context, lock func(context.Context) error) error {
	j.worker.report(history.LockCalled, nil)
	err := j.worker.invoke(ctx, "Lock", lock)
	if err != nil {
		j.lockFailed.Store(true)
		j.worker.report(history.LockFailed, err)
		return err
	}
	j.worker.report(history.Locked, nil)
	return nil
}

// Unlock calls unlock, and records that the worker has left.
func (j *Job) Unlock(ctx context.Context, unlock func(context.Context) error) error {
	j.worker.report(history.UnlockCalled, nil)
	err := j.worker.invoke(ctx, "Unlock", unlock)
	if err != nil {
		j.worker.report(history.UnlockFailed, err)
		return err
	}
	j.worker.report(history.Unlocked, nil)
	return nil
}

// recorded is a Locker whose calls go through a Job.
type recorded struct {
	job  *Job
	lock Locker
}

func (r recorded) Lock(ctx context.Context) error   { return r.job.Lock(ctx, r.lock.Lock) }
func (r recorded) Unlock(ctx context.Context) error { return r.job.Unlock(ctx, r.lock.Unlock) }

// Read returns the counter's value.
func (j *Job) Read(context.Context) (int64, error) {
	w := j.worker
	command := w.workload().Read(w.dataKey())
	if fencer, ok := w.fencer(); ok {
		fence := fencer.Fence()
		j.fence, command = &fence, w.workload().FencedRead(w.dataKey(), fence)
	}
	value, err := redis.Int64(j.send(history.Read, command))
	if err != nil {
		j.end()
	}
	return value, err
}

// Work takes as long as the race says that work takes.
func (j *Job) Work(context.Context) {
	w := j.worker
	if w.world.Work >= w.world.Lease {
		w.world.inbox.add(input{from: w, event: history.Working, source: callerSource(w.world.cfg.Lock.Focus)})
	}
	w.sleep(w.world.Work)
}

// Write sets the counter, unless the worker's Checker says no.
func (j *Job) Write(ctx context.Context, value int64) error {
	defer j.end()
	w := j.worker
	if err := j.check(ctx); err != nil {
		return err
	}
	command := w.workload().Write(w.dataKey(), value)
	if j.fence != nil {
		command = w.workload().FencedWrite(w.dataKey(), *j.fence, value)
	}
	_, err := j.send(history.Write, command)
	// A write whose reply is lost may have landed, so only a refusal is retried.
	j.written.Store(err == nil || !workload.IsRefusal(err.Error()))
	return err
}

// Incr raises the counter with one command, which is never sent again.
func (j *Job) Incr(context.Context) error {
	defer j.end()
	j.written.Store(true)
	_, err := j.send(history.Write, j.worker.workload().Incr(j.worker.dataKey()))
	return err
}

func (j *Job) check(ctx context.Context) error {
	checker, ok := j.worker.locker().(Checker)
	if !ok {
		return nil
	}
	var held bool
	err := j.worker.invoke(ctx, "StillHeld", func(ctx context.Context) (err error) {
		held, err = checker.StillHeld(ctx)
		return err
	})
	if err == nil && held {
		return nil
	}
	j.worker.report(history.GaveUp, err)
	return errors.New("the lock is no longer held")
}

// send runs one of the workload's commands, labelled so that the gate knows it.
func (j *Job) send(kind history.Kind, command []string) (any, error) {
	j.started.Store(true)
	client, err := j.worker.counters[kind].GetContext(context.Background())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Do(command[0], redis.Args{}.AddFlat(command[1:])...)
}
