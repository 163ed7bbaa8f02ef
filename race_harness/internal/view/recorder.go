package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Recorder builds the views of a race from its events. It keeps a row for
// each frame and nothing for a repeat, so polls cost no memory. The zero value
// is ready.
type Recorder struct {
	// Limit is the most frames to keep, from the start. Zero means all.
	Limit int

	follower
	recent []*step // not placed yet: what follows may show that they matter
	rows   []*row
	folds  map[pattern]*row // since the latest step that was not routine
	cut    bool
	ended  bool
}

// A row is a step, and the later ones that are folded into it.
type row struct {
	*step
	times  int
	others []history.Worker
	later  []*step // folded steps that changed the lock before the next row
}

// Record returns a Recorder that has seen a whole history.
func Record(h history.History) *Recorder {
	r := &Recorder{}
	r.begin(h.Setup)
	for _, e := range h.Events {
		r.Observe(h.Setup, e)
	}
	return r
}

// A step waits until this many more have come, or a twentieth of a lease has passed.
const maxRecent = 128

// Observe takes the next event.
func (r *Recorder) Observe(setup history.Setup, e history.Event) {
	if r.cut {
		r.Analysis.Observe(setup, e)
		return
	}
	s := r.follow(setup, e)
	r.ended = e.Kind.IsLast()
	for len(r.recent) > 0 && (len(r.recent) > maxRecent || e.At-r.recent[0].At > setup.Lease/20) {
		r.placeOldest()
	}
	if !s.shown() || e.Kind == history.Ended && s.Failure.Kind == "" && r.anyActive() { // as when a schedule stops short
		return
	}
	if sibling := r.sibling(s); sibling >= 0 {
		r.recent[sibling].servers = append(r.recent[sibling].servers, s.Server)
		for _, since := range r.recent[sibling:] {
			since.lock, since.keys = slices.Clone(since.lock), slices.Clone(since.keys)
			since.lock[s.Server], since.keys[s.Server] = s.lock[s.Server], s.keys[s.Server]
		}
		return
	}
	if e.Kind == history.Locked || s.inLock() && (s.Role == analysis.Grant || r.cameSecond(s)) && setup.Servers == 1 {
		r.markDecisive(s)
	}
	r.recent = append(r.recent, s)
}

func (r *Recorder) anyActive() bool { return slices.ContainsFunc(r.workers, history.State.Active) }

// Break keeps what comes next from being folded into the frames so far. A game
// calls it after each move.
func (r *Recorder) Break() {
	for len(r.recent) > 0 {
		r.placeOldest()
	}
	clear(r.folds)
}

// sibling finds the recent step that is the same as s but for its server, or -1.
func (r *Recorder) sibling(s *step) int {
	if r.setup.Servers == 1 || s.Failure.Kind != "" {
		return -1
	}
	for i, earlier := range slices.Backward(r.recent) {
		if s.At-earlier.At > r.setup.Lease/100 {
			break
		}
		if !slices.Contains(earlier.servers, s.Server) && earlier.pattern() == s.pattern() {
			return i
		}
		if earlier.Worker != s.Worker && len(earlier.Changes) > 0 || slices.Contains(earlier.servers, s.Server) && (earlier.Role != analysis.Other || earlier.changesHands()) {
			break // the order of the two matters
		}
	}
	return -1
}

// cameSecond reports whether s writes to a lock that another has only just taken.
// Any other such write is a poll, as INCR is for some locks.
func (r *Recorder) cameSecond(s *step) bool {
	return s.Role == analysis.Try && slices.ContainsFunc(r.recent, (*step).changesHands)
}

// markDecisive marks the commands of the attempt that ends in win, and of those
// that ran neck and neck with it. They look like the polls before them, but
// their order is the story.
func (r *Recorder) markDecisive(win *step) {
	seen := map[history.Worker][]string{win.Worker: {win.pattern().command}}
	retried := map[history.Worker]bool{}
	for _, s := range slices.Backward(r.recent) {
		rival := s.Worker != win.Worker
		if s.Kind != history.Served || rival && (r.setup.Workers > maxLanes || win.Kind == history.Locked || !win.Before.Exists() || win.At-s.At > r.setup.Lease/100) {
			continue
		}
		command := s.pattern().command
		retried[s.Worker] = retried[s.Worker] || !s.inLock() || slices.Contains(seen[s.Worker], command)
		if !retried[s.Worker] {
			s.decisive, seen[s.Worker] = true, append(seen[s.Worker], command)
		}
	}
}

// In a race of more workers than this, all waiters' polls share a row.
const maxLanes = 4

func (r *Recorder) placeOldest() {
	s := r.recent[0]
	r.recent = r.recent[1:]
	if r.cut {
		return
	}
	if !s.routine() {
		clear(r.folds)
		r.add(s)
		return
	}
	like := pattern{kind: s.Kind, worker: history.Nobody}
	if crowded := r.setup.Workers > maxLanes; !crowded || !s.waits() {
		like = s.pattern()
		like.servers = fmt.Sprint(slices.Sorted(slices.Values(s.servers)))
	}
	if first := r.folds[like]; first != nil {
		r.fold(first, s)
		return
	}
	if r.folds == nil {
		r.folds = map[pattern]*row{}
	}
	r.folds[like] = r.add(s)
}

// The band between two rows follows this many changes, and the last.
const maxChanges = 8

func (r *Recorder) fold(into *row, s *step) {
	into.times++
	if s.Worker != into.Worker && !slices.Contains(into.others, s.Worker) {
		into.others = append(into.others, s.Worker)
	}
	if last := r.rows[len(r.rows)-1]; s.changesHands() || s.Before.Expires != s.After.Expires {
		last.later = append(last.later[:min(len(last.later), maxChanges)], s)
	}
}

func (r *Recorder) add(s *step) *row {
	added := &row{step: s, times: 1}
	if r.cut = r.Limit > 0 && len(r.rows) >= r.Limit; r.cut {
		return added
	}
	r.rows = append(r.rows, added)
	return added
}

// race returns the view of some of the rows.
func (r *Recorder) race(from, to int) Race {
	v := Race{Servers: r.setup.Servers, Cut: r.cut || to < len(r.rows), Frames: make([]Frame, 0, to-from)}
	for w := range history.Worker(r.setup.Workers) {
		v.Names, v.Lanes = append(v.Names, w.String()), append(v.Lanes, int(w))
	}
	for i, row := range r.rows[from:to] {
		next := r.rows[min(from+i+1, len(r.rows)-1)].At
		f := row.frame(r.setup)
		f.Band = row.band(r.setup.Lease, next)
		if wait := next - row.At; wait >= r.setup.Lease/4 {
			f.Wait = Duration(wait)
		}
		v.Frames = append(v.Frames, f)
	}
	return v
}

// Board returns how a game stands now. waiting is the commands at the gate, as
// the events that they will become.
func (r *Recorder) Board(now time.Duration, waiting []history.Event) Scene {
	board := r.scene(r.setup, now, nil)
	for _, e := range waiting {
		w := &board.Workers[e.Worker]
		w.Next = append(w.Next, Waiting{Label(r.setup, e), sourceOf(e.Source)})
		w.Cursor = w.Next[0].Source
	}
	return board
}

// A Log gives every event a frame, and keeps none. The zero value is ready.
type Log struct{ follower }

// Frame returns the frame of the next event. Of its Scene, it has only the
// time and the lock.
func (l *Log) Frame(setup history.Setup, e history.Event) Frame {
	s := l.follow(setup, e)
	f := (&row{step: s, times: 1}).words(setup)
	f.Scene = Scene{At: s.At.Milliseconds(), Clock: Clock(s.At), Lock: lockAt(s.lock, s.At)}
	return f
}
