package game

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// LeadsTo reports whether a longer game, from the start, goes through p.
func (p Position) LeadsTo(actions []Action) bool { return extends(actions, p.Actions) }

func extends[T comparable](list, start []T) bool {
	return len(list) > len(start) && slices.Equal(list[:len(start)], start)
}

// ErrLost says that every way to go on has been tried.
const ErrLost = Refusal("No moves can win this game any more. Undo, or restart.")

// Hint returns a win that p leads to, or a Refusal that says why it has none. It
// keeps to one win for as long as the player does, since a new search at each
// move could lead round in circles. While it searches, it tells progress how
// many schedules it has played.
func (g *Game) Hint(ctx context.Context, p Position, progress func(schedules int)) (Position, error) {
	if p.Over() || p.Win() != "" {
		return p, errOver
	} else if p.LeadsTo(g.hinted.Actions) {
		return g.hinted, nil
	}
	p, moves, err := g.findWin(ctx, p, progress)
	for err == nil && p.Win() == "" {
		p, err = g.follow(ctx, p, moves)
	}
	if err == nil {
		g.hinted = p
	}
	return p, err
}

// follow takes the next action along a schedule's moves: one Wait for a run of polls.
func (g *Game) follow(ctx context.Context, p Position, moves []schedule.Move) (Position, error) {
	if p.Over() || !extends(moves, p.Schedule.Moves) {
		return p, errChance
	}
	waited, refusal := g.Do(ctx, p, Wait.On(history.Nobody))
	if made := waited.Schedule.Moves; refusal == nil && waited.Notes == nil && len(made) > len(p.moves) && (extends(moves, made) || slices.Equal(moves, made)) {
		return waited, nil
	}
	m := cmp.Or(moves[len(p.moves)], p.options.Default(p.moves[len(p.moves)-1].Running()))
	if m == passTime {
		return g.Do(ctx, p, Tick.On(history.Nobody))
	}
	return g.Do(ctx, p, Action{Verb(m.Kind.String()), m.Worker, m.Nth})
}

// Lost reports whether it is certain that no moves can win from p.
func (g *Game) Lost(ctx context.Context, p Position) bool {
	if !p.finite() {
		return false
	}
	_, _, err := g.findWin(ctx, p, func(int) {})
	return errors.Is(err, ErrLost)
}

// finite reports whether the games from p that matter can all be played. Stalls
// can go on for ever, and the other faults of the levels cannot.
func (p Position) finite() bool { return !p.Offers(Stall) || p.faultsAreTooLate() }

// faultsAreTooLate reports whether only one worker is left to reach a goal that
// takes two. Whether it will is then settled: a fault can only keep it from it.
func (p Position) faultsAreTooLate() bool {
	left := 0
	for w, state := range p.states {
		wrote := slices.ContainsFunc(p.History.Events, func(e history.Event) bool { return e.Wrote() && int(e.Worker) == w })
		if state.Active() && (!wrote || slices.Contains(p.rules.Goals, analysis.ForeignDelete)) {
			left++
		}
	}
	return left < 2 && !slices.Contains(p.rules.Goals, analysis.Deadlock) // one worker can wait for ever
}

// Searches are limited in schedules, not in time, so that every machine gives the same hints.
const (
	schedulesToFindAWin    = 3000
	schedulesToImproveAWin = 400 // to one of a goal that the rules prefer
)

// findWin returns the moves of a win, and the position to make them from. That
// may have one more clock set: the search can do so only before the race.
func (g *Game) findWin(ctx context.Context, p Position, progress func(int)) (Position, []schedule.Move, error) {
	starts := []Position{p}
	for _, row := range Verbs {
		for w := history.Worker(0); row.Verb.SetsClock() && int(w) < g.Workers; w++ {
			if start, refusal := g.Do(ctx, p, row.Verb.On(w)); refusal == nil {
				starts = append(starts, start)
			}
		}
	}
	s, played, complete := g.searchFor(p), 0, true
	for _, start := range starts {
		limited, stop := context.WithCancel(ctx)
		s.From, s.Progress = start.moves, func(r search.Result) {
			progress(played + r.Schedules)
			if _, rank := g.bestWin(r); rank == 0 || rank > 0 && r.Schedules >= schedulesToImproveAWin || played+r.Schedules >= schedulesToFindAWin {
				stop()
			}
		}
		result, err := s.Run(limited, g.Run)
		stop()
		if errors.Is(err, context.Canceled) {
			err = ctx.Err() // nil, unless it was the player who stopped it
		}
		if moves, rank := g.bestWin(result); rank >= 0 || err != nil {
			return start, moves, err
		}
		played, complete = played+result.Schedules, complete && result.Complete
	}
	if complete && p.finite() {
		return p, nil, ErrLost
	}
	return p, nil, Refusef("From here the search played %d games, and none ended in %s. It cannot play them all.", played, Words(g.Goals...))
}

// searchFor returns a search of the moves that p offers, with no bounds if it needs none.
func (g *Game) searchFor(p Position) search.Search {
	s := search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: g.Lock}}
	s.Workers, s.Lease, s.Faults, s.FaultKinds = g.Workers, lease, 2, g.Means
	if p.finite() {
		s.Preemptions, s.Faults = search.MaxPreemptions, search.MaxFaults
	}
	if p.faultsAreTooLate() {
		s.Faults = 0
	}
	s.Allow = func(o schedule.Option) bool {
		// The search's bounds on Slow would rule out most of what can follow the player's own.
		return (!o.OutOfBounds || p.Uses(Slow)) && (o.Kind != schedule.Slow || p.Offers(Slow)) &&
			(o.Nth == 0 || o.Kind == schedule.Run) && o.Kind != schedule.LoseHandshake // which no button makes
	}
	return s
}

// bestWin returns the moves of a finding and the index of its goal, or -1.
func (g *Game) bestWin(r search.Result) ([]schedule.Move, int) {
	for rank, goal := range g.Goals {
		if i := slices.IndexFunc(r.Findings, func(f search.Finding) bool { return f.Kind == goal }); i >= 0 {
			return r.Findings[i].Schedule.Moves, rank
		}
	}
	return nil, -1
}

// Words returns goals with their articles: "a deadlock or a lost update".
func Words(goals ...analysis.Kind) string {
	var words []string
	for _, goal := range goals {
		words = append(words, strings.NewReplacer("_", " ", "a o", "an o").Replace("a "+string(goal)))
	}
	return strings.Join(words, " or ")
}
