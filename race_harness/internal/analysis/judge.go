package analysis

import (
	"cmp"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Of judges a whole history.
func Of(h history.History) Verdict {
	var j Judge
	for _, e := range h.Events {
		j.Observe(h.Setup, e)
	}
	return j.Verdict()
}

// A Judge follows a history event by event, and keeps none of them. The zero
// value is ready.
type Judge struct {
	setup   history.Setup
	verdict Verdict
	events  int
	owners  owners

	waiting, inside []history.Worker // in order of arrival
	counter         int64
	lastWriter      history.Worker
	issued          map[string][]history.Worker
}

// Observe takes the next event, and returns the failure that it is, if any.
func (j *Judge) Observe(setup history.Setup, e history.Event) (f Failure, failed bool) {
	j.setup = setup
	j.owners.observe(setup, e)
	for _, p := range properties {
		if by, victim, broken := p.brokenBy(j, e); broken {
			f, failed = Failure{p.kind, j.events, e.At, by, victim}, true
			p.count(&j.verdict)
		}
	}
	if _, seen := j.verdict.First(f.Kind); failed && !seen {
		j.verdict.Firsts = append(j.verdict.Firsts, f)
	}
	j.follow(e)
	return f, failed
}

// follow keeps track of who waits and who is inside, and of the counter.
func (j *Judge) follow(e history.Event) {
	v := &j.verdict
	j.events++
	v.Elapsed = e.At
	switch {
	case e.Kind == history.LockCalled:
		j.waiting = append(without(j.waiting, e.Worker), e.Worker)
	case e.Kind == history.Locked:
		j.waiting, j.inside = without(j.waiting, e.Worker), append(j.inside, e.Worker)
	case e.Kind == history.UnlockCalled, e.Kind == history.Crashed:
		j.waiting, j.inside = without(j.waiting, e.Worker), without(j.inside, e.Worker)
	case e.Kind == history.UnlockFailed:
		v.FailedUnlocks++
	case e.Refused:
		v.Refusals++
	case e.Wrote():
		v.Writes++
		j.counter, j.lastWriter = e.Number, e.Worker
	case e.Kind.IsLast():
		v.Counter, v.LostUpdates, v.Livelocked = int(e.Number), v.Writes-int(e.Number), e.Kind == history.Livelocked
	}
	if e.Kind.IsFault() {
		v.Faults++
	}
	if e.Issued != "" {
		if j.issued == nil {
			j.issued = map[string][]history.Worker{}
		}
		j.issued[e.Issued] = append(j.issued[e.Issued], e.Worker)
	}
}

// Inside returns the workers that believe they hold the lock.
func (j *Judge) Inside() []history.Worker { return j.owners.states.In(history.Holding) }

// Verdict returns the verdict on the events so far. Its Counter and
// LostUpdates are known only after the last.
func (j *Judge) Verdict() Verdict {
	v := j.verdict
	for number, workers := range j.issued {
		if len(workers) > 1 {
			v.Duplicates = append(v.Duplicates, Duplicate{number, workers})
		}
	}
	slices.SortFunc(v.Duplicates, func(a, b Duplicate) int { return cmp.Compare(a.Number, b.Number) })
	return v
}

func without(workers []history.Worker, w history.Worker) []history.Worker {
	return slices.DeleteFunc(workers, func(other history.Worker) bool { return other == w })
}
