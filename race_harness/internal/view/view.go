// Package view is the one model of a race for people. A [Recorder] builds it
// from events. Text, pictures, the page and the game only lay it out.
//
// A race is milliseconds of action between seconds of waiting, so no drawing to
// scale can show it. A view gives each step a frame of its own, folds the steps
// that repeat, and marks the waits in between.
//
// A view is plain data, fit for JSON. Its text has no control characters.
package view

// A Race is one telling of a race: its story, all of it, or a game so far.
type Race struct {
	Title  string `json:"title,omitzero"`  // v2 in slow-work: all work takes 1.5 leases
	Totals string `json:"totals,omitzero"` // the counts of the race that was asked for
	Note   string `json:"note,omitzero"`   // which race the frames show, and what they leave out

	Names   []string `json:"names"` // of all workers; elsewhere a worker is an index into these
	Lanes   []int    `json:"lanes"` // the workers to draw, left to right
	Servers int      `json:"servers"`
	Frames  []Frame  `json:"frames"`
	Cut     bool     `json:"cut,omitzero"` // the race goes on after its last frame

	// Notation explains the tokens and timestamps in the frames, if there are any.
	Notation string `json:"notation,omitzero"`

	// Conclusion says what went wrong and why, or what saved the lock. It is
	// empty for a game in which no harm is done yet. It names no lesson: Cure does.
	Conclusion string `json:"conclusion"`
	Cure       string `json:"cure,omitzero"`     // a sentence
	CureFor    string `json:"-"`                 // the kind of failure
	Chapter    string `json:"chapter,omitzero"`  // that explains the cure: docs/04-lua-release.md
	CureLock   string `json:"cureLock,omitzero"` // the lock to try next
}

// Nobody is the worker of a frame that no worker caused, and the owner of a
// lock that has none.
const Nobody = -1

// A Frame is one row: a step, and how things stand after it. That a worker
// calls Lock or Unlock has no frame: its State shows it.
type Frame struct {
	Event  int   `json:"event"` // its index in the history; of the first, if several are folded
	Worker int   `json:"worker"`
	Others []int `json:"others,omitzero"` // workers whose like steps are folded in
	Times  int   `json:"times"`           // how many like steps it stands for
	Role   Role  `json:"role"`
	// Kind is the event's, as a number to compare with other frames'.
	Kind int `json:"kind"`

	Label   string `json:"label"`            // a few words, or a command
	Command string `json:"command,omitzero"` // in full, if the step is one
	Reply   string `json:"reply,omitzero"`
	Source  Source `json:"source,omitzero"` // the line that sent the command
	Caption string `json:"caption"`         // what the step means, in a sentence or two

	// Mark is a few words on a failure or, if Failure is empty, on what prevented one.
	Mark    string `json:"mark,omitzero"`
	Failure string `json:"failure,omitzero"` // its kind, such as lost_update

	Scene
	Band []Slice `json:"band,omitzero"` // the lock, from here to the next frame
	Wait string  `json:"wait,omitzero"` // until the next frame, if that is long
}

// A Role is the part that a frame plays in the race.
type Role string

// The roles.
const (
	Command Role = "command"
	Poll    Role = "poll"    // a waiter's command that led nowhere
	Renewal Role = "renewal" // a command that put the lock's TTL back up
	Fault   Role = "fault"
	Note    Role = "note" // anything else
)

// A Scene is how things stand at one moment.
type Scene struct {
	At      int64    `json:"at"`    // in milliseconds
	Clock   string   `json:"clock"` // 1.002s
	Workers []Worker `json:"workers"`
	Lock    []Lock   `json:"lock"` // on each server
	// Keys is Redis: the lock and the counter, then the rest, those that will
	// live longest first. MoreKeys counts those past the first MaxKeys.
	Keys     []Key `json:"keys"`
	MoreKeys int   `json:"moreKeys,omitzero"`
}

// MaxKeys is the most keys that a Scene lists.
const MaxKeys = 16

// A Worker is what one worker is up to.
type Worker struct {
	State State  `json:"state"`
	Stuck bool   `json:"stuck,omitzero"` // it is hung, cut off or held up
	Words string `json:"words"`          // is inside, but cut off
	// Cursor is the line that sent its latest command. On a Board, it is the
	// line of the command that waits, if one does.
	Cursor Source `json:"cursor,omitzero"`
	// Next is its commands that wait at the gate, oldest first. Only a Board has them.
	Next []Waiting `json:"next,omitzero"`
}

// A State is where a worker is in its loop.
type State string

// The states.
const (
	Outside   State = "outside"
	Locking   State = "locking"
	Inside    State = "inside" // it believes that it holds the lock
	Unlocking State = "unlocking"
	Done      State = "done"
	Dead      State = "dead"
)

// Waiting is a command that has been sent, and that Redis has not run yet.
type Waiting struct {
	Label  string `json:"label"`
	Source Source `json:"source,omitzero"`
}

// A Source is a line of code. The zero value means that it is not known.
type Source struct {
	Label string `json:"label"` // lock.go:41
	File  string `json:"file"`  // with its folder: v2_set_ex_nx/lock.go
	Line  int    `json:"line"`
	Path  string `json:"-"` // as the compiler saw it
}

// A Lock is the lock on one server.
type Lock struct {
	Owner int `json:"owner"`
	// Text is "A 998ms", "A no TTL", "A lapsed" or "free". With several servers it is "A" or "-".
	Text string `json:"text"`
}

// A Key is one key in Redis. The lock is listed even while it is free.
type Key struct {
	Name    string `json:"name"` // after its server, if there are several: #2 lock
	Value   string `json:"value"`
	TTL     string `json:"ttl,omitzero"`     // "TTL 998ms" or "no TTL"; empty if the key is Absent
	Owner   int    `json:"owner"`            // of the lock; Nobody for any other key
	Absent  bool   `json:"absent,omitzero"`  // Value is then "free"
	Main    bool   `json:"main,omitzero"`    // it is the lock or the counter
	Changed bool   `json:"changed,omitzero"` // by this frame's step
}

// A Slice is a piece of the band that shows the lock. The band is as wide as
// the key's TTL, so it tapers as the lease runs out, and widens at a renewal.
type Slice struct {
	Server int `json:"server"`
	Owner  int `json:"owner"`
	// From and To are thousandths of the way from this frame to the next.
	From int `json:"from"`
	To   int `json:"to"`
	// Start and End are the TTL at From and at To, in hundredths of a lease. At
	// most 100: the full width, which is also that of a key with no TTL.
	Start int `json:"start"`
	End   int `json:"end"`
}
