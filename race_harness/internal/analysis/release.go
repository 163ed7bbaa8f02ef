package analysis

import (
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A check is what an Unlock saw when it looked at the lock.
type check struct {
	when moment
	own  bool // its own claim was there
	twin bool // another's was, which looked the same
}

// noteCheck takes in a command of h's Unlock that looked at what a key holds.
func (o *Observer) noteCheck(h *hold, e history.Event) {
	for _, w := range o.workers {
		for _, c := range w.hold.claims {
			seen := !c.ended && c.server == e.Server && (isScript(e.Command) || slices.Contains(e.Command, c.name))
			if seen && (w.hold == h || h.isTwin(c)) {
				h.check = check{when: o.now, own: w.hold == h, twin: w.hold != h}
			}
		}
	}
}

// isTwin reports whether another's claim holds just what h's own would.
func (h *hold) isTwin(theirs *claim) bool {
	if ours := h.claimAt(theirs.place); ours != nil {
		return slices.EqualFunc(ours.items, theirs.items, alike)
	}
	return theirs.token == "" && !h.entered
}

// alike reports whether two items are the same, apart from a count of entries.
func alike(a, b history.Item) bool {
	isCount := func(value string) bool { return len(value) < 4 && strings.Trim(value, "0123456789") == "" }
	return a == b || a.Field != "" && a.Field == b.Field && isCount(a.Value) && isCount(b.Value)
}

// isIn reports whether a key has the token that h locked with.
func (h *hold) isIn(key history.Key) bool {
	return slices.ContainsFunc(h.claims, func(c *claim) bool { return c.token != "" && hasToken(key.Items, c.token) })
}

// whyDeleted explains a foreign delete.
func (o *Observer) whyDeleted(e history.Event, victim history.Worker) []Reason {
	for _, change := range e.Changes {
		h, at := o.workers[victim].hold, place{e.Server, change.After.Name}
		c := h.claimAt(at)
		if c != nil && len(c.why) > 0 && c.why[len(c.why)-1].Event == o.now.event {
			return c.why
		}
		// The victim may have no claim to show: writing the value that was
		// already there is no change.
		if at.name == o.setup.LockKey && change.Before.Exists() {
			token, _ := firstToken(change.Before.Items)
			c = &claim{place: at, items: change.Before.Items, token: token, made: h.entry, renewed: h.entry}
			return tidy(o.whyRemoved(e, h, c, change.After))
		}
	}
	return nil
}

// whyRemoved explains a command that took another worker's claim out of Redis.
// The reasons begin with those for which its sender had lost its own lock.
func (o *Observer) whyRemoved(e history.Event, victim *hold, c *claim, after history.Key) []Reason {
	h := o.workers[e.Worker].hold
	switch phase := o.states[e.Worker].Phase; {
	case phase == history.Locking:
		return []Reason{o.whyTaken(victim, c, h, o.now)}
	case after.Exists() && (phase != history.Unlocking || h.isIn(after)): // a renewal can arrive late
		overwrote := o.now.reason(ForcedEntry, victim.worker, h.worker, "{by}'s renewal overwrote {holder}'s lock")
		overwrote.InRenewal = true
		return append(h.losses(o.now), overwrote)
	case phase == history.Unlocking && !h.entered:
		return []Reason{
			o.now.reason(UnlockWithoutLock, victim.worker, h.worker, "{by} called Unlock although it had not got the lock"),
			o.whyReleased(e, h, victim, c),
		}
	}
	return append(h.losses(o.now), o.whyReleased(e, h, victim, c))
}

// whyReleased says what was wrong with a release that removed the victim's lock.
func (o *Observer) whyReleased(e history.Event, h, victim *hold, c *claim) Reason {
	reason := func(cause Cause, words string) Reason { return o.now.reason(cause, victim.worker, h.worker, words) }
	ours := h.claimAt(c.place)
	sentOurs := ours != nil && ours.isIn(e.Command)
	// A command that only returns the value, as it deletes it, compares nothing.
	compares := e.Inspects && (isScript(e.Command) || sentOurs) || ours != nil && ours.isOwnerFieldIn(e.Command)
	shared := reason(SharedToken, "{by} has the same token as {holder}, so its check passed and it deleted {holder}'s lock")

	switch {
	case h.check.twin, compares && h.isTwin(c):
		return shared
	case h.check.own && h.check.when.event < c.made.event:
		return reason(SplitRelease, "the lock changed hands between {by}'s check and its delete, so {by} deleted {holder}'s")
	case compares && c.token != "" && c.isIn(e.Command): // it has lost its own token, as to a shared variable
		return shared
	case compares && sentOurs:
		return reason(Unknown, "") // it had all that it takes to tell the two apart
	}
	return reason(UncheckedRelease, "{by}'s Unlock removed {holder}'s lock without checking whose it was")
}
