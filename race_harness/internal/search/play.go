package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A game is one schedule, played out.
type game struct {
	findings, bugs []Finding
	commands       int  // that were served
	rested         bool // a worker that polls without sleeping was made to rest
	err            error

	// If it was played from a branch:
	positions []schedule.Position // from the branch's move on
	moves     []schedule.Move     // between those positions
}

// playAll plays n games on all cores. It starts none after one has failed, since
// a lock that hangs takes seconds to give up on.
func playAll(n int, play func(i int) game) []game {
	games := make([]game, n)
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error {
			games[i] = play(i)
			if errors.Is(games[i].err, schedule.ErrDiverged) {
				return nil
			}
			return games[i].err
		})
	}
	_ = group.Wait() // the caller wants the earliest game's error, not the quickest's
	return games
}

// record has player play a game from s.From on, and keeps its failures. After
// each move, player calls observe with what it has spent.
func (s *Search) record(ctx context.Context, player func(g *schedule.Execution, observe func(cost))) (out game) {
	var (
		h      history.History
		played schedule.Schedule
		spent  cost
	)
	cfg := s.Config
	cfg.Observe = func(setup history.Setup, e history.Event) {
		h.Setup, h.Events = setup, append(h.Events, e)
		if e.Kind.IsCommand() {
			out.commands++
		}
	}
	collect := func(v analysis.Verdict, moves schedule.Schedule) {
		here := Finding{
			Schedule: moves, Preemptions: spent.preemptions, Faults: spent.faults, Verdict: v,
			History: history.History{Setup: h.Setup, Events: slices.Clip(h.Events)},
		}
		for _, f := range v.Firsts[len(out.findings):] {
			here.Kind = f.Kind
			out.findings = append(out.findings, here)
		}
		for _, bug := range v.Bugs[len(out.bugs):] {
			here.Kind, here.Bug = bug.Failure.Kind, bug.Cause
			out.bugs = append(out.bugs, here)
		}
	}
	v, err := schedule.Play(ctx, s.run, cfg, s.blank(), func(g *schedule.Execution) {
		if g.Follow(s.From) {
			g.StopsAtHandshakes = s.Faults > 0 && s.tries(schedule.LoseHandshake)
			player(g, func(c cost) {
				spent, out.rested = c, out.rested || g.Resting()
				collect(g.Verdict(), g.Schedule())
			})
		}
		played = g.Schedule()
	})
	switch {
	case errors.As(err, new(sim.SettingError)), ctx.Err() != nil:
		return game{err: cmp.Or(ctx.Err(), err)}
	case err != nil && played.Lock != "":
		return game{err: fmt.Errorf("in schedule %s: %w", played, err)}
	case err != nil:
		return game{err: err}
	case v.Livelocked:
		return game{err: fmt.Errorf("in schedule %s: livelock: the lock keeps changing hands, but no write lands", played)}
	case v.Deadlocked:
		collect(v, played)
	}
	return out
}

// play follows a branch, then makes free moves until the game is over or every
// one has been made from there before. It only reads the tree.
func (tr *tree) play(ctx context.Context, b *branch) game {
	var (
		positions []schedule.Position
		moves     []schedule.Move
	)
	out := tr.record(ctx, func(g *schedule.Execution, observe func(cost)) {
		if !b.follow(g) {
			return
		}
		for running := b.running(); ; {
			observe(b.cost)
			here := g.Position()
			positions = append(positions, here)
			next, ok := tr.freeMove(here, running, b.cost)
			if !ok {
				return
			}
			g.Make(next)
			moves, running = append(moves, next), next.Running()
		}
	})
	out.positions, out.moves = positions, moves
	return out
}

// follow makes the moves up to b's and with it. It reports false if they lead
// somewhere else than they did before.
func (b *branch) follow(g *schedule.Execution) bool {
	if b.parent == nil {
		return true
	}
	if !g.Follow(b.parent.path()) {
		return false
	}
	if digestOf(g.Position()) != b.from.digest {
		g.Diverged("the same moves led somewhere else")
		return false
	}
	return g.Follow([]schedule.Move{b.move})
}
