// Package analysis says why a race failed, from its history alone. It knows no
// lock and no Redis command: only what each command changed, and whether it
// looked at what a key holds.
//
// It follows each worker's hold, from the call to Lock on, and what that Lock
// wrote to Redis: its claims. When a claim ends before its worker lets go, the
// hold remembers why. A failure is then explained by the holds that met in it.
package analysis

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Diagnosis is what stands behind all the failures of a race.
type Diagnosis struct {
	Causes []Cause // in order of first appearance; none if nothing failed

	Fenced  bool // the store was given fences
	Renewed bool // a holder renewed its lease
}

// Names returns the causes as text. The result is never nil.
func (d Diagnosis) Names() []string {
	names := []string{}
	for _, cause := range d.Causes {
		names = append(names, string(cause))
	}
	return names
}

// Diagnose diagnoses a whole history.
func Diagnose(h history.History) Diagnosis {
	o, _ := observe(h.Setup, h.Events)
	return o.Diagnosis()
}

// Explain returns the reasons for the failure at an index of the history, as
// [Observer.Observe] does.
func Explain(h history.History, event int) []Reason {
	_, reasons := observe(h.Setup, h.Events[:event+1])
	return reasons
}

func observe(setup history.Setup, events []history.Event) (o *Observer, last []Reason) {
	var judge Judge
	o = new(Observer)
	for _, e := range events {
		failure, _ := judge.Observe(setup, e)
		last = o.Observe(setup, e, failure)
	}
	return o, last
}

// An Observer follows a history beside a [Judge], and keeps no events.
// The zero value is ready.
type Observer struct {
	diagnosis Diagnosis
	setup     history.Setup
	events    int
	now       moment

	states  history.States
	workers []worker
	keys    keys

	lastWrite access // of the counter
	writes    int64
}

// A worker is what is remembered of one.
type worker struct {
	hold  *hold // the latest; before the first Lock, an empty one
	pause pause
	read  access // its latest, of the counter
	// owed counts the times that it has got the lock, less the writes that it
	// has made or given up.
	owed int
}

// Observe takes the next event, with the judge's answer to it. If that is a
// failure, it returns one or more reasons, the earliest first: the last led
// straight to the failure.
func (o *Observer) Observe(setup history.Setup, e history.Event, f Failure) []Reason {
	if o.states == nil {
		o.start(setup)
	}
	o.now = moment{o.events, e.At}
	o.events++
	o.follow(e)

	var reasons []Reason
	switch f.Kind {
	case Overlap:
		reasons = o.whyTogether(o.workers[f.By].hold, o.workers[f.Victim].hold)
	case LostUpdate:
		reasons = o.whyStale(o.workers[f.By].read, o.access(f.By), o.lastWrite)
	case ForeignDelete:
		reasons = o.whyDeleted(e, f.Victim)
	case Deadlock:
		reasons = o.whyStuck()
	}
	if f.Kind != "" && len(reasons) == 0 {
		reasons = []Reason{o.now.reason(Unknown, f.Victim, f.By, "")}
	}
	for _, r := range reasons {
		o.add(r.Cause)
	}
	o.count(e)
	return reasons
}

// Diagnosis returns the diagnosis of the events so far.
func (o *Observer) Diagnosis() Diagnosis { return o.diagnosis }

func (o *Observer) start(setup history.Setup) {
	o.setup, o.states, o.keys = setup, make(history.States, setup.Workers), keys{byPlace: map[place]*key{}}
	for w := range history.Worker(setup.Workers) {
		o.workers = append(o.workers, worker{hold: &hold{worker: w}})
	}
}

func (o *Observer) add(cause Cause) {
	if !slices.Contains(o.diagnosis.Causes, cause) {
		o.diagnosis.Causes = append(o.diagnosis.Causes, cause)
	}
}

// follow brings the holds and the keys up to date with an event.
func (o *Observer) follow(e history.Event) {
	o.states.Observe(e)
	if e.Progress() {
		o.keys.progress = o.now
	}
	switch e.Kind {
	case history.LockCalled:
		o.workers[e.Worker].hold = &hold{worker: e.Worker, called: true}
	case history.Locked:
		o.enter(o.workers[e.Worker].hold)
	case history.UnlockCalled:
		o.workers[e.Worker].hold.left = true
	case history.Resumed:
		o.workers[e.Worker].pause.end(o.now)
	case history.Read:
		o.workers[e.Worker].read = o.access(e.Worker)
		o.diagnosis.Fenced = o.diagnosis.Fenced || len(e.Command) > 2 // it names more than the counter
	case history.Served, history.Expired, history.Forgot:
		for _, change := range e.Changes {
			o.apply(e, change)
		}
		if e.Kind == history.Served {
			o.noteCommand(e)
		}
	}
	if e.Kind.IsFault() {
		o.workers[e.Worker].pause.begin(o.now, o.states[e.Worker])
	}
}
