// Package levels has the course's puzzles, each a lock, a goal and the means to
// it, and what is said to their player in the terminal and on the site alike.
// The rules are in package game.
package levels

import (
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/game"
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

func index(name string) int {
	return slices.IndexFunc(All, func(l Level) bool { return l.Name == name })
}

// Find returns the named level. Letter case does not matter, nor _ for -.
func Find(name string) (Level, bool) {
	if i := index(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")); i >= 0 {
		return All[i], true
	}
	return Level{}, false
}

// Next returns the level after l, if l is one and is not the last.
func (l Level) Next() (Level, bool) {
	if i := index(l.Name); i >= 0 && i+1 < len(All) {
		return All[i+1], true
	}
	return Level{}, false
}

// BeforeLocks reports whether l comes before the course has spoken of locks.
func (l Level) BeforeLocks() bool { return index(l.Name) == 0 }
