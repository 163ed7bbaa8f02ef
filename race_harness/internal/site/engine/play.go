package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A GameRequest names a position.
type GameRequest struct {
	Level   string   `json:"level"`
	Lock    string   `json:"lock"`    // in place of a Level, for free play
	Script  string   `json:"script"`  // in place of a Lock
	Actions []string `json:"actions"` // from the start
	Moves   int      `json:"moves"`   // that the player has made in all their games
}

// maxActions keeps a long link from occupying the engine for minutes.
const maxActions = 200

// A State is all that a page shows of a position.
type State struct {
	Actions []game.Action `json:"actions"` // those of the request that could be taken
	Refusal string        `json:"refusal,omitzero"`
	Board   view.Scene    `json:"board"`
	Choices []Choice      `json:"choices"`
	Race    html.Race     `json:"race"`
	Caption string        `json:"caption"` // of the last action
	Ending  string        `json:"ending,omitzero"`
	Won     bool          `json:"won"`
	FairTry bool          `json:"fairTry"`
}

// A Choice is one button.
type Choice struct {
	Action  string `json:"action"`
	Verb    string `json:"verb"`
	Worker  int    `json:"worker"`
	Nth     int    `json:"nth"`
	Help    string `json:"help"`
	Refusal string `json:"refusal,omitzero"`
}

// A session keeps the positions of the latest game, so that one more action
// costs one step, and undoing it none.
type session struct {
	opened GameRequest
	level  levels.Level
	files  []catalog.File
	game   *game.Game
	path   []game.Position // from the start
}

// Play returns the state after the actions, up to the first that is refused.
func (e *Engine) Play(ctx context.Context, r GameRequest) (*State, error) {
	path, err := e.reach(ctx, r)
	var refusal game.Refusal
	if err != nil && (!errors.As(err, &refusal) || path == nil) {
		return nil, err
	}
	s, p := e.session, path[len(path)-1]
	turn := s.level.Tell(path[max(len(path)-2, 0):]...)
	state := &State{
		Actions: append([]game.Action{}, p.Actions...), Refusal: string(refusal), Board: turn.Board, Race: report.Show(turn.Story, s.files),
		Caption: strings.Join(turn.Notes, " "), Won: p.Win() != "", FairTry: s.level.FairTry(p, r.Moves),
	}
	if news := turn.Story.Frames[turn.Told:]; len(news) > 0 {
		state.Caption = strings.TrimSpace(news[len(news)-1].Caption + " " + state.Caption)
	}
	for _, row := range game.Verbs {
		for w, worker := range turn.Board.Workers {
			if !p.Offers(row.Verb) || w > 0 && !row.Verb.NeedsWorker() {
				break
			}
			for a := row.Verb.On(history.Worker(w)); a.Nth == 0 || a.Verb == game.Run && a.Nth < len(worker.Next); a.Nth++ {
				c := Choice{Action: a.String(), Verb: string(a.Verb), Worker: int(a.Worker), Nth: a.Nth, Help: row.Help}
				if err := s.game.Check(ctx, p, a); err != nil {
					c.Refusal = err.Error()
				}
				state.Choices = append(state.Choices, c)
			}
		}
	}
	state.Ending = s.level.Ending(ctx, s.game, p, r.Moves)
	return state, nil
}

// Hint returns a whole game that wins or comes closest. If it has none, its error says why.
func (e *Engine) Hint(ctx context.Context, r GameRequest, progress func(schedules int)) ([]game.Action, error) {
	path, err := e.reach(ctx, r)
	if err != nil {
		return nil, err
	}
	plan, err := e.session.level.Hint(ctx, e.session.game, path[len(path)-1], progress)
	return plan.Actions, err
}

// reach returns the positions from the start to the one that r names, or as far
// as they go.
func (e *Engine) reach(ctx context.Context, r GameRequest) ([]game.Position, error) {
	if err := e.open(ctx, r); err != nil {
		return nil, err
	}
	s := e.session
	for i, name := range r.Actions {
		a, known := game.ParseAction(name, s.game.Workers)
		switch {
		case i == maxActions:
			return s.path[:i+1], game.Refusef("A game has at most %d moves.", maxActions)
		case !known:
			return s.path[:i+1], game.Refusef("Move %d of this link, %.20q, is not a move of this level.", i+1, name)
		case i+1 < len(s.path) && s.path[i+1].Actions[i] == a:
			continue
		}
		next, err := s.game.Follow(ctx, s.path[i], a)
		if err != nil {
			return s.path[:i+1], err
		}
		s.path = append(s.path[:i+1], next)
	}
	return s.path[:len(r.Actions)+1], nil
}

// open starts a session for r's level or lock, unless the latest is one.
func (e *Engine) open(ctx context.Context, r GameRequest) error {
	if s := e.session; s != nil && s.opened.Level == r.Level && s.opened.Lock == r.Lock && s.opened.Script == r.Script {
		return nil
	}
	level, isLevel := levels.Find(r.Level)
	if !isLevel && r.Level != "" {
		return fmt.Errorf("unknown level %q", r.Level)
	} else if !isLevel {
		level.Rules = game.FreePlay(2)
	}
	lock, err := find(cmp.Or(level.Lock, r.Lock), r.Script)
	if err != nil {
		return err
	}
	g := &game.Game{Rules: level.Rules, Lock: lock.Lock, Run: e.run}
	start, err := g.Start(ctx)
	if err == nil {
		e.session = &session{r, level, lock.Files, g, []game.Position{start}}
	}
	return err
}
