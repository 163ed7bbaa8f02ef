// Package history describes what happened in a race. The simulation writes a
// history; verdicts and stories read nothing else.
//
// A history is the same on every run: random tokens appear under their owner's
// name (see [Token]), and times count from the start of the race.
package history

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// A History is one race, in order.
type History struct {
	Setup
	Events []Event
}

// Setup is what was fixed before the race began.
type Setup struct {
	Workers    int
	Increments int // per worker
	Servers    int
	Lease      time.Duration
	Work       time.Duration // between a holder's read and its write
	LockKey    string
	DataKey    string
	Atomic     bool      // the workers raise the counter with one command
	Commits    bool      // the work and the write are the commit of a transaction
	Start      time.Time // what a true clock read at the start
}

// MaxWaitLeases is how many leases it is reasonable to wait for a key to expire.
const MaxWaitLeases = 100

// Patience is how long a race may go without progress before it is stuck.
func (s Setup) Patience() time.Duration { return 5*s.Lease + s.Work }

// An Event is one thing that happened. Its Kind says which fields are set.
type Event struct {
	At     time.Duration
	Kind   Kind
	Worker Worker
	Server int

	Command Command
	Sent    time.Duration // when the Command reached the gate
	Phase   Phase         // its worker's, at that time
	Source  Source        // the line that sent the Command
	Use     Use
	Calls   []string // the names of the commands that a script or a transaction ran
	// Reads is the keys whose content was returned or tested: GET and HEXISTS do
	// that, EXISTS and DEL do not. Writes is those that were written, even if with
	// what was there.
	Reads, Writes []string
	Reply         string   // Redis's answer, a published message, or a call's error
	Changes       []Change // what the event did to Redis

	Span time.Duration // how far a clock is ahead; negative if it is behind

	Number  int64  // the counter's value, as read or written, or at the end
	Refused bool   // the fenced store turned this Read or Write down
	Issued  string // the shipment number that a Write gave out, if any
}

// A Source is a line of Go code. The zero value means that it is not known.
type Source struct {
	File string // as the compiler saw it, with forward slashes
	Line int
}

// String returns the like of lock.go:41, or nothing.
func (s Source) String() string {
	if s.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", path.Base(s.File), s.Line)
}

// Wrote reports whether the event is a write that the store accepted.
func (e Event) Wrote() bool { return e.Kind == Write && !e.Refused }

// Progress reports whether the event shows that the race is not stuck.
func (e Event) Progress() bool { return e.Kind == Locked || e.Kind == Resumed || e.Wrote() }

// A Command is a Redis command and its arguments. A script appears as EVAL,
// the script's name, its keys and its arguments.
type Command []string

// A Name tells a command from others, whatever its arguments.
type Name struct{ Command, Script string }

// Name returns the command's name, and its script's.
func (c Command) Name() Name {
	if strings.HasPrefix(c[0], "EVAL") && len(c) > 1 {
		return Name{c[0], c[1]}
	}
	return Name{Command: c[0]}
}

// Has reports whether some text is in one of the arguments.
func (c Command) Has(text string) bool {
	return slices.ContainsFunc(c, func(arg string) bool { return strings.Contains(arg, text) })
}

// Untitled begins the name of a script that has no title of its own.
const Untitled = "#"

// A Use is what a command is for, where its reads and writes do not show that.
type Use int

// The uses.
const (
	Plain      Use = iota
	Watches        // it has a later transaction depend on a key
	Begins         // a transaction
	Queued         // in a transaction: it has not run yet
	Aborted        // it was to run a transaction, but a watched key had changed
	Subscribes     // to a channel
	Counts         // it reads or writes the counter
	Fenced         // the same, with a fence
)

// A Change is one key before and after an event.
type Change struct{ Before, After Key }

// A Key is a Redis key and its content.
type Key struct {
	Name    string
	Type    string        // as TYPE answers; empty if the key does not exist
	Items   []Item        // a string has one, with no Field
	Expires time.Duration // since the start of the race; zero means never
}

// Exists reports whether the key is in Redis.
func (k Key) Exists() bool { return k.Type != "" }

// Equal reports whether two states of a key are the same.
func (k Key) Equal(other Key) bool {
	return k.Type == other.Type && k.Expires == other.Expires && slices.Equal(k.Items, other.Items)
}

// An Item is a string's value, a hash's field and value, a sorted set's member
// (Field) and score (Value), or the Value of one element of a list or set.
type Item struct{ Field, Value string }
