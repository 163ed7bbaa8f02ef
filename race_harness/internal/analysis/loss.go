package analysis

import (
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// This file says how a hold loses its lock, and how two come to be inside at once.

// displace takes in that the step has taken an entry out of its key: by putting
// something else there, or not. The step may have ended its own worker's too.
func (a *Analysis) displace(e *entry, replaced, withOwn bool) {
	s, h := &a.step, e.hold
	contends := replaced && e.token == "" && s.Phase == history.Locking
	switch mine := s.Worker == h.worker; {
	case s.Kind == history.Forgot:
		e.end(a.now().reason(LockForgotten, h.worker, history.Nobody))
	case h.left && (mine || withOwn && !contends || s.Kind == history.Expired || e.lapsed(s)), mine && h != a.workers[h.worker].hold:
		e.end()
	case s.Kind == history.Expired:
		e.end(a.whyLapsed(e, s.At))
	case mine && replaced && a.sender() != h:
		e.end(a.whyChanged(a.sender(), e, UncheckedRenewal, SplitRenewal).as(NextHold))
	case mine && replaced: // it renews with a new value
	case mine && h.entered == nil: // it gives back what an attempt had won
		e.end()
		h.entries = without(h.entries, e)
	case mine && a.releaser() != nil:
		e.end(a.whyChanged(a.releaser(), e, UncheckedRelease, SplitRelease).as(NextHold))
	case mine:
		e.end(a.now().reason(RemovedByWaiter, h.worker, h.worker).as(OwnLock))
	case e.lapsed(s): // a lapsed lock is nobody's
		e.end(a.whyLapsed(e, e.deadline))
	case contends:
		// With no token to go by, the contender may yet find that it came second,
		// as in v1. The entry ends only if that worker gets in: see enter.
	default:
		e.end(a.whyRemoved(e, replaced)...)
		inside := h.entered != nil && h.unlocked == nil && !h.released && a.States[h.worker].Phase != history.Dead
		if e.granted != 0 && a.keys.isLock(e.key.Name) && (inside || !replaced) {
			a.fail(ForeignDelete, s.Worker, h.worker, e.why...)
		}
	}
}

// whyLapsed explains a lease that ran out at end, under its holder.
func (a *Analysis) whyLapsed(e *entry, end time.Duration) Reason {
	holder, p := e.hold.worker, a.workers[e.hold.worker].pause
	r := a.now().reason(LeaseTooShort, holder, history.Nobody)
	switch r.Span = end - e.made.Sent; {
	case a.States[holder].Phase == history.Dead:
		r.Cause = Unknown
	case r.Span < a.Lease*9/10 && e.hold.sentTime:
		r.Cause, r.Form, r.Event = ClientClock, SlowClock, e.made.Event
	case p.covers(end) && p.hung:
		r.Cause, r.Form = PausedHolder, Hung
	case p.covers(end), p.to != nil && p.to.index > e.renewed.index && p.from.At < end: // or it woke too late to renew
		r.Cause = PausedHolder
	case r.Span < a.Lease*9/10 && e.made.Worker == holder:
		r.Form, r.Event = Early, e.renewed.Event
	}
	return r
}

// whyRemoved explains a command that took another worker's live entry out of
// Redis. The reasons begin with those for which its sender had lost its own lock.
func (a *Analysis) whyRemoved(e *entry, replaced bool) []Reason {
	s, h, releaser := &a.step, a.sender(), a.releaser()
	token, _ := firstToken(e.key.Items)
	switch {
	case replaced && s.Phase == history.Locking:
		return []Reason{a.whyTaken(e, a.now())}
	case replaced && h.entered != nil && (s.Phase != history.Unlocking || h.hasToken(token)): // a renewal can arrive late
		return append(h.losses(s.Index), a.whyRenewed(h, e))
	case releaser != nil && releaser.entered == nil:
		return []Reason{a.now().reason(UnlockWithoutLock, e.hold.worker, s.Worker), a.whyChanged(releaser, e, UncheckedRelease, SplitRelease)}
	case releaser != nil:
		return append(releaser.losses(s.Index), a.whyChanged(releaser, e, UncheckedRelease, SplitRelease))
	}
	if r := a.whyTaken(e, a.now()); r.Cause == ClientClock {
		return []Reason{r}
	}
	return []Reason{a.now().reason(RemovedByWaiter, e.hold.worker, s.Worker)}
}

// whyTaken explains how a command got past an entry that was still in Redis.
func (a *Analysis) whyTaken(e *entry, by *moment) Reason {
	holder, timed := e.hold.worker, e.deadline != 0
	switch {
	case timed && e.deadline <= by.At:
		r := a.whyLapsed(e, e.deadline)
		r.index = by.index
		return r
	case timed && a.workers[by.Worker].skew > 0:
		return by.reason(ClientClock, holder, by.Worker)
	case timed && a.workers[holder].skew < 0:
		r := by.reason(ClientClock, holder, by.Worker).as(SlowClock)
		r.Event = e.made.Event
		return r
	case !timed && by.Calls != nil && slices.Contains(by.Reads, e.key.Name) && e.isNamedBy(by.Command):
		return by.reason(SharedToken, holder, by.Worker).as(InLock)
	}
	return by.reason(ForcedEntry, holder, by.Worker)
}

// whyUnfounded explains a Lock that has succeeded without having the lock.
func (a *Analysis) whyUnfounded(h *hold) []Reason {
	grant := a.now().reason(FalseGrant, history.Nobody, h.worker)
	if h.asked.Command != nil {
		grant.Event = h.asked.Event
	}
	losses := h.losses(a.step.Index)
	if len(losses) == 0 {
		switch owner := a.keys.lock(0).owner(); {
		case len(h.entries) > 0:
			grant.Form = Minority
		case owner != nil && (owner.token != "" && h.asked.Command.Has(owner.token) || h.asked.Calls != nil && owner.isNamedBy(h.asked.Command) && owner.token == ""):
			grant.Cause, grant.Form, grant.Holder = SharedToken, InLock, owner.hold.worker
		case h.sentTime && a.wroteLock(h):
			grant.Cause, grant.Form, grant.Holder = ClientClock, SlowClock, h.worker
		case owner == nil && a.wroteLock(h) && len(h.asked.Changes) == 0:
			grant.Cause, grant.Form, grant.Holder = LeaseTooShort, Early, h.worker
		}
		return []Reason{grant}
	}
	// It is told that it has the lock just before a pause, or just after: that
	// is all one, unless it went for the lock again in between and could have known.
	switch last := losses[len(losses)-1]; {
	case last.Cause == LeaseTooShort && !last.IsBug():
		for _, e := range h.entries {
			e.why = nil
		}
		return []Reason{grant.as(NoLonger)}
	case last.Cause == PausedHolder && h.contended > last.index:
		return []Reason{grant.as(NoLonger)}
	}
	return nil
}

// wroteLock reports whether Redis took a write to the lock from h's latest try. If
// that left no entry, the lock was over at once.
func (a *Analysis) wroteLock(h *hold) bool {
	return slices.ContainsFunc(h.asked.Writes, a.keys.isLock) || !a.keys.known() && h.asked.Writes != nil
}

// losses returns why h was without its lock, as far as was known at an index.
func (h *hold) losses(until int) []Reason {
	reasons := slices.Clone(h.unfounded)
	for _, e := range h.entries {
		if len(e.why) > 0 && e.why[len(e.why)-1].index <= until {
			reasons = append(reasons, e.why...)
		}
	}
	return tidy(reasons)
}

// whyTogether explains how two holds came to be inside at once.
func (a *Analysis) whyTogether(first, second *hold) []Reason {
	if first.entered.index > second.entered.index {
		first, second = second, first
	}
	if len(a.keys.names) == 0 && a.workers[first.worker].disturbed == 0 && !first.sentTime && !a.wroteLock(first) { // no Lock has ever left anything in Redis
		if first.changed {
			return nil // it locks by taking something away, or in some other way
		}
		if a.keys.owner() == history.Nobody { // or a Lock that never returned has
			return []Reason{first.entered.reason(NoLock, first.worker, second.worker)}
		}
	}
	if reasons := append(first.losses(second.entered.index), second.losses(second.entered.index)...); len(reasons) > 0 {
		return reasons
	}
	if len(first.entries) == 0 || len(second.entries) == 0 {
		return nil
	}
	theirs, ours := first.entries[0], second.entries[0]
	switch {
	case a.ranksFirst(ours, theirs):
		return []Reason{ours.made.reason(ClientClock, first.worker, second.worker).as(ByOrder)}
	case theirs.key.Name == ours.key.Name || slices.Contains(second.asked.Command, theirs.key.Name):
		return []Reason{a.whyTaken(theirs, ours.made)}
	case slices.Contains(first.asked.Command, ours.key.Name): // what it has is not the lock that it asked for
		return []Reason{first.entered.reason(FalseGrant, history.Nobody, first.worker)}
	}
	return []Reason{ours.made.reason(DifferentKeys, first.worker, second.worker)}
}

// ranksFirst reports whether ours joined theirs with a time that was no later, by
// the workers' own clocks, and its Lock then read how they stood.
func (a *Analysis) ranksFirst(ours, theirs *entry) bool {
	written := func(e *entry) time.Duration { return e.deadline + a.workers[e.hold.worker].skew }
	h := ours.hold
	return ours.key == theirs.key && ours.items[0].Field != "" && h.stamped && ours.deadline != 0 && written(ours) <= written(theirs) &&
		(slices.Contains(ours.made.Reads, ours.key.Name) || h.asked.index > ours.made.index && h.asked.Reads != nil)
}
