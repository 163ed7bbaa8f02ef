package history

// Kind says what sort of event it is.
type Kind int

// The kinds of event. The table below says what each means.
const (
	LockCalled Kind = iota + 1
	Locked
	LockFailed
	GaveUp
	UnlockCalled
	Unlocked
	UnlockFailed
	Finished
	Working

	Served
	Read
	Write
	Blocked
	Message
	Expired

	Crashed
	Hung
	Stalled
	Delayed
	Dropped
	Lost
	Skewed
	Lagged
	Forgot
	Slowed
	Held
	Resumed

	Ended
	Stuck
	Livelocked
)

// A group is the kinds that a reader of histories mostly treats alike.
type group int

const (
	call    group = iota // a worker's call to its lock begins or ends
	command              // Redis answers a command
	fault                // the harness does harm
	ending               // the last event
	other
)

// kinds has a row for each kind: what a story says of it, and what it does to
// its worker's State. In the words, {command} is the name of the event's
// Command, {key} that of its changed key, {span} is its Span, and {work} the
// race's Work.
var kinds = [...]struct {
	group  group
	words  string
	effect func(*State)
}{
	LockCalled:   {call, "calls Lock", func(s *State) { s.Phase = Locking }},
	Locked:       {call, "has the lock", func(s *State) { s.Phase = Holding }},
	LockFailed:   {call, "Lock fails", func(s *State) { s.Phase = Outside }},
	GaveUp:       {call, "checks, and does not write", nil},
	UnlockCalled: {call, "calls Unlock", func(s *State) { s.Phase = Unlocking }},
	Unlocked:     {call, "has unlocked", func(s *State) { s.Phase = Outside }},
	UnlockFailed: {call, "Unlock fails", func(s *State) { s.Phase = Outside }},
	Finished:     {call, "is done", func(s *State) { *s = State{Phase: Done} }},
	Working:      {call, "works for {work}", nil}, // only if that is a lease or longer

	Served:  {command, "sends a command of the lock's", nil},
	Read:    {command, "reads the counter", nil},
	Write:   {command, "writes the counter", nil},
	Blocked: {other, "waits in {command}", nil}, // a Served event follows when Redis answers
	Message: {other, "is woken", nil},
	Expired: {other, "{key} expires", nil},

	Crashed: {fault, "crashes", func(s *State) { *s = State{Phase: Dead} }},
	Hung:    {fault, "hangs, but stays alive", func(s *State) { s.Hung = true }},
	Stalled: {fault, "is cut off: nothing gets through", func(s *State) { s.Stalled = true }},
	Delayed: {fault, "its {command} is held up", func(s *State) { s.Delayed = true }},
	Dropped: {fault, "that reply is lost", nil},
	Lost:    {fault, "its {command} is lost on the way", nil},
	Lagged:  {fault, "its clock is {span} behind", func(s *State) { s.Lagged = true }},
	Skewed:  {fault, "its clock is {span} ahead", func(s *State) { s.Skewed = true }},
	Forgot:  {fault, "Redis forgets its lock", nil},
	// Being late by less than a lease is no fault: every lock must bear it.
	Slowed:  {other, "is slow: its {command} comes late", func(s *State) { s.Delayed = true }},
	Held:    {other, "its {command} cannot get through", nil}, // the first that it sends during a stall
	Resumed: {other, "gets through again", func(s *State) { s.Stalled, s.Delayed = false, false }},

	Ended:      {ending, "the race ends", nil},
	Stuck:      {ending, "nothing moves any more", nil},
	Livelocked: {ending, "no write will ever land", nil},
}

// Words returns what a story says of such an event, with the worker left
// unsaid. It may hold the placeholders {command}, {key}, {span} and {work}.
func (k Kind) Words() string { return kinds[k].words }

// IsFault reports whether the harness caused the event, to do harm.
func (k Kind) IsFault() bool { return kinds[k].group == fault }

// IsCommand reports whether the event is a command that Redis answered.
func (k Kind) IsCommand() bool { return kinds[k].group == command }

// IsLast reports whether the event ends a history.
func (k Kind) IsLast() bool { return kinds[k].group == ending }
