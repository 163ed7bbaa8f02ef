package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

// A World is a race in progress. Its driver alternates between [World.Settle],
// which lets the workers run until all of them wait, and one decision: serve a
// held command, inject a fault, or let time pass.
type World struct {
	history.Setup

	ctx     context.Context
	cfg     Config
	profile *profile
	quiesce func() // returns when no worker can go on by itself
	turns   atomic.Uint64
	timer   *time.Timer
	// interrupt is ctx.Done in real time. A bubble must not wait on the outside.
	interrupt <-chan struct{}
	realTime  bool

	workers    []*worker
	states     history.States
	servers    []*server
	inbox      inbox
	held       []*Request
	blocked    []blocked
	subscribed map[*conn][]history.Command // the commands that changed what each listens to
	outbox     []output
	names      names

	watchers  []func(history.Event)
	last      time.Duration // of the latest event
	progress  progress
	lockError error // the latest, while no Lock has succeeded
	err       error
}

func newWorld(ctx context.Context, cfg Config, start time.Time, servers []store.Server, quiesce func()) *World {
	w := &World{
		Setup: cfg.setup(start), ctx: ctx, cfg: cfg, profile: cmp.Or(cfg.Lock.profile, &profile{}), quiesce: quiesce,
		timer: time.NewTimer(Never), subscribed: map[*conn][]history.Command{}, states: make(history.States, cfg.Workers),
	}
	w.inbox.ready = make(chan struct{}, 1)
	w.names = newNames(cfg.Prefix, start, w.profile)
	w.progress = newProgress(w.Setup)
	for i, s := range servers {
		w.servers = append(w.servers, &server{Server: s, id: i, undo: map[lockWrite]history.Key{}})
	}
	for id := range history.Worker(cfg.Workers) {
		w.workers = append(w.workers, newWorker(w, id))
	}
	if cfg.Observe != nil {
		w.Watch(func(e history.Event) { cfg.Observe(w.Setup, e) })
	}
	return w
}

// ErrHangs is in the error of a race in which a call to the lock never returns.
var ErrHangs = errors.New("the lock hangs")

// run drives the race, then gives the workers grace to wind up.
func (w *World) run(drive func(*World), grace time.Duration) error {
	w.put(w.servers[0], history.Key{Name: w.cfg.Prefix + w.DataKey, Type: "string", Items: []history.Item{{Value: "0"}}})
	if w.err == nil {
		drive(w)
	}
	w.Fail(w.ctx.Err())
	if w.err == nil {
		w.end()
	}
	w.timer.Stop()
	for _, worker := range w.workers {
		w.cutOff(worker)
	}
	w.yield(func() {
		patience := time.NewTimer(grace)
		defer patience.Stop()
		for _, worker := range w.workers {
			if !worker.launched {
				continue
			}
			select {
			case <-worker.done:
			case <-patience.C:
				w.Fail(fmt.Errorf("%w: %s did not return, even after its context ended", ErrHangs, w.callsInProgress()))
				return
			}
		}
	})
	return w.err
}

// end records the last event, unless the race turns out to be broken.
func (w *World) end() {
	if !w.progress.everLocked && !w.progress.faulted && w.lockError != nil {
		w.Fail(w.lockError)
		return
	}
	final := history.Event{Kind: history.Ended, Worker: history.Nobody}
	for _, worker := range w.workers {
		switch {
		case !w.stuck() || !w.Active(worker.id):
		case w.states[worker.id].Phase != history.Locking && worker.call() != "" && !worker.isIn("call site"):
			w.Fail(fmt.Errorf("%w: %s has not returned for five leases", ErrHangs, worker.call()))
			return
		default:
			final.Kind = history.Stuck
		}
	}
	if w.livelocked() {
		final.Kind = history.Livelocked
	}
	w.expire(w.servers[0])
	if counter := w.servers[0].key(w.cfg.Prefix + w.DataKey); counter.Type == "string" {
		final.Number, _ = strconv.ParseInt(counter.Items[0].Value, 10, 64) // anything else has lost every update
	}
	w.record(final)
}

// Watch has f called with each event from now on.
func (w *World) Watch(f func(history.Event)) { w.watchers = append(w.watchers, f) }

// Fail ends the race with an error, unless it already has one.
func (w *World) Fail(err error) {
	if err != nil { // whatever goes wrong after a cancellation is its doing
		w.err = cmp.Or(w.err, w.ctx.Err(), err)
	}
}

// Err returns the error that has ended the race, if one has.
func (w *World) Err() error { return w.err }

// Now returns the age of the race.
func (w *World) Now() time.Duration { return time.Since(w.Start) }

// Launch starts a worker, unless it has started.
func (w *World) Launch(id history.Worker) {
	if worker := w.workers[id]; !worker.launched {
		worker.launched = true
		go worker.run()
	}
}

// State returns what the history so far says of a worker.
func (w *World) State(id history.Worker) history.State { return w.states[id] }

// Active reports whether a worker is at work: started, not done, dead or hung.
func (w *World) Active(id history.Worker) bool {
	return w.workers[id].launched && w.states[id].Active()
}

// Over reports whether there is nothing more to see: the workers are done or
// stuck, or the race is broken or cancelled.
func (w *World) Over() bool {
	return w.err != nil || w.ctx.Err() != nil || w.stuck() || w.livelocked() || !slices.ContainsFunc(w.states, history.State.Active)
}

// Never is a time that no race reaches.
const Never = time.Duration(1<<63 - 1)

// Sleep lets time pass until a worker does something, a blocked command times
// out, the race may be stuck, or it is until old.
func (w *World) Sleep(until time.Duration) {
	now := w.Now()
	if w.progress.stuckAt > now {
		until = min(until, w.progress.stuckAt)
	}
	for _, b := range w.blocked {
		until = min(until, b.until)
	}
	w.timer.Reset(until - now)
	w.yield(func() {
		select {
		case <-w.inbox.ready:
		case <-w.timer.C:
		case <-w.interrupt:
		}
	})
}

// yield gives lock code its turn. While it has it, turns is odd.
func (w *World) yield(wait func()) {
	w.turns.Add(1)
	wait()
	w.turns.Add(1)
}

// record adds an event, which happens now, to the history.
func (w *World) record(e history.Event) { w.recordAt(w.Now(), e) }

// recordAbout records something that happened to a request.
func (w *World) recordAbout(r *Request, kind history.Kind) {
	e := r.Event()
	e.Kind = kind
	w.record(e)
}

func (w *World) recordAt(at time.Duration, e history.Event) {
	w.last = max(w.last, at)
	e.At = w.last
	w.states.Observe(e)
	w.progress.observe(w.Setup, e)
	for _, watch := range w.watchers {
		watch(e)
	}
}

// callsInProgress lists the workers' unfinished calls. Any goroutine may ask.
func (w *World) callsInProgress() string {
	var calls []string
	for _, worker := range w.workers {
		if call := worker.call(); call != "" {
			calls = append(calls, call)
		}
	}
	if len(calls) > 3 {
		calls = append(calls[:3], fmt.Sprintf("%d more", len(calls)-3))
	}
	return cmp.Or(strings.Join(calls, ", "), "a goroutine of the lock's own")
}
