package judge

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// An experiment is a race in which the judge makes each call. A is the worker
// under test, and B is there to take the lock from it. Once an experiment has
// failed, its remaining steps do nothing.
type experiment struct {
	*sim.World
	note    *string // for a learner whose answer passes
	a, b, c *worker
	key     history.Key // the lock, as Redis has it
	counter string

	sent  int            // A's commands that have arrived, or been lost
	loses history.Kind   // A's commands of this kind never arrive
	kept  []*sim.Request // nor do these, while they are here
}

// tryOut makes a check of experiments, each with new workers and a new Redis.
func tryOut(name string, lease time.Duration, experiments ...func(*experiment)) check {
	return check{name, func(t *trial) (err error) {
		for i := 0; i < len(experiments) && err == nil; i++ {
			err = t.perform(lease, experiments[i])
		}
		return err
	}}
}

func (t *trial) perform(lease time.Duration, steps func(*experiment)) error {
	var h history.History
	e := &experiment{note: &t.story.Note, a: &worker{id: 0}, b: &worker{id: 1}, c: &worker{id: 2}, counter: "0"}
	cfg := sim.Config{Lock: t.answer, Workers: 3, Increments: 1, Lease: lease, Observe: func(setup history.Setup, event history.Event) {
		if e.Err() == nil {
			h.Setup, h.Events = setup, append(h.Events, event)
			e.observe(event)
		}
	}}
	cfg.Lock.New = func(env sim.Env) sim.Locker {
		w := map[string]*worker{"A": e.a, "B": e.b, "C": e.c}[env.Worker]
		if w.Locker, w.lease = t.answer.New(env), lease; cfg.Lock.Workload.ReadScript != "" {
			return fenced{w}
		}
		return w
	}
	err := t.run(t.ctx, cfg, func(w *sim.World) {
		e.World = w
		steps(e)
		e.wait(lease) // for a watchdog to show what it does next
	})
	if err != nil && h.Events != nil {
		t.story, _ = race.TellHistory(cfg.Lock.Name, h)
		t.story.Frames = t.story.Frames[max(len(t.story.Frames)-14, 0):]                      // a screenful
		if last := len(t.story.Frames) - 1; last >= 0 && t.story.Frames[last].Failure == "" { // its caption may take a wrong refusal for a right one
			t.story.Frames[last].Caption, t.story.Frames[last].Mark = err.Error(), ""
		}
		t.story.Lanes = slices.DeleteFunc(t.story.Lanes, func(lane int) bool { return lane == int(e.c.id) && e.c.calls == nil })
	}
	return err
}

func (e *experiment) failIf(wrong bool, format string, args ...any) {
	if wrong {
		e.Fail(fmt.Errorf(format, args...))
	}
}

// observe follows the keys, and sees to it that A leaves B's lock alone.
func (e *experiment) observe(event history.Event) {
	for _, c := range event.Changes {
		switch c.After.Name {
		case e.DataKey:
			e.counter = append(c.After.Items, history.Item{Value: "gone"})[0].Value
		case e.LockKey:
			e.key = c.After
			foreign := event.Worker == e.a.id && c.Before.Exists() && e.State(e.b.id).Phase == history.Holding
			e.failIf(foreign && !c.After.Exists(), "A's last command deleted B's lock.")
			e.failIf(foreign && !slices.Equal(c.Before.Items, c.After.Items), "A's last command overwrote B's lock.")
			e.failIf(foreign, "A's last command changed the TTL of B's lock.")
		}
	}
}

// until lets commands arrive, each a thousandth of a lease after it was sent,
// until done or for at most limit. It reports whether it was done.
func (e *experiment) until(limit time.Duration, done func() bool) bool {
	end := e.Now() + limit
	for e.Settle(); e.Err() == nil && !done() && e.Now() < end; e.Settle() {
		switch r := e.next(); {
		case r == nil:
			e.Sleep(end)
		case e.Now() < r.Sent+e.Lease/1000:
			e.Sleep(min(r.Sent+e.Lease/1000, end))
		case r.Worker != e.a.id:
			e.Serve(r)
		case r.Kind == e.loses:
			e.sent++
			e.Lose(r)
		default:
			e.sent++
			e.Serve(r)
		}
	}
	return e.Err() == nil && done()
}

// next returns the oldest command that is on its way, if any.
func (e *experiment) next() *sim.Request {
	if i := slices.IndexFunc(e.Held(), func(r *sim.Request) bool { return !slices.Contains(e.kept, r) }); i >= 0 {
		return e.Held()[i]
	}
	return nil
}

// wait lets time pass, and counts A's commands meanwhile.
func (e *experiment) wait(d time.Duration) (sent int) {
	before := e.sent
	e.until(d, func() bool { return false })
	return e.sent - before
}

// keep holds A's nth command from now back, and reports whether A sent that many
// within three leases.
func (e *experiment) keep(nth int) bool {
	last := e.sent + nth - 1
	found := e.until(3*e.Lease, func() bool { return e.sent == last && e.next() != nil })
	if found {
		e.kept = append(e.kept, e.next())
	}
	return found
}

// loseKept has the commands that were held back never arrive.
func (e *experiment) loseKept() {
	for ; len(e.kept) > 0; e.kept = e.kept[1:] {
		e.Lose(e.kept[0])
	}
}

// call has a worker make a call, does what is to happen meanwhile, and waits for
// the call's result.
func (e *experiment) call(w *worker, name string, call func() error, meanwhile ...func()) error {
	if w.calls == nil {
		w.calls, w.results = make(chan func() error, 1), make(chan error, 1)
		e.Launch(w.id)
	}
	if e.Err() == nil {
		w.calls <- call
	}
	for _, step := range meanwhile {
		step()
	}
	if e.failIf(!e.until(10*e.Lease, w.returned), "Then %s called %s, which has not returned after ten leases.", w.id, name); e.Err() != nil {
		return e.Err()
	}
	return <-w.results
}

// A worker is a [sim.CallSite] that makes the calls which an experiment hands it.
type worker struct {
	sim.Locker
	id      history.Worker
	calls   chan func() error
	results chan error

	// Only its own goroutine uses these.
	lease   time.Duration
	ctx     context.Context
	job     sim.CallSiteJob
	holding bool
	fence   int64
}

func (w *worker) returned() bool { return len(w.results) > 0 }

func (w *worker) Handle(ctx context.Context, job sim.CallSiteJob) error {
	for w.ctx, w.job = ctx, job; ctx.Err() == nil; {
		select {
		case call := <-w.calls:
			w.results <- call()
		case <-ctx.Done():
		}
	}
	if w.holding { // the race is over, and a watchdog must end with it
		_ = w.unlock()
	}
	if closer, ok := w.Locker.(io.Closer); ok {
		_ = closer.Close()
	}
	return ctx.Err()
}

// lock calls Lock, and takes the lock to be busy if that waits for half a lease.
func (w *worker) lock() error {
	ctx, cancel := context.WithTimeout(w.ctx, w.lease/2)
	defer cancel()
	err := w.job.Lock(ctx, w.Lock)
	if w.holding = err == nil; !w.holding && ctx.Err() != nil {
		return sim.ErrBusy
	}
	return err
}

func (w *worker) unlock() error {
	w.holding = false
	return w.job.Unlock(w.ctx, w.Unlock)
}

// fenced is a worker that shows the store a fence of the experiment's choosing.
type fenced struct{ *worker }

func (f fenced) Fence() int64 { return f.fence }
