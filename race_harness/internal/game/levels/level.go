// Package levels has the course's puzzles: a lock, a goal and the means to it.
package levels

import (
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/game"
)

// A Level is one puzzle.
type Level struct {
	Name   string
	Title  string
	Lock   string // its name in the catalog
	Rules  game.Rules
	Goal   string   // what to do, in one sentence
	Intro  string   // what the player needs to know
	Hints  []string // from a nudge to nearly the answer
	Lesson string   // for when it is won, or shown to be impossible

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

// FairTry reports whether the level cannot be won and the player has done enough
// to be told so: has seen the store refuse a worker, or has made many moves in
// all their games together.
func (l Level) FairTry(p game.Position, moves int) bool {
	return l.BestTry != nil && (p.Verdict.Refusals > 0 || moves >= 40)
}
