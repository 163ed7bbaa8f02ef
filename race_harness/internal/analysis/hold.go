package analysis

import (
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A hold is one worker's dealings with the lock, from one call of Lock to the
// next.
type hold struct {
	worker history.Worker
	claims []*claim // what Lock wrote; once it has returned, only the lock itself

	called, entered, left bool // Lock was called; it succeeded; Unlock was called
	entry                 moment
	changed               bool // Lock changed something in Redis

	first, last history.Command // of Lock's
	lastTested  bool            // last was a script that looked at a key
	check       check           // the latest look that Unlock took
	unfounded   []Reason        // why Lock succeeded with no claim, if it did
}

// enter takes in that h's Lock has succeeded.
func (o *Observer) enter(h *hold) {
	h.entered, h.entry = true, o.now
	h.claims = o.lockAmong(h.claims)
	if alive := h.alive(); 2*len(alive) > o.setup.Servers {
		h.claims = alive // the rest are left over from attempts that failed
	}
	for _, c := range h.claims {
		o.keys.markLock(c.place)
	}
	if len(h.claims) == 0 {
		if owner, theirs := o.latestClaim(); theirs != nil {
			h.unfounded = []Reason{o.whyTaken(owner, theirs, h, o.now)}
		}
	}
	for _, w := range o.workers {
		if w.hold != h {
			o.passOver(w.hold, h)
		}
	}
}

// latestClaim returns the newest lock that is in Redis, if any, and its hold.
func (o *Observer) latestClaim() (owner *hold, latest *claim) {
	for _, w := range o.workers {
		for _, c := range o.lockAmong(w.hold.alive()) {
			isLock := c.name == o.setup.LockKey || w.hold.entered
			if isLock && (latest == nil || c.made.event > latest.made.event) {
				owner, latest = w.hold, c
			}
		}
	}
	return owner, latest
}

// passOver ends the claims of an earlier hold that h has taken over. A claim
// with no token can be overwritten by a contender that then gives up, as in v1,
// so it ends only here, when the contender gets in.
func (o *Observer) passOver(earlier, h *hold) {
	if earlier.left || len(earlier.claims) == 0 || earlier.entered && len(earlier.losses(o.now)) > 0 {
		return
	}
	for _, theirs := range earlier.claims {
		i := slices.IndexFunc(h.claims, func(ours *claim) bool { return ours.place == theirs.place })
		if i >= 0 && !theirs.ended && theirs.token == "" && theirs.made.event < h.claims[i].made.event {
			theirs.end(o.whyTaken(earlier, theirs, h, h.claims[i].made))
		}
	}
}

// noteCommand remembers the little that is needed of a lock's commands.
func (o *Observer) noteCommand(e history.Event) {
	switch h := o.workers[e.Worker].hold; o.states[e.Worker].Phase {
	case history.Locking:
		if h.first == nil {
			h.first = e.Command
		}
		h.last, h.lastTested = e.Command, e.Inspects && isScript(e.Command)
		h.changed = h.changed || len(e.Changes) > 0
	case history.Unlocking:
		if e.Inspects {
			o.noteCheck(h, e)
		}
	}
}

func (h *hold) alive() []*claim {
	return slices.DeleteFunc(slices.Clone(h.claims), func(c *claim) bool { return c.ended })
}

// losses returns why h was without its lock, as far as was known at a moment.
func (h *hold) losses(until moment) []Reason {
	reasons := slices.Clone(h.unfounded)
	for _, c := range h.claims {
		if len(c.why) > 0 && c.why[len(c.why)-1].Event <= until.event {
			reasons = append(reasons, c.why...)
		}
	}
	return tidy(reasons)
}

// whyTogether explains how two holds came to be inside at once.
func (o *Observer) whyTogether(a, b *hold) []Reason {
	if a.entry.event > b.entry.event {
		a, b = b, a
	}
	if reasons := tidy(append(a.losses(b.entry), b.losses(b.entry)...)); len(reasons) > 0 {
		return reasons
	}
	switch {
	case !a.changed && len(a.claims) == 0:
		return []Reason{a.entry.reason(NoLock, a.worker, b.worker, "{holder}'s Lock wrote nothing that could keep {by} out")}
	case len(a.claims) == 0:
		return nil // it locks by taking something away, or in some other way
	case len(b.claims) > 0 && !b.asked(a) && !a.asked(b):
		return []Reason{b.entry.reason(DifferentKeys, a.worker, b.worker, "{holder} and {by} locked different keys for the same data")}
	}
	return []Reason{o.whyTaken(a, a.claims[0], b, b.entry)}
}

// asked reports whether h's Lock had anything to do with the other's key.
func (h *hold) asked(other *hold) bool {
	return slices.ContainsFunc(other.claims, func(theirs *claim) bool {
		return slices.Contains(h.first, theirs.name) || slices.Contains(h.last, theirs.name) ||
			slices.ContainsFunc(h.claims, func(ours *claim) bool { return ours.name == theirs.name })
	})
}

// whyTaken explains how the taker got past a claim that was still in Redis.
func (o *Observer) whyTaken(h *hold, c *claim, taker *hold, when moment) Reason {
	deadline, timed := o.deadline(h, c)
	switch {
	case timed && deadline <= when.at:
		return o.whyLapsed(h, c, deadline, when)
	case timed && o.states[taker.worker].Skewed:
		return when.reason(ClientClock, h.worker, taker.worker, "{by}'s fast clock said that {holder}'s lease was over")
	case !timed && c.token == "" && taker.lastTested && c.isIn(taker.last):
		return when.reason(SharedToken, h.worker, taker.worker, "{by} has the same token as {holder}, and took {holder}'s lock for its own")
	}
	return when.reason(ForcedEntry, h.worker, taker.worker, "{by} took the lock while {holder}'s was there and alive")
}

// deadline returns when the lease ends by the time that is written in a claim.
// That is the end of the lease or, if it was already past, its start.
func (o *Observer) deadline(h *hold, c *claim) (time.Duration, bool) {
	written, timed := c.timestamp(o.setup.Start)
	heldBack := o.workers[h.worker].pause.covers(written) // it may have been ahead when it was sent
	if written <= c.renewed.at && !heldBack {
		written += o.setup.Lease
	}
	return written, timed
}

// whyLapsed explains a lease that ran out at end, under its holder.
func (o *Observer) whyLapsed(h *hold, c *claim, end time.Duration, when moment) Reason {
	switch p := o.workers[h.worker].pause; {
	case o.states[h.worker].Phase == history.Dead:
		return when.reason(Unknown, h.worker, history.Nobody, "")
	case p.covers(end) && p.hung:
		return when.reason(PausedHolder, h.worker, history.Nobody, "{holder}'s lease ran out while it hung")
	case p.covers(end), p.over && p.to.event > c.renewed.event && p.from.at < end: // or it woke too late to renew
		return when.reason(PausedHolder, h.worker, history.Nobody, "{holder}'s lease ran out while it was cut off")
	}
	return when.reason(LeaseTooShort, h.worker, history.Nobody, "{holder}'s lease ran out while it was still working")
}

// A pause is the latest time that a fault kept a worker from going on.
type pause struct {
	from, to          moment
	begun, over, hung bool
}

func (p *pause) begin(now moment, s history.State) {
	if (s.HeldUp() || s.Hung) && (!p.begun || p.over) {
		*p = pause{from: now, begun: true, hung: s.Hung}
	}
}

func (p *pause) end(now moment) {
	if p.begun && !p.over && !p.hung {
		p.to, p.over = now, true
	}
}

func (p pause) covers(t time.Duration) bool {
	return p.begun && p.from.at < t && (!p.over || t <= p.to.at)
}
