package game

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A Plan is what the search made of a position.
type Plan struct {
	Goal    analysis.Kind // empty if it found no win
	Actions []Action      // a whole game that wins, from the start
	// Coverage says what was searched, if no win was found.
	Coverage string
}

// A hint's searches are limited in schedules, not in time, so that every
// machine gives the same hints.
var schedulesToFindAWin = [...]int{1000, 4000, 500} // by the number of faults

const schedulesToImproveAWin = 200

// Hint returns a way to win from p. It keeps to one plan for as long as the
// player does, since a new search at each move could lead round in circles.
// While it searches, it tells progress how many schedules it has played.
func (g *Game) Hint(ctx context.Context, p Position, progress func(schedules int)) (plan Plan, err error) {
	switch {
	case p.Over() || p.Win() != "":
		return plan, errOver
	case g.plan.Goal == "" || !hasPrefix(g.plan.Actions, p.Actions, equal):
		progress(0)
		g.plan, err = g.findPlan(ctx, p, progress)
	}
	return g.plan, err
}

// findPlan searches with ever more faults.
func (g *Game) findPlan(ctx context.Context, p Position, progress func(int)) (Plan, error) {
	// The search can set a clock only before the race, but a player can later.
	starts := []Position{p}
	for w := range history.Worker(g.Workers) {
		if skew := (Action{Verb: Skew, Worker: w}); p.Check(skew) == nil {
			skewed, err := g.Do(ctx, p, skew)
			if err != nil {
				return Plan{}, err
			}
			starts = append(starts, skewed)
		}
	}

	s := search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: g.Lock}}
	s.Workers, s.Lease, s.FaultKinds = g.Workers, lease, g.Means
	played, covered := 0, -1
	for faults := range schedulesToFindAWin {
		complete := true
		for _, start := range starts {
			s.From, s.Faults = begun(start.moves), faults-(len(start.moves)-len(p.moves))
			if s.Faults < 0 {
				continue
			}
			result, err := g.search(ctx, s, func(n int) { progress(played + n) })
			if err != nil {
				return Plan{}, err
			}
			if win, ok := g.bestWin(result); ok {
				return g.planFor(ctx, start, win)
			}
			played, complete = played+result.Schedules, complete && result.Complete
		}
		if complete {
			covered = faults
		}
	}
	return Plan{Coverage: g.coverage(p, played, s.Preemptions, covered)}, nil
}

// coverage says how far the search got. It finished with up to so many faults.
func (g *Game) coverage(p Position, played, preemptions, faults int) string {
	var goals []string
	for _, goal := range g.Goals {
		goals = append(goals, Words(goal))
	}
	text := fmt.Sprintf("From this position the search played %d schedules, and none ended in %s. ", played, strings.Join(goals, " or "))
	if faults < 0 {
		return text + "It did not try them all."
	}
	text += fmt.Sprintf("It tried all within its bounds: up to %d preemptions (switches away from a worker that could go on) and %s.",
		preemptions, [...]string{"no further fault", "1 more fault", "2 more faults"}[faults])
	if slices.ContainsFunc(p.moves, func(m schedule.Move) bool { return m.Kind == schedule.Slow }) {
		text += " After a slow command, it tries a fault only once a watchdog has renewed the lock."
	}
	return text
}

// search runs s until it is complete, or has played its share of schedules.
func (g *Game) search(ctx context.Context, s search.Search, progress func(int)) (search.Result, error) {
	limited, stop := context.WithCancel(ctx)
	defer stop()
	s.Progress = func(r search.Result) {
		progress(r.Schedules)
		if _, won := g.bestWin(r); r.Schedules >= schedulesToFindAWin[s.Faults] || won && r.Schedules >= schedulesToImproveAWin {
			stop()
		}
	}
	result, err := s.Run(limited, g.Run)
	if limited.Err() != nil {
		err = ctx.Err() // nil, unless it was the player who stopped it
	}
	return result, err
}

func (g *Game) bestWin(r search.Result) (search.Finding, bool) {
	for _, goal := range g.Goals {
		if i := slices.IndexFunc(r.Findings, func(f search.Finding) bool { return f.Kind == goal }); i >= 0 {
			return r.Findings[i], true
		}
	}
	return search.Finding{}, false
}

// planFor turns a finding's moves into actions, with one Wait for a run of polls.
func (g *Game) planFor(ctx context.Context, p Position, f search.Finding) (Plan, error) {
	moves, err := g.spellOut(ctx, f.Schedule.Moves)
	for err == nil && p.Win() == "" && len(p.moves) < len(moves) {
		waited, refusal := g.Do(ctx, p, Action{Verb: Wait, Worker: history.Nobody})
		if refusal == nil && waited.Notes == nil && hasPrefix(moves, waited.moves, equal) && len(waited.moves) > len(p.moves) {
			p = waited
		} else {
			p, err = g.Do(ctx, p, actionFor(moves[len(p.moves)]))
		}
	}
	if err == nil && p.Win() == "" {
		err = errChance
	}
	return Plan{Goal: p.Win(), Actions: p.Actions}, err
}

// spellOut replaces a schedule's default moves by what they stand for.
func (g *Game) spellOut(ctx context.Context, short []schedule.Move) (moves []schedule.Move, err error) {
	_, err = g.play(ctx, new(history.History), func(race *schedule.Execution) {
		for _, m := range short {
			if here := race.Position(); m.Kind == schedule.Default && len(here.Options) > 0 {
				m = here.Default(race.Running())
			}
			race.Follow([]schedule.Move{m})
			if m != begin {
				moves = append(moves, m)
			}
		}
	})
	return moves, err
}

// Words returns a goal with its article: "a lost update".
func Words(goal analysis.Kind) string {
	if goal == analysis.Overlap {
		return "an overlap"
	}
	return "a " + strings.ReplaceAll(string(goal), "_", " ")
}
