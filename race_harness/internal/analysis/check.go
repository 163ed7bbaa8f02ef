package analysis

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// This file says what was wrong with a release or a renewal. Both must check
// whose lock it is, and act on that before it can change.

// A check is what a hold saw when it last read the lock.
type check struct {
	*moment
	own  bool // its own entry was there
	same bool // another's was, which looked the same
}

func (a *Analysis) noteCheck(h *hold, lock *key) {
	if owner := lock.owner(); slices.Contains(a.step.Reads, lock.Name) {
		h.check = check{a.now(), owner != nil && owner.hold == h, owner != nil && owner.hold != h && h.looksLike(owner)}
	}
}

// looksLike reports whether another's entry holds just what h's own would.
func (h *hold) looksLike(theirs *entry) bool {
	if ours := h.entryIn(theirs.key); ours != nil {
		return slices.EqualFunc(ours.items, theirs.items, alike)
	}
	return theirs.token == "" && h.entered == nil
}

// followRenewal takes in a step whose role is Renewal.
func (a *Analysis) followRenewal(h *hold, lock *key) {
	theirs, ours := lock.owner(), h.entryIn(lock)
	if theirs.hold.worker != h.worker && h.entered != nil && (ours == nil || ours.ended) {
		a.fail(ForeignRenewal, h.worker, theirs.hold.worker, append(h.losses(a.step.Index), a.whyRenewed(h, theirs))...)
	}
	h.check = check{}
	if a.step.Phase == history.Unlocking { // as GETEX does, it may check at the same time
		a.noteCheck(h, lock)
	}
}

func (a *Analysis) whyRenewed(h *hold, theirs *entry) Reason {
	r := a.whyChanged(h, theirs, UncheckedRenewal, SplitRenewal)
	if r.Cause == SharedToken {
		r.Form = InRenewal
	}
	return r
}

// whyChanged explains how the step, which is h's, came to change another hold's
// entry: with no check, with a check in an earlier command, with one that could
// not tell the two apart, or in spite of one that could.
func (a *Analysis) whyChanged(h *hold, theirs *entry, unchecked, split Cause) Reason {
	s, ours := &a.step, h.entryIn(theirs.key)
	sentOurs := ours != nil && ours.isNamedBy(s.Command)
	// A command that only returns the value, as it deletes it, compares nothing.
	compares := slices.Contains(s.Reads, theirs.key.Name) && (s.Calls != nil || sentOurs)
	checked := h.check.moment != nil && h.check.Phase == s.Phase

	r := a.now().reason(unchecked, theirs.hold.worker, h.worker)
	switch {
	case checked && h.check.same, compares && h.looksLike(theirs):
		r.Cause = SharedToken
	case checked && h.check.own && h.check.index < theirs.made.index:
		r.Cause = split
	case compares && theirs.token != "" && s.Command.Has(theirs.token): // it has lost its own token, as to a shared variable
		r.Cause = SharedToken
	case compares && sentOurs, checked && h.check.index > theirs.made.index: // it had all that it takes to tell the two apart
		r.Form = Ignored
	}
	return r
}

func (h *hold) whyNotReleased() Reason {
	if h.release == nil {
		return h.unlocked.reason(ReleaseMisses, h.worker, h.worker).as(NothingSent)
	}
	return h.release.reason(ReleaseMisses, h.worker, h.worker)
}
