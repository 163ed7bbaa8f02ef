package analysis

import "github.com/lockrace/lockrace/race_harness/internal/history"

// An access is a read or a write of the counter, and where its worker stood.
type access struct {
	when   moment
	hold   *hold
	inside bool // between a Lock that succeeded and its Unlock
	failed bool // its latest Lock had failed
	unused bool // it had let go of the lock without writing
}

func (o *Observer) access(w history.Worker) access {
	h, phase := o.workers[w].hold, o.states[w].Phase
	inside, owed := phase == history.Holding, o.workers[w].owed
	return access{
		when: o.now, hold: h, inside: inside, unused: owed > 1 || owed == 1 && !inside,
		failed: h.called && !h.entered && phase != history.Locking,
	}
}

// whyStale explains a write that undid another, which had come after its read.
func (o *Observer) whyStale(read, write, undone access) []Reason {
	var reasons []Reason
	for _, a := range []access{undone, write} {
		if why := a.whyOutside(); !a.inside && (reasons == nil || reasons[0].Cause != why.Cause) {
			reasons = append(reasons, why)
		}
	}
	switch w := write.hold.worker; {
	case !write.inside || read.hold == nil || read.inside && read.hold == write.hold:
	case read.unused:
		reasons = append(reasons, read.whyOutside())
	default:
		reasons = append(reasons, read.when.reason(EarlyRead, w, w, "{by} read the counter before it had the lock"))
	}
	if len(reasons) > 0 {
		return tidy(reasons)
	}
	if write.hold.worker == undone.hold.worker {
		return nil
	}
	return o.whyTogether(write.hold, undone.hold)
}

// whyOutside explains work that was done without the lock.
func (a access) whyOutside() Reason {
	switch w := a.hold.worker; {
	case a.unused:
		return a.when.reason(EarlyUnlock, w, w, "{by} unlocked before its write had reached the store")
	case a.failed:
		return a.when.reason(LockBypassed, history.Nobody, w, "{by} went on although its Lock had failed")
	default:
		return a.when.reason(LockBypassed, history.Nobody, w, "{by} wrote without taking the lock")
	}
}

// count follows the counter. Harm that no one event is to blame for, such as a
// livelock, has no reasons, but it must not pass for a race without a cause.
func (o *Observer) count(e history.Event) {
	if e.Wrote() {
		o.writes++
		o.lastWrite = o.access(e.Worker)
	}
	switch {
	case e.Kind == history.Locked:
		o.workers[e.Worker].owed++
	case e.Kind == history.Write, e.Kind == history.GaveUp, e.Refused,
		e.Kind == history.Dropped && o.workers[e.Worker].read.when.event == o.now.event-1:
		o.workers[e.Worker].owed = max(o.workers[e.Worker].owed-1, 0)
	case e.Kind.IsLast() && len(o.diagnosis.Causes) == 0 && (e.Kind == history.Livelocked || e.Number != o.writes):
		o.add(Unknown)
	}
}
