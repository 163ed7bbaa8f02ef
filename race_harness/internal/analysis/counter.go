package analysis

import "github.com/lockrace/lockrace/race_harness/internal/history"

// counter is what is known of the key that the lock protects.
type counter struct {
	value     int64
	lastWrite access
	issued    map[string][]history.Worker // shipment numbers
}

// An access is a read or a write of the counter, and where its worker stood.
type access struct {
	*moment
	hold   *hold
	inside bool // between a Lock that succeeded and its Unlock
	failed bool // its latest Lock had failed
	unused bool // it had let go of the lock without writing
}

func (a *Analysis) access() access {
	w, phase := &a.workers[a.step.Worker], a.States[a.step.Worker].Phase
	inside := phase == history.Holding
	return access{
		moment: a.now(), hold: w.hold, inside: inside, unused: w.owed > 1 || w.owed == 1 && !inside,
		failed: w.hold.called != nil && w.hold.entered == nil && phase != history.Locking,
	}
}

func (a *Analysis) followCounter() {
	s, c := &a.step, &a.counter
	if s.Worker == history.Nobody {
		return
	}
	w := &a.workers[s.Worker]
	switch {
	case s.Kind == history.Read:
		w.read = a.access()
	case s.Wrote():
		write := a.access()
		if c.lastWrite.moment != nil && s.Number <= c.value {
			a.fail(LostUpdate, s.Worker, c.lastWrite.Worker, a.whyStale(w.read, write, c.lastWrite)...)
		}
		c.value, c.lastWrite = s.Number, write
		if s.Issued != "" {
			c.issued[s.Issued] = append(c.issued[s.Issued], s.Worker)
		}
	}
	// A write whose request or reply is lost is not sent again, nor one whose read was.
	abandoned := s.Kind == history.Lost && s.Use != history.Plain || s.Kind == history.Dropped && w.read.moment != nil && w.read.index == s.Index-1
	switch {
	case s.Kind == history.Locked:
		w.owed++
	case s.Kind == history.Write, s.Kind == history.GaveUp, s.Refused, abandoned:
		w.owed = max(w.owed-1, 0)
	}
}

// whyStale explains a write that undid another, which had come after its read.
func (a *Analysis) whyStale(read, write, undone access) (reasons []Reason) {
	for _, outside := range []access{undone, write} {
		if why := outside.whyOutside(); !outside.inside && (reasons == nil || reasons[0].Cause != why.Cause) {
			reasons = append(reasons, why)
		}
	}
	switch {
	case !write.inside || read.moment == nil || read.inside && read.hold == write.hold:
	case read.unused:
		reasons = append(reasons, read.whyOutside())
	default:
		reasons = append(reasons, read.reason(EarlyRead, write.Worker, write.Worker))
	}
	if len(reasons) > 0 || write.Worker == undone.Worker {
		return reasons
	}
	return a.whyTogether(write.hold, undone.hold)
}

// whyOutside explains work that was done without the lock.
func (a access) whyOutside() Reason {
	switch {
	case a.unused:
		return a.reason(EarlyUnlock, a.Worker, a.Worker)
	case a.failed:
		return a.reason(LockBypassed, history.Nobody, a.Worker).as(LockFailed)
	default:
		return a.reason(LockBypassed, history.Nobody, a.Worker)
	}
}
