package view

import (
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A step is an event, with what stood before and after it. Steps share the
// slices that did not change between them.
type step struct {
	history.Event
	state
	index   int
	servers []int             // that were sent this command together
	before  lockState         // the lock
	failure analysis.Failure  // its Kind is empty if the event broke nothing
	reasons []analysis.Reason // for the failure

	aside    aside
	noLock   bool // a Lock that returned without having asked Redis
	heldBack bool // a command that its worker sent while it was cut off
	decisive bool // a command that looks like a poll, but led to the lock
}

// state is all that a Scene is made of.
type state struct {
	workers  history.States
	cursors  []*Source
	lock     lockState
	keys     []analysis.Holding
	moreKeys int
}

func (s *state) moveCursor(w history.Worker, to history.Source) {
	cursor := sourceOf(to)
	s.cursors = slices.Clone(s.cursors)
	s.cursors[w] = &cursor
}

// lockState is the lock's key on each server.
type lockState []analysis.Holding

// owner returns the worker that has the lock on most servers, or Nobody.
func (l lockState) owner() history.Worker {
	for _, key := range l {
		if 2*l.count(key.Owner) > len(l) {
			return key.Owner
		}
	}
	return history.Nobody
}

// count returns on how many servers w has the lock.
func (l lockState) count(w history.Worker) (servers int) {
	for _, key := range l {
		if key.Owner == w {
			servers++
		}
	}
	return servers
}

// A follower turns events into steps.
type follower struct {
	state
	setup  history.Setup
	judge  analysis.Judge
	causes analysis.Observer
	events int
	named  bool                                // the lock has been seen under the name that it was given
	asked  map[history.Worker]bool             // it has sent a command since it called Lock
	stalls map[history.Worker][2]time.Duration // the start and end of its latest stall
}

func (f *follower) start(setup history.Setup) {
	f.setup, f.asked, f.stalls = setup, map[history.Worker]bool{}, map[history.Worker][2]time.Duration{}
	f.workers, f.cursors = make(history.States, setup.Workers), make([]*Source, setup.Workers)
	f.readKeys()
}

func (f *follower) follow(setup history.Setup, e history.Event) *step {
	if f.workers == nil {
		f.start(setup)
	}
	s := &step{Event: e, index: f.events, servers: []int{e.Server}, before: f.lock}
	f.events++
	failure, failed := f.judge.Observe(setup, e)
	if failed {
		s.failure = failure
	}
	s.reasons = f.causes.Observe(setup, e, s.failure)
	if len(e.Changes) > 0 || e.Kind == history.Locked {
		f.readKeys()
	}
	if e.Worker != history.Nobody {
		f.followWorker(s)
	}
	s.state = f.state
	return s
}

func (f *follower) followWorker(s *step) {
	w, stall := s.Worker, f.stalls[s.Worker]
	switch s.Kind {
	case history.LockCalled:
		f.asked[w] = false
	case history.Locked:
		s.noLock = !f.asked[w] && f.lock.owner() != w
	case history.Stalled:
		f.stalls[w] = [2]time.Duration{s.At}
	case history.Resumed:
		if f.workers[w].Stalled {
			f.stalls[w] = [2]time.Duration{stall[0], s.At}
		}
	case history.Served:
		f.asked[w], s.heldBack = true, stall[0] < s.Sent && s.Sent < stall[1]
	}
	if !s.Kind.IsCommand() {
		f.workers = slices.Clone(f.workers)
		f.workers.Observe(s.Event)
	}
	if cursor := f.cursors[w]; s.Source.File != "" && (cursor == nil || s.Source.File != cursor.Path || s.Source.Line != cursor.Line) {
		f.moveCursor(w, s.Source)
	}
}

// shown reports whether the step gets a frame. The workers' states tell the rest.
func (s *step) shown() bool {
	return !slices.Contains([]history.Kind{history.LockCalled, history.UnlockCalled, history.Unlocked, history.Finished}, s.Kind)
}

// was and is return the lock on the step's server, before and after it.
func (s *step) was() analysis.Holding { return s.before[s.Server] }
func (s *step) is() analysis.Holding  { return s.lock[s.Server] }

func (s *step) in(phase history.Phase) bool {
	return s.Worker != history.Nobody && s.workers[s.Worker].Phase == phase
}

// changesHands reports whether the lock was taken, freed or passed on.
func (s *step) changesHands() bool {
	return s.was().Owner != s.is().Owner || s.was().Exists() != s.is().Exists()
}

func (s *step) writesLock() bool {
	return s.changesHands() || !slices.Equal(s.was().Items, s.is().Items)
}

// shutOut reports whether the worker wants a lock that is, and stays, another's.
func (s *step) shutOut() bool {
	owner := s.lock.owner()
	return s.in(history.Locking) && owner != history.Nobody && owner != s.Worker && owner == s.before.owner()
}

func (s *step) subscribes() bool {
	return strings.HasSuffix(s.Command[0], "SUBSCRIBE") && !strings.Contains(s.Command[0], "UNSUB")
}

func (s *step) role() Role {
	switch {
	case s.Kind.IsFault():
		return Fault
	case !s.Kind.IsCommand():
		return Note
	case s.Kind != history.Served || s.decisive || s.failure.Kind != "":
		return Command
	case s.in(history.Locking) && !s.writesLock() && s.is().Owner != s.Worker:
		return Poll
	case s.in(history.Holding) && !s.changesHands() && s.was().Expires != 0 && s.is().Expires > s.was().Expires:
		return Renewal
	default:
		return Command
	}
}

// waits reports whether the step is part of a worker's wait for the lock.
func (s *step) waits() bool {
	return s.Kind == history.LockFailed || s.in(history.Locking) && s.role() != Command
}

// routine reports whether the step may be folded into an earlier one like it.
func (s *step) routine() bool {
	switch s.Kind {
	case history.Served, history.Expired:
		return s.failure.Kind == "" && !s.decisive && (!s.changesHands() || s.shutOut())
	case history.Message, history.Blocked, history.LockFailed, history.UnlockFailed:
		return true
	default:
		return false
	}
}
