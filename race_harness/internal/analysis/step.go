package analysis

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Step is an event, and what it means.
type Step struct {
	history.Event
	Index int  // in the history
	Role  Role // of a command of the lock's
	// Before and After are the lock that the event concerns, on its server.
	Before, After Holding
	// Unasked says that a Lock succeeded without having sent a command.
	Unasked bool
	Failure Failure // its Kind is empty if the event broke nothing
}

// A Role is what a command did to the lock.
type Role int

// The roles.
const (
	Other    Role = iota // it has nothing to do with the lock
	Grant                // it made the lock its worker's
	HandOver             // it made the lock another worker's
	Refusal              // a command that has got the lock before did not get it
	Try                  // in Lock, it wrote to a lock that did not become its worker's
	Check                // it asked about the lock, and left it as it was
	Update               // in Lock or Unlock, it wrote to its worker's own lock
	Renewal              // after Lock, it wrote to a lock and left it to its owner
	Release              // it ended its worker's own lock
	Removal              // it ended a lock that was not its worker's
)

// followCommand takes in a command of the lock's, once its changes are applied.
func (a *Analysis) followCommand(lock *key) {
	s, h := &a.step, a.sender()
	s.Role = a.roleOn(lock)
	a.noteRequest(h)
	switch {
	case s.Phase == history.Locking:
		h.changed = h.changed || len(s.Changes) > 0
		if s.Role == Grant {
			a.keys.granting[s.Command.Name()] = true
		}
		if s.Role != Other && (s.Role != Check || s.Reads != nil) {
			h.contended = s.Index
		}
		if s.Role == Try {
			a.rewrite(h, lock)
		}
	case s.Role == Renewal:
		a.followRenewal(h, lock)
	case s.Role == Check || s.Role == Update:
		a.noteCheck(h, lock)
	}
	if releaser := a.releaser(); releaser != nil {
		releaser.noteRelease(a.now(), s.Role)
		// A key with no token, TTL or given name is only taken for the lock. It may be
		// a ticket dispenser, and then a write elsewhere is the release.
		guessed := !a.keys.named && lock.Expires == 0 && (lock.owner() == nil || lock.owner().token == "")
		releaser.released = releaser.released || guessed && len(s.Changes) > 0
	}
}

func (a *Analysis) roleOn(lock *key) Role {
	s := &a.step
	was, is, self := s.Before.Owner, s.After.Owner, s.Worker
	wrote := slices.Contains(s.Writes, lock.Name) || !s.Before.Equal(s.After.Key)
	switch {
	case s.Use != history.Plain:
		return Other
	case is != was && is == self:
		return Grant
	case is != was && is != history.Nobody:
		return HandOver
	case is != was && was == self:
		return Release
	case is != was, s.Before.Exists() && !s.After.Exists():
		return Removal
	case wrote && s.Phase == history.Locking && is != self:
		return Try
	case wrote && is == self && s.Phase != history.Holding:
		return Update
	case wrote && is != history.Nobody && s.Phase != history.Locking && !slices.ContainsFunc(s.Changes, lock.losesItems):
		return Renewal
	case wrote || !slices.Contains(s.Command, lock.Name) && !slices.Contains(s.Reads, lock.Name):
		return Other
	case s.Phase == history.Locking && is != self && is != history.Nobody && a.keys.granting[s.Command.Name()]:
		return Refusal
	default:
		return Check
	}
}
