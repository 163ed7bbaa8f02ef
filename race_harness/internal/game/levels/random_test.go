package levels_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

func TestAPlayerWhoStraysIsToldTheTruth(t *testing.T) { playAtRandom(t, 12, 13, 20) }

// rareOpenings lead to positions that chance seldom does: a waiter that sleeps
// while time stands still, and renewals that queue behind a late command.
var rareOpenings = map[string]string{"failover": "a,b", "silence-the-watchdog": "a,slow-a,stall-a,wait"}

// playAtRandom plays a game of each level for each seed in a range.
func playAtRandom(t *testing.T, firstSeed, endSeed uint64, schedules int) {
	for i, l := range levels.All {
		t.Run(l.Name, func(t *testing.T) {
			t.Parallel()
			for seed := firstSeed; seed < endSeed; seed++ {
				opening := ""
				if seed%4 == 0 {
					opening = rareOpenings[l.Name]
				}
				_, g, start := open(t, l.Name, opening)
				player := &player{t: t, level: l, game: g, schedules: schedules, random: rand.New(rand.NewPCG(seed, uint64(i)))}
				player.play(start)
			}
		})
	}
}

// A player presses buttons at random, and checks all that it is told.
type player struct {
	t         *testing.T
	level     levels.Level
	game      *game.Game
	random    *rand.Rand
	schedules int  // that it spends on doubting that a game is lost
	lost      bool // it has been told so
}

const movesInAGame = 14

func (pl *player) play(p game.Position) {
	for pl.checkEnding(p); !p.Over() && p.Win() == "" && len(p.Actions) < movesInAGame; pl.checkEnding(p) {
		if pl.random.IntN(6) == 0 || !p.Offers(game.Stall) { // with no stall, a hint costs little
			pl.checkHint(p)
		}
		next := pl.checkButtons(p)
		require.NotEmpty(pl.t, next, "every button is refused in %s", link(p))
		p = next[pl.random.IntN(len(next))]
	}
}

func link(p game.Position) string {
	var moves []string
	for _, a := range p.Actions {
		moves = append(moves, strings.ReplaceAll(a.String(), " ", "-"))
	}
	return "#game=" + strings.Join(moves, ",")
}

// checkButtons presses each, and returns where they lead: a Run several times
// over, so that games get somewhere.
func (pl *player) checkButtons(p game.Position) (reached []game.Position) {
	t, board := pl.t, pl.level.Tell(p).Board
	for _, row := range game.Verbs {
		for w, worker := range board.Workers {
			for a := row.Verb.On(history.Worker(w)); a.Nth == 0 || a.Verb == game.Run && a.Nth < len(worker.Next); a.Nth++ {
				next, err := pl.game.Do(t.Context(), p, a)
				require.Equal(t, err, pl.game.Check(t.Context(), p, a), "%s after %s", a, link(p))
				if err != nil {
					require.ErrorAs(t, err, new(game.Refusal))
					continue
				}
				turn := pl.level.Tell(p, next)
				assert.True(t, turn.Told < len(turn.Story.Frames) || turn.Notes != nil, "nothing is said of the last move of %s", link(next))
				if reached = append(reached, next); a.Verb != game.Run {
					continue
				}
				reached = append(reached, next, next)
				if a.Nth < len(worker.Next) {
					assert.Equal(t, worker.Next[a.Nth].Label, commandOf(a.Worker, p, next), "the last move of %s", link(next))
				}
			}
		}
	}
	return reached
}

// commandOf returns the commands of w's that Redis ran between two positions.
func commandOf(w history.Worker, from, to game.Position) (label string) {
	for _, e := range to.History.Events[len(from.History.Events):] {
		if e.Worker == w && e.Kind.IsCommand() {
			label += view.Label(to.History.Setup, e)
		}
	}
	return label
}

func (pl *player) checkHint(p game.Position) {
	t := pl.t
	plan, err := pl.level.Hint(t.Context(), pl.game, p, quietly)
	switch {
	case err == nil:
		end := follow(t, pl.game, p, plan)
		assert.True(t, end.Win() != "" || pl.level.FairTry(end, 0), link(end))
		pl.checkEnding(end)
	case pl.level.BestTry != nil:
		assert.EqualError(t, err, pl.level.Lesson)
	default:
		require.ErrorAs(t, err, new(game.Refusal))
		assert.Equal(t, errors.Is(err, game.ErrLost), strings.Contains(err.Error(), "Undo"))
		pl.checkNoWin(p, err.Error())
	}
}

// checkNoWin searches with all of the level's moves, and beyond a hint's bounds.
func (pl *player) checkNoWin(p game.Position, told string) {
	starts := []game.Position{p}
	for w := range history.Worker(pl.game.Workers) {
		if skewed, err := pl.game.Do(pl.t.Context(), p, game.Verb("skew").On(w)); err == nil {
			starts = append(starts, skewed)
		}
	}
	for _, start := range starts {
		ctx, stop := context.WithCancel(pl.t.Context())
		defer stop()
		result, err := search.Search{
			Bounds: search.Bounds{Workers: 2, Increments: 1, Lease: p.Schedule.Lease, Preemptions: 3, Faults: 2, FaultKinds: pl.game.Means},
			Config: sim.Config{Lock: pl.game.Lock}, From: start.Schedule.Moves,
			Allow: func(o schedule.Option) bool { return o.Kind != schedule.Slow || p.Offers(game.Slow) && !o.OutOfBounds },
			Progress: func(r search.Result) {
				if r.Schedules >= pl.schedules {
					stop()
				}
			},
		}.Run(ctx, pl.game.Run)
		if ctx.Err() == nil {
			require.NoError(pl.t, err)
		}
		for _, f := range result.Findings {
			assert.NotContains(pl.t, pl.game.Goals, f.Kind, "%s is told %q, but %s wins", link(p), told, f.Schedule)
		}
	}
}

func (pl *player) checkEnding(p game.Position) {
	t := pl.t
	ending := pl.level.Ending(t.Context(), pl.game, p, 0)
	switch {
	case p.Win() != "":
		assert.False(t, pl.lost, "%s wins, after it was called lost", link(p))
		assert.Equal(t, pl.level.Lesson, ending)
		assert.Regexp(t, wins[pl.level.Name], outline(p), link(p))
	case strings.Contains(ending, "Undo") && !pl.lost:
		pl.lost = true
		pl.checkNoWin(p, ending)
	case ending == pl.level.Lesson:
		assert.Positive(t, p.Verdict.Refusals, link(p))
	}
}

// wins has what each level's goal and lesson say of a game that wins, as a
// pattern for its outline. A capital is a worker, and X is the one who does the harm.
var wins = map[string]string{
	"lost-update":          `^X:in Y:in (.:read0 ){2}Y:write1 X:write1 $|^Y:in X:in (.:read0 ){2}Y:write1 X:write1 $`,
	"dead-holder":          `^(Y:\w+ )*X:in (X:\w+ )*X:crash $`,
	"fast-clock":           `^.:skew (.:(in|read0) ){4}Y:write1 X:write1 $`,
	"wrong-lock":           `X:stall .*expiry `,
	"check-then-delete":    `X:in .*X:stall .*expiry `,
	"outlive-the-lease":    `X:stall .*expiry .*X:write1 |Y:stall .*expiry .*Y:write1 `,
	"silence-the-watchdog": `X:stall .*expiry .*X:write1 |Y:stall .*expiry .*Y:write1 `,
	"two-inside":           `Y:in .*X:in $`,
	"failover":             `^(.:(in|read0|write1) )+.:forget (.:(in|read0|write1|forget) )+$`,
}

// outline returns the events of a won game that its closing words speak of.
func outline(p game.Position) (text string) {
	win, _ := p.Verdict.First(p.Win())
	words := map[history.Kind]string{
		history.Locked: "in", history.Read: "read", history.Write: "write", history.Crashed: "crash",
		history.Stalled: "stall", history.Slowed: "slow", history.Skewed: "skew", history.Forgot: "forget",
	}
	for _, e := range p.History.Events {
		word := words[e.Kind]
		if slices.Contains([]history.Kind{history.Read, history.Write}, e.Kind) {
			word += fmt.Sprint(e.Number)
		}
		switch {
		case e.Kind == history.Expired:
			text += "expiry "
		case word != "" && e.Worker == win.By:
			text += "X:" + word + " "
		case word != "":
			text += "Y:" + word + " "
		}
	}
	return text
}
