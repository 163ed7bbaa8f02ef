// Package levels has the course's puzzles, each a lock, a goal and the means to
// it, and what is said to their player in the terminal and on the site alike.
// The rules are in package game.
package levels

import (
	"context"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Level is one puzzle. The zero value stands for free play.
type Level struct {
	Name   string // people keep links to it, so it never changes
	Title  string
	Lock   string // its name in the catalog
	Rules  game.Rules
	Goal   string   // what to do, in one sentence
	Intro  string   // what the player needs to know
	Hints  []string // from a nudge to nearly the answer
	Lesson string   // true of every game that wins by the level's means, or why none can

	// BestTry is set if the level cannot be won: the game that comes closest.
	BestTry []game.Action
}

// Find returns the named level. Letter case does not matter, nor _ for -.
func Find(name string) (Level, bool) {
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	if i := slices.IndexFunc(All, func(l Level) bool { return l.Name == name }); i >= 0 {
		return All[i], true
	}
	return Level{}, false
}

// Next returns the level after l, if l is one and is not the last.
func (l Level) Next() (Level, bool) {
	if i := slices.IndexFunc(All, func(other Level) bool { return other.Name == l.Name }); i >= 0 && i+1 < len(All) {
		return All[i+1], true
	}
	return Level{}, false
}

// BeforeLocks reports whether l comes before the course has spoken of locks.
func (l Level) BeforeLocks() bool { return l.Lock == "none" }

// A Turn is a position as its player sees it.
type Turn struct {
	Story view.Race
	Told  int // how many of its frames are from before the latest actions
	Board view.Scene
	Notes []string // on what those actions did that the frames after Told do not say
}

// Tell returns the last of some positions, with what is new since the first.
func (l Level) Tell(positions ...game.Position) (t Turn) {
	first, p := positions[0], positions[len(positions)-1]
	// A clock is set before the race, so its event comes before ones that are told already.
	clocks, old := 0, len(first.History.Events)
	for _, next := range positions[1:] {
		if a := next.Actions[len(next.Actions)-1]; a.Verb.SetsClock() {
			t.Notes = append(t.Notes, a.Worker.String()+"'s clock is wrong from the start, and nobody tells it.")
			clocks++
		}
		t.Notes = append(t.Notes, next.Notes...)
	}
	recorder := view.Record(history.History{Setup: p.History.Setup, Events: p.History.Events[:old+clocks]})
	t.Told = len(recorder.Whole().Frames)
	for _, e := range p.History.Events[old+clocks:] {
		recorder.Observe(p.History.Setup, e)
	}
	t.Story, t.Board = recorder.Whole(), recorder.Board(p.Now, p.Waiting)
	if t.Told == len(t.Story.Frames) && p.Now > first.Now {
		t.Notes = append(t.Notes, "Time passes, until "+t.Board.Clock+".")
	}
	if l.BeforeLocks() {
		t.leaveOutTheLock()
	}
	return t
}

// leaveOutTheLock leaves the counter, and the commands that read and write it.
func (t *Turn) leaveOutTheLock() {
	t.Story.Frames = slices.DeleteFunc(t.Story.Frames, func(f view.Frame) bool { return f.Kind == int(history.Locked) })
	t.Told -= len(t.Board.Workers) // each went in before the first move
	t.Story.Conclusion, t.Story.Cure, t.Board.Keys = "", "", t.Board.Keys[1:]
	for w, worker := range t.Board.Workers {
		if worker.State == view.Inside {
			t.Board.Workers[w].Words = "is adding 1"
		}
	}
}

// FairTry reports whether the level cannot be won and the player has done enough
// to be told so: has seen the store refuse a worker, or has made many moves in
// all their games together.
func (l Level) FairTry(p game.Position, moves int) bool {
	return l.BestTry != nil && (p.Verdict.Refusals > 0 || moves >= 40)
}

// Ending returns the closing words of a game that is won, lost, or a fair try.
// Of any other it returns nothing.
func (l Level) Ending(ctx context.Context, g *game.Game, p game.Position, moves int) string {
	switch {
	// A saved game may have a move that the level does not offer, and that its lesson rules out.
	case p.Win() != "" && (l.Lesson == "" || p.Uses(game.Slow) && !p.Offers(game.Slow)):
		return view.Record(p.History).Whole().Conclusion
	case p.Win() != "" || l.FairTry(p, moves):
		return l.Lesson
	case p.Over():
		return "The race is over: " + view.Summary(p.Verdict, true) + ". Undo, or restart."
	case l.BestTry == nil && g.Lost(ctx, p):
		return string(game.ErrLost)
	}
	return ""
}

// Hint returns a whole game that p leads to, and that wins or is the level's best try.
func (l Level) Hint(ctx context.Context, g *game.Game, p game.Position, progress func(schedules int)) (game.Position, error) {
	if l.BestTry == nil {
		return g.Hint(ctx, p, progress)
	} else if !p.LeadsTo(l.BestTry) {
		return p, game.Refusal(l.Lesson)
	}
	return game.Position{Actions: l.BestTry}, nil
}
