package view

import (
	"slices"
	"strings"
	"unicode"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A step is one of the analysis, with how things stand after it. Steps share the
// slices that did not change between them.
type step struct {
	analysis.Step
	state
	servers  []int // that were sent this command together
	decisive bool  // it looks like a poll, but its order among others is the story
}

// state is all that a Scene is made of.
type state struct {
	workers  history.States
	cursors  []*Source
	lock     []analysis.Holding // on each server
	keys     []analysis.Holding
	moreKeys int
}

// A follower turns events into steps.
type follower struct {
	// Analysis is that of the events so far.
	Analysis analysis.Analysis
	state
	setup history.Setup
}

func (f *follower) begin(setup history.Setup) {
	f.Analysis.Begin(setup)
	f.setup, f.workers, f.cursors = setup, make(history.States, setup.Workers), make([]*Source, setup.Workers)
	f.readKeys()
}

func (f *follower) follow(setup history.Setup, e history.Event) *step {
	if f.workers == nil {
		f.begin(setup)
	}
	s := &step{Step: *f.Analysis.Observe(setup, e), servers: []int{e.Server}}
	if len(e.Changes) > 0 || e.Kind == history.Locked {
		f.readKeys()
	}
	if !slices.Equal(f.workers, f.Analysis.States) {
		f.workers = slices.Clone(f.Analysis.States)
	}
	if to := e.Source; to.File != "" {
		if at := f.cursors[e.Worker]; at == nil || to.File != at.Path || to.Line != at.Line {
			cursor := sourceOf(to)
			f.cursors = slices.Clone(f.cursors)
			f.cursors[e.Worker] = &cursor
		}
	}
	s.state = f.state
	return s
}

// shown reports whether the step gets a frame. The workers' states tell the rest.
func (s *step) shown() bool {
	return !slices.Contains([]history.Kind{history.LockCalled, history.UnlockCalled, history.Unlocked, history.Finished}, s.Kind)
}

// inLock reports whether the step is a command of a worker that is still in Lock.
func (s *step) inLock() bool {
	return s.Kind == history.Served && s.Phase == history.Locking && s.workers[s.Worker].Phase == history.Locking
}

// changesHands reports whether the lock was taken, freed or passed on.
func (s *step) changesHands() bool {
	return s.Before.Owner != s.After.Owner || s.Before.Exists() != s.After.Exists()
}

// count returns on how many servers w has the lock.
func (s *step) count(w history.Worker) (servers int) {
	for _, key := range s.lock {
		if key.Owner == w {
			servers++
		}
	}
	return servers
}

// owner returns the worker that has the lock on most servers, or Nobody.
func (s *step) owner() history.Worker {
	if len(s.lock) == 1 {
		return s.After.Owner
	}
	for _, key := range s.lock {
		if 2*s.count(key.Owner) > len(s.lock) {
			return key.Owner
		}
	}
	return history.Nobody
}

// shutOut reports whether the worker wants a lock that is another's.
func (s *step) shutOut() bool {
	return s.inLock() && s.owner() != history.Nobody && s.owner() != s.Worker
}

func (s *step) role() Role {
	switch {
	case s.Kind.IsFault() || s.Kind == history.Held:
		return Fault
	case !s.Kind.IsCommand():
		return Note
	case s.decisive || s.Failure.Kind != "":
		return Command
	case s.Role == analysis.Renewal:
		return Renewal
	case s.inLock() && !s.changesHands() && s.Role != analysis.Try && s.After.Owner != s.Worker:
		return Poll
	default:
		return Command
	}
}

// waits reports whether the step is part of a worker's wait for the lock.
func (s *step) waits() bool {
	return s.Kind == history.LockFailed || s.Worker != history.Nobody && s.workers[s.Worker].Phase == history.Locking && s.role() != Command
}

// routine reports whether the step may be folded into an earlier one like it.
func (s *step) routine() bool {
	switch s.Kind {
	case history.Served, history.Expired:
		return s.Failure.Kind == "" && !s.decisive && (!s.changesHands() || len(s.lock) > 1 && s.shutOut())
	case history.Message, history.Blocked, history.LockFailed, history.UnlockFailed:
		return true
	default:
		return false
	}
}

// A pattern is what a step has in common with its repeats.
type pattern struct {
	kind                    history.Kind
	role                    analysis.Role
	worker, was, is         history.Worker
	servers, command, reply string
}

// pattern leaves out the numbers: times, TTLs and counts differ from poll to
// poll. A reply of one digit stays, for it means yes or no.
func (s *step) pattern() pattern {
	p := pattern{kind: s.Kind, role: s.Role, worker: s.Worker, command: withoutDigits(strings.Join(s.Command, " ")), reply: s.Reply}
	if s.Role != analysis.Other || s.changesHands() {
		p.was, p.is = s.Before.Owner, s.After.Owner
	}
	if s.Kind == history.Expired {
		p.command = withoutDigits(history.DropTokens(s.Changes[0].Before.Name))
	}
	if len(s.Reply) > 1 {
		p.reply = withoutDigits(s.Reply)
	}
	return p
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}
