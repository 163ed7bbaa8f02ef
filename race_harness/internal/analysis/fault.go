package analysis

import (
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A fault is the latest that struck. It tests nothing unless another worker
// comes to the lock while it lasts.
type fault struct {
	*moment
	from time.Duration // holding a worker up tests nothing until its lock has run out
}

func (a *Analysis) followFault() {
	s := &a.step
	switch {
	case s.Worker == history.Nobody:
	case s.Kind.IsFault():
		a.strike(&a.workers[s.Worker])
	case s.Kind == history.Slowed:
		a.workers[s.Worker].disturbed = s.Index
	case s.Kind == history.Resumed:
		if p := &a.workers[s.Worker].pause; p.from != nil && p.to == nil && !p.hung {
			p.to = a.now()
		}
	case a.fault.moment != nil && !a.verdict.Contended:
		a.verdict.Contended = (s.Kind == history.Locked || s.Kind == history.Served && s.Phase == history.Locking) && a.testsFault()
	}
}

func (a *Analysis) strike(w *worker) {
	s, state := &a.step, a.States[a.step.Worker]
	a.fault = fault{a.now(), s.At}
	a.verdict.StruckOwner = a.verdict.StruckOwner || s.Before.Owner == s.Worker
	if s.Span != 0 {
		w.skew = s.Span
		return
	}
	w.disturbed = s.Index
	if (state.HeldUp() || state.Hung) && (w.pause.from == nil || w.pause.to != nil) {
		w.pause = pause{from: a.now(), hung: state.Hung}
	}
	if state.HeldUp() && s.Before.Owner == s.Worker {
		a.verdict.HeldUpOwner = true
		if a.fault.from = s.Before.Expires; s.Before.Deadline != 0 {
			a.fault.from = s.Before.Deadline
		}
	}
}

// testsFault reports whether the step, by which a worker comes to the lock, does
// so while the fault lasts.
func (a *Analysis) testsFault() bool {
	s, struck := &a.step, a.fault.Worker
	switch a.fault.Kind {
	case history.Skewed, history.Lagged: // the wrong clock meets another worker's lock
		owner := s.Before.Owner
		return owner != history.Nobody && owner != s.Worker && (s.Worker == struck || owner == struck)
	case history.Stalled, history.Delayed:
		return s.Worker != struck && s.At >= a.fault.from && a.States[struck].HeldUp()
	case history.Forgot:
		return s.Worker != struck && a.workers[struck].hold.entered != nil && a.workers[struck].hold.entered.index < a.fault.index && !a.workers[struck].hold.left
	default:
		return s.Worker != struck
	}
}
