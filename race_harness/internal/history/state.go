package history

// A Phase is where a worker is in its loop.
type Phase int

// The phases.
const (
	Outside   Phase = iota // before a Lock, or after a failed Lock or an Unlock
	Locking                // in Lock
	Holding                // it believes that it has the lock
	Unlocking              // in Unlock
	Done
	Dead
)

// A State is what the events so far say of one worker.
type State struct {
	Phase   Phase
	Hung    bool // it lives, but its work never goes on
	Stalled bool // all its traffic is held
	Delayed bool // one of its commands is held
	Skewed  bool // its clock is ahead
	Lagged  bool // its clock is behind
}

// Active reports whether the worker can still be expected to get on.
func (s State) Active() bool { return s.Phase != Done && s.Phase != Dead && !s.Hung }

// HeldUp reports whether the harness is keeping the worker waiting.
func (s State) HeldUp() bool { return s.Stalled || s.Delayed }

// States has a State for each worker. Start with make(States, setup.Workers).
type States []State

// Observe takes in the next event.
func (s States) Observe(e Event) {
	if effect := kinds[e.Kind].effect; effect != nil {
		effect(&s[e.Worker])
	}
}

// In returns the workers that are in a phase.
func (s States) In(phase Phase) (workers []Worker) {
	for w, state := range s {
		if state.Phase == phase {
			workers = append(workers, Worker(w))
		}
	}
	return workers
}
