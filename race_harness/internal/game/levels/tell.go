package levels

import (
	"context"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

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
	frames := len(t.Story.Frames)
	t.Story.Frames = slices.DeleteFunc(t.Story.Frames, func(f view.Frame) bool { return f.Kind == int(history.Locked) })
	t.Told -= frames - len(t.Story.Frames)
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
func (l Level) Ending(ctx context.Context, g *game.Game, p game.Position, moves int) (string, error) {
	switch {
	// A saved game may have a move that the level does not offer, and that its lesson rules out.
	case p.Win() != "" && (l.Lesson == "" || p.Uses(game.Slow) && !p.Offers(game.Slow)):
		return view.Record(p.History).Whole().Conclusion, nil
	case p.Win() != "" || l.FairTry(p, moves):
		return l.Lesson, nil
	case p.Over():
		return "The race is over: " + view.Summary(p.Verdict, true) + ". Undo, or restart.", nil
	}
	if lost, err := g.Lost(ctx, p); err != nil || !lost || l.BestTry != nil {
		return "", err
	}
	return string(game.ErrLost), nil
}

// Hint is [game.Game.Hint], but that a level which cannot be won needs no search.
// Its plan is its best try, and off that its Refusal is its lesson.
func (l Level) Hint(ctx context.Context, g *game.Game, p game.Position, progress func(schedules int)) (game.Plan, error) {
	if l.BestTry == nil {
		return g.Hint(ctx, p, progress)
	}
	if plan := (game.Plan{Goal: l.Rules.Goals[0], Actions: l.BestTry}); plan.Passes(p) {
		return plan, nil
	}
	return game.Plan{}, game.Refusal(l.Lesson)
}
