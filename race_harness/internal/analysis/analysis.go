// Package analysis works out, in one pass over a history, all that is said of a
// race: whose the lock is, what each step does to it, which properties break,
// and why. It knows no lock and no Redis command, only what each command read
// and changed, and in which call its worker sent it.
//
// It follows each worker's hold, from one call of Lock to the next, and what
// that hold wrote to Redis: its entries. The lock belongs to the hold whose entry
// is in it. When an entry ends before its worker lets go, it remembers why, and
// a failure is explained by the entries of the holds that met in it.
package analysis

import (
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// An Analysis follows a history event by event, and keeps none but those that
// may have to explain a failure. The zero value is ready.
type Analysis struct {
	history.Setup
	States history.States

	step    Step
	kept    *moment // the step, once something refers to it
	verdict Verdict
	workers []worker
	keys    keys
	counter counter
	fault   fault

	waiting, inside []history.Worker // in order of arrival
	unreleased      *hold            // its Unlock has returned, but its lock is still there
	progress        int              // the index of the race's latest
}

// A worker is what is remembered of one.
type worker struct {
	hold, previous *hold // before the first Lock, empty ones
	pause          pause
	skew           time.Duration // how far its clock is ahead
	disturbed      int           // the index of the latest fault or delay that it met
	read           access        // its latest, of the counter
	// owed counts the times that it has got the lock, less the writes that it
	// has made or given up.
	owed int
}

// A moment is an event and its index in the history.
type moment struct {
	history.Event
	index int
}

// Of returns the verdict on a whole history.
func Of(h history.History) Verdict {
	var a Analysis
	for _, e := range h.Events {
		a.Observe(h.Setup, e)
	}
	return a.Verdict()
}

// Begin prepares for a race, which Observe otherwise does at its first event.
func (a *Analysis) Begin(setup history.Setup) {
	*a = Analysis{Setup: setup, States: make(history.States, setup.Workers), keys: newKeys(setup), step: Step{Index: -1}}
	a.counter.issued = map[string][]history.Worker{}
	for w := range history.Worker(setup.Workers) {
		a.workers = append(a.workers, worker{hold: &hold{worker: w}, previous: &hold{worker: w}})
	}
}

// Observe takes the next event. The Step is good until the next call.
func (a *Analysis) Observe(setup history.Setup, e history.Event) *Step {
	if a.States == nil {
		a.Begin(setup)
	}
	a.step, a.kept = Step{Event: e, Index: a.step.Index + 1}, nil
	s := &a.step
	a.States.Observe(e)
	if e.Progress() {
		a.progress = s.Index
	}

	lock := a.keys.lockIn(&e)
	s.Before = lock.holding()
	a.checkReleased()
	a.followCalls()
	for _, change := range e.Changes {
		a.apply(change)
	}
	if !s.Before.Exists() {
		lock = a.keys.lockIn(&e)
	}
	s.After = lock.holding()
	if e.Kind == history.Served {
		a.followCommand(lock)
	}
	a.followCounter()
	a.followFault()
	a.verdict.count(s)
	return s
}

// now returns the present step, to keep.
func (a *Analysis) now() *moment {
	if a.kept == nil {
		a.kept = &moment{a.step.Event, a.step.Index}
	}
	return a.kept
}

// followCalls keeps track of the holds, and of who waits and who is inside.
func (a *Analysis) followCalls() {
	switch id := a.step.Worker; a.step.Kind {
	case history.LockCalled:
		w := &a.workers[id]
		w.previous, w.hold = w.hold, &hold{worker: id, called: a.now()}
		a.waiting = append(without(a.waiting, id), id)
	case history.Locked:
		h := a.workers[id].hold
		a.enter(h)
		if len(a.inside) > 0 {
			other := a.inside[len(a.inside)-1]
			a.fail(Overlap, id, other, a.whyTogether(h, a.workers[other].hold)...)
		}
		a.waiting, a.inside = without(a.waiting, id), append(a.inside, id)
	case history.UnlockCalled:
		a.workers[id].hold.left = true
		fallthrough
	case history.Crashed:
		a.waiting, a.inside = without(a.waiting, id), without(a.inside, id)
	case history.Unlocked, history.UnlockFailed:
		a.leave(a.workers[id].hold)
	case history.Lost, history.Dropped:
		a.noteRequest(a.workers[id].hold)
	case history.Stuck:
		a.fail(Deadlock, a.keys.owner(), a.firstWaiter(), a.whyStuck()...)
	}
}

// Inside returns the workers that believe they hold the lock.
func (a *Analysis) Inside() []history.Worker { return a.States.In(history.Holding) }

func (a *Analysis) firstWaiter() history.Worker {
	if len(a.waiting) == 0 {
		return history.Nobody
	}
	return a.waiting[0]
}

func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(list, func(element T) bool { return element == unwanted })
}
