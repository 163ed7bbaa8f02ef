package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	Actions []string `json:"actions"` // from the start
	Moves   int      `json:"moves"`   // that the player has made in all their games
}

// maxActions keeps a long link from occupying the engine for minutes.
const maxActions = 200

// A State is all that a page shows of a position.
type State struct {
	Actions []string   `json:"actions"` // those of the request that could be taken
	Refusal string     `json:"refusal,omitzero"`
	Names   []string   `json:"names"`
	Board   view.Scene `json:"board"`
	Choices []Choice   `json:"choices"`
	Race    html.Race  `json:"race"`
	Caption string     `json:"caption"`
	Notes   []string   `json:"notes,omitzero"`
	Won     bool       `json:"won"`
	Over    bool       `json:"over"`
	FairTry bool       `json:"fairTry"`
}

// A Choice is one button. A level has the same ones in every position.
type Choice struct {
	Action  string `json:"action"`
	Verb    string `json:"verb"`
	Worker  string `json:"worker"`
	Nth     int    `json:"nth"`
	Help    string `json:"help"`
	Command string `json:"command,omitzero"` // that it would run
	Idle    string `json:"idle,omitzero"`    // why there is none
	Refusal string `json:"refusal,omitzero"`
	Hidden  bool   `json:"hidden,omitzero"`
}

// Advice is the search's answer.
type Advice struct {
	Actions  []string `json:"actions,omitzero"`  // a game that wins, from the start
	Coverage string   `json:"coverage,omitzero"` // what was searched, if none was found
	BestTry  []string `json:"bestTry,omitzero"`  // then, for the level that cannot be won
}

// A session keeps the positions of the latest game, so that one more action
// costs one step, and undoing it none.
type session struct {
	levels.Level
	lock    catalog.Entry
	game    *game.Game
	actions []game.Action
	path    []game.Position // from the start
}

// Play returns the state after the actions, up to the first that is refused.
func (e *Engine) Play(ctx context.Context, r GameRequest) (*State, error) {
	p, err := e.reach(ctx, r)
	var refusal game.Refusal
	if err != nil && !errors.As(err, &refusal) {
		return nil, err
	}
	recorder := view.Record(p.History)
	story, board := recorder.Whole(), recorder.Board(p.Now, p.Waiting)
	s := &State{
		Actions: names(p.Actions), Refusal: string(refusal), Names: story.Names, Board: board, Notes: p.Notes,
		Caption: "Your move: choose whose command Redis runs first.",
		Won:     p.Win() != "", Over: p.Over(), FairTry: e.session.FairTry(p, r.Moves),
	}
	if last := len(story.Frames) - 1; last >= 0 && len(p.Actions) > 0 {
		s.Caption = story.Frames[last].Caption
	}
	for _, a := range e.session.actions {
		s.Choices = append(s.Choices, e.session.choice(a, p, board))
	}
	s.Race = report.Show(story, e.session.lock.Files)
	return s, nil
}

// Hint searches for a win from a position.
func (e *Engine) Hint(ctx context.Context, r GameRequest, progress func(schedules int)) (*Advice, error) {
	p, err := e.reach(ctx, r)
	if err != nil {
		return nil, err
	}
	plan, err := e.session.game.Hint(ctx, p, progress)
	switch {
	case errors.As(err, new(game.Refusal)):
		return &Advice{Coverage: err.Error()}, nil
	case plan.Goal != "":
		return &Advice{Actions: names(plan.Actions)}, err
	case e.session.BestTry != nil:
		return &Advice{Coverage: plan.Coverage, BestTry: names(e.session.BestTry)}, err
	}
	return &Advice{Coverage: plan.Coverage}, err
}

// reach returns the position that r names. With a Refusal it returns the last
// one on the way.
func (e *Engine) reach(ctx context.Context, r GameRequest) (game.Position, error) {
	if err := e.open(ctx, r.Level); err != nil {
		return game.Position{}, err
	}
	s := e.session
	for i, name := range r.Actions {
		if i == maxActions {
			return s.path[i], game.Refusal(fmt.Sprintf("A game has at most %d moves.", maxActions))
		}
		if i+1 < len(s.path) && s.path[i+1].Actions[i].String() == name {
			continue
		}
		known := slices.Index(names(s.actions), name)
		if known < 0 {
			return s.path[i], game.Refusal(fmt.Sprintf("Move %d of this link, %.20q, is not a move of this level.", i+1, name))
		}
		next, err := s.game.Do(ctx, s.path[i], s.actions[known])
		if err != nil {
			return s.path[i], err
		}
		s.path = append(s.path[:i+1], next)
	}
	return s.path[len(r.Actions)], nil
}

func (e *Engine) open(ctx context.Context, name string) error {
	if e.session != nil && e.session.Name == name {
		return nil
	}
	l, ok := levels.Find(name)
	if !ok {
		return fmt.Errorf("unknown level %q", name)
	}
	lock, err := catalog.Find(l.Lock)
	if err != nil {
		return err
	}
	g := &game.Game{Rules: l.Rules, Lock: lock.Lock, Run: e.run}
	start, err := g.Start(ctx)
	if err == nil {
		e.session = &session{Level: l, lock: lock, game: g, actions: actionsOf(l.Rules), path: []game.Position{start}}
	}
	return err
}

// actionsOf lists all that the rules allow. A worker can have three commands
// waiting: its own, and two renewals that got no answer.
func actionsOf(rules game.Rules) (actions []game.Action) {
	for _, m := range game.Verbs {
		switch {
		case !rules.Allows(m.Verb):
		case !m.Verb.NeedsWorker():
			actions = append(actions, game.Action{Verb: m.Verb, Worker: history.Nobody})
		default:
			for w := range history.Worker(rules.Workers) {
				for nth := range 3 {
					if nth == 0 || m.Verb == game.Run || m.Verb == game.Drop {
						actions = append(actions, game.Action{Verb: m.Verb, Worker: w, Nth: nth})
					}
				}
			}
		}
	}
	return actions
}

func (s *session) choice(a game.Action, p game.Position, board view.Scene) Choice {
	c := Choice{Action: a.String(), Verb: string(a.Verb), Worker: a.Worker.String(), Nth: a.Nth, Help: a.Help()}
	if err := p.Check(a); err != nil {
		c.Refusal = err.Error()
	}
	// What is seldom of use appears only if a hint points at it.
	c.Hidden = a.Verb == game.Tick || a.Nth > 0 && a.Verb != game.Run || !s.Rules.Features(a.Verb)
	if a.Verb != game.Run {
		return c
	}
	switch next := board.Workers[a.Worker].Next; {
	case a.Nth < len(next):
		c.Command = next[a.Nth].Label
	case a.Nth > 0:
		c.Hidden = true
	case p.Asleep(a.Worker):
		c.Idle = "asleep until its next try"
	default:
		c.Idle = "nothing to run"
	}
	return c
}

func names(actions []game.Action) []string {
	list := make([]string, len(actions))
	for i, a := range actions {
		list[i] = a.String()
	}
	return list
}
