package schedule

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// ErrDiverged means that a lock, given the same moves, did something else.
var ErrDiverged = errors.New("the replay diverged")

// Replay plays a schedule and returns its history.
func Replay(ctx context.Context, run sim.Runner, cfg sim.Config, s Schedule) (history.History, error) {
	var h history.History
	cfg.Observe = func(setup history.Setup, e history.Event) { h.Setup, h.Events = setup, append(h.Events, e) }
	_, err := Play(ctx, run, cfg, s, func(g *Execution) {
		followed := g.Follow(s.Moves)
		if followed && g.played.Trace != s.Trace {
			g.Diverged("the lock sent other commands than were recorded")
		}
		// A deadlock's string may end before every waiter has had its time to ask
		// again. An s1 string ends after five leases, even if a key is still to expire.
		for len(g.options) > 0 && (g.world.Overdue() && g.options[0].Kind == Wait || s.s1 && g.world.Now() >= g.digest.lastProgress+g.world.Patience()) {
			g.Make(Move{})
		}
	})
	if err != nil {
		return history.History{}, err
	}
	return h, nil
}

// Follow makes moves that were possible before. If one no longer is, it ends
// the game with ErrDiverged and reports false.
func (g *Execution) Follow(moves []Move) bool {
	stops := g.StopsAtHandshakes
	defer func() { g.StopsAtHandshakes = stops }()
	for i, m := range moves {
		if m.Kind == LoseHandshake {
			for g.StopsAtHandshakes = true; m.Nth > 0 && g.handshake != nil; m.Nth-- {
				g.Make(Move{})
			}
		}
		g.StopsAtHandshakes = stops || i+1 < len(moves) && moves[i+1].Kind == LoseHandshake
		made := g.Make(m)
		if !made {
			g.Diverged(fmt.Sprintf("move %d of %d cannot be made", i+1, len(moves)))
			return false
		}
	}
	return true
}

// Diverged ends the game with ErrDiverged.
func (g *Execution) Diverged(how string) {
	g.world.Fail(fmt.Errorf("%w: %s; either the lock has changed, or it acts by chance "+
		"(a random retry delay, two timers due at once, map order, or state kept between runs)", ErrDiverged, how))
}
