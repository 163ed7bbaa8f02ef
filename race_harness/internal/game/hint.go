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

// A Plan is a whole game, from the start, and the goal that it reaches.
type Plan struct {
	Goal    analysis.Kind
	Actions []Action
}

// Passes reports whether the plan goes on from p.
func (plan Plan) Passes(p Position) bool { return extends(plan.Actions, p.Actions) }

func extends[T comparable](list, start []T) bool {
	return len(list) > len(start) && slices.Equal(list[:len(start)], start)
}

// ErrLost says that every way to go on has been tried.
const ErrLost = Refusal("No moves can win this game any more. Undo, or restart.")

// Hint returns a way to win from p, or a Refusal that says why it has none. It
// keeps to one plan for as long as the player does, since a new search at each
// move could lead round in circles. While it searches, it tells progress how
// many schedules it has played.
func (g *Game) Hint(ctx context.Context, p Position, progress func(schedules int)) (Plan, error) {
	if p.Over() || p.Win() != "" {
		return Plan{}, errOver
	}
	if g.plan.Passes(p) {
		return g.plan, nil
	}
	progress(0)
	p, win, err := g.findWin(ctx, p, progress)
	for moves := win.Schedule.Moves; err == nil && p.Win() == ""; {
		p, err = g.follow(ctx, p, moves)
	}
	if err != nil {
		return Plan{}, err
	}
	g.plan = Plan{p.Win(), p.Actions}
	return g.plan, nil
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
	m := cmp.Or(moves[len(p.moves)], p.options.Default(p.running))
	if m == passTime {
		return g.Do(ctx, p, Tick.On(history.Nobody))
	}
	return g.Do(ctx, p, Action{Verb(m.Kind.String()), m.Worker, m.Nth})
}

// Lost reports whether it is certain that no moves can win from p.
func (g *Game) Lost(ctx context.Context, p Position) (bool, error) {
	if p.Over() || p.Win() != "" || !p.finite() || g.plan.Passes(p) {
		return p.Over() && p.Win() == "", nil
	}
	_, _, err := g.findWin(ctx, p, func(int) {})
	if errors.As(err, new(Refusal)) {
		return errors.Is(err, ErrLost), nil
	}
	return false, err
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
	schedulesToFindAWin    = 2000
	schedulesToImproveAWin = 200 // to one of a goal that the rules prefer
)

// findWin searches with ever more faults. It returns the position to play the
// win from: the search can set a clock only before the race, but a player can later.
func (g *Game) findWin(ctx context.Context, p Position, progress func(int)) (Position, search.Finding, error) {
	starts := []Position{p}
	for _, row := range Verbs {
		for w := history.Worker(0); row.Verb.SetsClock() && int(w) < g.Workers; w++ {
			if start, refusal := g.Do(ctx, p, row.Verb.On(w)); refusal == nil {
				starts = append(starts, start)
			}
		}
	}
	preemptions, rounds := 2, []int{0, 1, 2} // by the number of faults
	if p.faultsAreTooLate() {
		preemptions, rounds = search.MaxPreemptions, []int{0}
	} else if p.finite() {
		preemptions, rounds = search.MaxPreemptions, []int{search.MaxFaults}
	}

	played, covered := 0, "It did not try them all."
	for _, faults := range rounds {
		complete := true
		for _, start := range starts {
			left := faults - (len(start.moves) - len(p.moves))
			if left < 0 {
				break
			}
			result, err := g.search(ctx, start, preemptions, left, func(n int) { progress(played + n) })
			if win, rank := g.bestWin(result); rank >= 0 || err != nil {
				return start, win, err
			}
			played, complete = played+result.Schedules, complete && result.Complete
		}
		if complete && p.finite() {
			return p, search.Finding{}, ErrLost
		} else if complete {
			covered = "It tried all within its bounds: up to 2 switches away from a worker that could go on, and " +
				[...]string{"no further fault.", "1 more fault.", "2 more faults."}[faults]
		}
	}
	return p, search.Finding{}, Refusef("From here the search played %d games, and none ended in %s. %s", played, Words(g.Goals...), covered)
}

// search plays the games from p with the moves that it offers, until it has a
// win, is complete or has played its share.
func (g *Game) search(ctx context.Context, p Position, preemptions, faults int, progress func(int)) (search.Result, error) {
	limited, stop := context.WithCancel(ctx)
	defer stop()
	result, err := search.Search{
		Bounds: search.Bounds{Workers: g.Workers, Increments: 1, Lease: lease, Preemptions: preemptions, Faults: faults, FaultKinds: g.Means},
		Config: sim.Config{Lock: g.Lock}, From: p.moves,
		Allow: func(o schedule.Option) bool {
			// The search's bounds on Slow would rule out most of what can follow the player's own.
			return (!o.OutOfBounds || p.Uses(Slow)) && (o.Kind != schedule.Slow || p.Offers(Slow)) && (o.Nth == 0 || o.Kind == schedule.Run)
		},
		Progress: func(r search.Result) {
			progress(r.Schedules)
			if _, rank := g.bestWin(r); rank == 0 || rank > 0 && r.Schedules >= schedulesToImproveAWin || r.Schedules >= schedulesToFindAWin {
				stop()
			}
		},
	}.Run(limited, g.Run)
	if limited.Err() != nil {
		err = ctx.Err() // nil, unless it was the player who stopped it
	}
	return result, err
}

// bestWin returns a finding and the index of its goal, or -1.
func (g *Game) bestWin(r search.Result) (search.Finding, int) {
	for rank, goal := range g.Goals {
		if i := slices.IndexFunc(r.Findings, func(f search.Finding) bool { return f.Kind == goal }); i >= 0 {
			return r.Findings[i], rank
		}
	}
	return search.Finding{}, -1
}

// Words returns goals with their articles: "a deadlock or a lost update".
func Words(goals ...analysis.Kind) string {
	var words []string
	for _, goal := range goals {
		words = append(words, strings.NewReplacer("_", " ", "a o", "an o").Replace("a "+string(goal)))
	}
	return strings.Join(words, " or ")
}
