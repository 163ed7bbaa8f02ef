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
		// An s1 deadlock ends after five leases, even if a key is still to expire.
		for s.s1 && len(g.options) > 0 && g.world.Now() >= g.digest.lastProgress+g.world.Patience() {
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
	for i, m := range moves {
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
