// Package store is the Redis that a race runs on, as the gate sees it: it runs
// one command at a time and shows its keys before and after.
package store

import (
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Server is one Redis. Only the scheduler's goroutine calls it.
type Server interface {
	// Connect opens a session. Published messages go to push, from any goroutine.
	Connect(push func(message []byte)) (Session, error)
	// Keys returns the race's keys as they are now.
	Keys() (Snapshot, error)
	// Put makes a key exactly as given, deleting it if it does not exist.
	Put(history.Key) error
}

// A Session is one client's connection.
type Session interface {
	// Do runs a command. An error reply is a Result; an error ends the race.
	// A command that would block answers nil at once.
	Do(args []string) (Result, error)
	Close()
}

// A Result is a command's raw reply, and the keys just before and just after
// it. No key expires between the two, so any difference is the command's work.
type Result struct {
	Reply         []byte
	Before, After Snapshot
	// Calls are the plain commands that really ran, in order: those that a script
	// called, those that EXEC found queued, none for a command that was only
	// queued, and otherwise the command itself.
	Calls []Call
}

// A Snapshot is keys in order of name. It is never modified.
type Snapshot []history.Key

// Find returns where a key is, or where it would go.
func (s Snapshot) Find(name string) (int, bool) {
	return slices.BinarySearchFunc(s, name, func(k history.Key, name string) int { return strings.Compare(k.Name, name) })
}
