package analysis

import (
	"math/bits"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A hold is one worker's dealings with the lock, from one call of Lock to the
// next.
type hold struct {
	worker  history.Worker
	entries []*entry // once Lock has succeeded, only those in the lock itself

	called, entered, unlocked *moment // Lock was called; it succeeded; Unlock returned
	left                      bool    // Unlock was called

	// What Lock did.
	sent, changed bool
	stamped       bool     // it sent a time
	sentTime      bool     // it sent a time from a clock that is wrong
	asked         moment   // its latest command about the lock
	contended     int      // the index of its latest that went for the lock, or read whose it is
	unfounded     []Reason // why it succeeded without having the lock, if it did

	check    check
	release  *moment // Unlock's latest command, or its latest about the lock
	released bool    // Unlock changed its own lock
}

func (h *hold) add(e *entry) *entry {
	e.hold, e.key.entries = h, append(e.key.entries, e)
	h.entries = append(latest(slices.DeleteFunc(h.entries, func(old *entry) bool { return !h.lost(old) && old.isAt(e.key) })), e)
	return e
}

// lost reports whether an entry ended while its worker was inside.
func (h *hold) lost(e *entry) bool { return h.entered != nil && len(e.why) > 0 }

func (e *entry) isAt(k *key) bool { return e.key.server == k.server && e.key.Name == k.Name }

// entryIn returns the hold's latest entry in a key, ended or not, or nil.
func (h *hold) entryIn(k *key) *entry {
	for _, e := range slices.Backward(h.entries) {
		if e.isAt(k) {
			return e
		}
	}
	return nil
}

func (h *hold) hasToken(token string) bool {
	return token != "" && slices.ContainsFunc(h.entries, func(e *entry) bool { return e.token == token })
}

func (h *hold) isNamedBy(command history.Command) bool {
	return slices.ContainsFunc(h.entries, func(e *entry) bool { return e.token != "" && command.Has(e.token) })
}

func (h *hold) alive() []*entry {
	return slices.DeleteFunc(slices.Clone(h.entries), func(e *entry) bool { return e.ended })
}

// hasLock reports whether the hold's entries are on most of the servers in use.
func (a *Analysis) hasLock(h *hold) bool {
	var servers uint
	for _, e := range h.entries {
		if !e.ended {
			servers |= 1 << e.key.server
		}
	}
	return 2*bits.OnesCount(servers) > bits.OnesCount(a.keys.servers)
}

// noteRequest remembers the little that is needed of what a Lock or an Unlock
// sends, whether or not it arrives.
func (a *Analysis) noteRequest(h *hold) {
	s := &a.step
	if s.Phase == history.Unlocking && s.Kind == history.Lost && h.left {
		h.noteRelease(a.now(), Other)
	}
	if s.Phase != history.Locking {
		return
	}
	h.sent, a.keys.servers = true, a.keys.servers|1<<s.Server
	if !h.stamped && slices.ContainsFunc(s.Command, func(arg string) bool { return history.Stamps(arg, a.Start) != nil }) {
		h.stamped, h.sentTime = true, a.workers[h.worker].skew != 0
	}
	// A write that is over at once leaves no key to know the lock by.
	if slices.ContainsFunc(s.Command, a.keys.isLock) || !a.keys.known() && h.sentTime && s.Writes != nil {
		h.asked = moment{s.Event, s.Index}
	}
}

// enter takes in that h's Lock has succeeded.
func (a *Analysis) enter(h *hold) {
	h.entries = a.lockAmong(h)
	if len(h.alive()) == 0 {
		a.adopt(h)
	}
	h.entered = a.now()
	a.step.Unasked = !h.sent && len(h.entries) == 0
	if a.hasLock(h) {
		h.entries = h.alive() // the rest are left over from attempts that failed
	} else {
		h.unfounded = a.whyUnfounded(h)
	}
	for _, ours := range h.alive() {
		ours.granted, a.keys.names[history.DropTokens(ours.key.Name)] = a.step.Index+1, true
		a.keys.update(ours.key)
		for _, theirs := range slices.Clone(ours.key.entries) { // see displace
			if theirs != ours && theirs.token == "" && theirs.granted != 0 && !theirs.hold.left && ours.made.index > theirs.made.index {
				theirs.end(a.whyTaken(theirs, ours.made))
			}
		}
	}
}

// lockAmong picks the lock from what a Lock wrote. If it did not go for a key
// that is known to be the lock, its token and its TTL give that away.
func (a *Analysis) lockAmong(h *hold) (lock []*entry) {
	best := 0
	if h.asked.Command != nil && a.keys.known() {
		best = 3
	}
	for _, e := range h.entries {
		rank := 0
		if e.token != "" {
			rank++
		}
		if e.key.Expires != 0 || e.ended {
			rank++
		}
		if a.keys.isLock(e.key.Name) {
			rank = 3
		}
		if rank > best {
			best, lock = rank, nil
		}
		if rank == best {
			lock = append(lock, e)
		}
	}
	return lock
}

// adopt finds the entries of a Lock that succeeded by finding its own from before.
func (a *Analysis) adopt(h *hold) {
	for server := range a.Servers {
		if e := a.keys.lock(server).owner(); e != nil && e.hold.worker == h.worker && e.isNamedBy(h.asked.Command) {
			e.end()
			h.add(&entry{key: e.key, items: e.items, token: e.token, made: h.called, renewed: e.renewed})
		}
	}
}

// leave takes in that h's Unlock has returned.
func (a *Analysis) leave(h *hold) {
	h.unlocked = a.now()
	if h.entered != nil && a.hasLock(h) {
		a.unreleased = h
	}
}

// checkReleased looks for a lock that outlasts its Unlock. A release may be sent
// in the background, so it is given a quarter of a lease to arrive.
func (a *Analysis) checkReleased() {
	h, s := a.unreleased, &a.step
	switch {
	case h == nil:
	case !a.missedRelease(h):
		a.unreleased = nil
	case s.At < h.unlocked.At+a.Lease/4 || len(a.waiting) == 0 || s.Before.Owner != h.worker:
	case s.Kind == history.Expired, s.Kind == history.Served && s.Phase == history.Locking:
		a.unreleased = nil
		a.fail(NotReleased, h.worker, a.firstWaiter(), h.whyNotReleased())
	}
}

// missedRelease reports whether h's Unlock has left the lock as it was, with no
// fault to blame.
func (a *Analysis) missedRelease(h *hold) bool {
	return h.unlocked != nil && h.entered != nil && !h.released && a.workers[h.worker].disturbed < h.called.index && a.hasLock(h) &&
		!slices.ContainsFunc(h.entries, func(e *entry) bool { return e.explicit && e.deadline <= h.unlocked.At })
}

// sender returns the hold that the step's command belongs to. A renewal may
// arrive after its worker has unlocked, and called Lock again.
func (a *Analysis) sender() *hold {
	s, w := &a.step, &a.workers[a.step.Worker]
	if s.Phase == history.Holding && (w.hold.entered == nil || w.previous.isNamedBy(s.Command) && !w.hold.isNamedBy(s.Command)) {
		return w.previous
	}
	return w.hold
}

// releaser returns the hold that the step's command is to release, if it is. An
// Unlock that has sent nothing may have left that to a goroutine.
func (a *Analysis) releaser() *hold {
	s, w := &a.step, &a.workers[a.step.Worker]
	for _, h := range [...]*hold{w.hold, w.previous} {
		inBackground := h.entered != nil && h.release == nil && s.Role != Grant && s.Role != Refusal && s.Role != Renewal &&
			(s.Role != Check || !a.keys.granting[s.Command.Name()]) // which its own last lock has refused
		if h.left && (s.Phase == history.Unlocking || inBackground) {
			return h
		}
	}
	return nil
}

func (h *hold) noteRelease(now *moment, role Role) {
	h.released = h.released || role == Release || role == HandOver || role == Update
	if role != Other || h.release == nil && now.Phase == history.Unlocking {
		h.release = now
	}
}

// A pause is the latest time that a fault kept a worker from going on.
type pause struct {
	from, to *moment
	hung     bool
}

func (p pause) covers(t time.Duration) bool {
	return p.from != nil && p.from.At < t && (p.to == nil || t <= p.to.At)
}
