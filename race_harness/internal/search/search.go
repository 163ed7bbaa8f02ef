// Package search plays every game of a lock, within bounds, and keeps the
// shortest that ends in each kind of failure, and in each bug. It knows no
// scenario and no lock.
//
// Lock code cannot be copied or wound back, so each game is played from the
// start: it follows known moves to where it branches off, then goes on with
// moves that cost nothing. A preemption or a fault costs one, and the cheapest
// branches are played first. A lock that acts by chance is sampled as well.
package search

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// Bounds say how far a search goes.
type Bounds struct {
	Workers     int
	Increments  int
	Lease       time.Duration
	Preemptions int
	Faults      int
	FaultKinds  []schedule.Kind
}

// The limits of a search, beside those of a game.
const (
	MaxPreemptions = 1000 // more than any game has moves to spend them on
	MaxFaults      = 10
)

// DefaultBounds finds the flaw of every lesson but v1-unchecked's own.
func DefaultBounds() Bounds {
	return Bounds{
		Workers: 2, Increments: 1, Lease: time.Second, Preemptions: 2, Faults: 1,
		FaultKinds: []schedule.Kind{schedule.Stall, schedule.Crash, schedule.Drop, schedule.Lose, schedule.Skew, schedule.Lag},
	}
}

// ParseFaultKinds reads names such as "stall". Letter case does not matter.
func ParseFaultKinds(names []string) (kinds []schedule.Kind, err error) {
	if len(names) == 0 {
		names = []string{""}
	}
	var known []string
	for _, kind := range schedule.Faults {
		known = append(known, kind.String())
	}
	for _, name := range names {
		i := slices.Index(known, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, sim.Settingf("unknown fault kind %q: choose from %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(kinds, schedule.Faults[i]) {
			kinds = append(kinds, schedule.Faults[i])
		}
	}
	return kinds, nil
}

// A Search is a lock and the bounds to search it within.
type Search struct {
	Bounds
	Config sim.Config // its Lock and HangLimit
	// From is moves already made. They count against no bound.
	From []schedule.Move
	// Allow, if set, says which moves are tried, in place of Option.OutOfBounds.
	Allow func(schedule.Option) bool
	// Deepen has a search that is finished go on to larger games, for their bugs.
	Deepen bool
	// Progress is called now and then with the result so far.
	Progress func(Result)

	// Each of these turns off one way of skipping games that cannot differ.
	KeepRepeats, KeepSymmetric, KeepIndependent bool

	run   sim.Runner
	limit int // of the schedules to play, if it is not 0
}

// Games are played this many at a time and then taken in, in order, so that
// the result does not depend on the number of cores.
const batchSize = 48

// Run searches until no game is left, or ctx's deadline passes.
func (s Search) Run(ctx context.Context, run sim.Runner) (Result, error) {
	if err := s.check(); err != nil {
		return Result{}, err
	}
	s.run = run
	result := Result{Covered: -1, Reasons: []string{outOfTime}}
	err := s.calibrate(ctx)
	if err == nil {
		result, err = s.pass(ctx)
	}
	if err == nil && s.Deepen {
		err = s.deepen(ctx, &result)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = nil
	}
	return result, err
}

// pass searches within s's own bounds.
func (s Search) pass(ctx context.Context) (Result, error) {
	tr := newTree(s)
	err := tr.explore(ctx)
	if err == nil && (tr.diverged || tr.full) {
		err = tr.sample(ctx)
	}
	return tr.result(err == nil), err
}

// deeper is the games that a search goes on to, and how many schedules each may
// take. That is not a time, so that every machine finds the same. Many bugs need
// a worker to come back for the lock; those that also need many preemptions are
// in reach only with no fault.
var deeper = []struct{ increments, preemptions, faults, schedules int }{{2, 6, 0, 2500}, {2, 2, 1, 1500}}

// Deeper returns the searches that Deepen goes on to, the longest last.
func (s Search) Deeper() (searches []Search) {
	for _, d := range deeper {
		s.Increments, s.Preemptions, s.Faults, s.limit = d.increments, d.preemptions, d.faults, d.schedules
		searches = append(searches, s)
	}
	return searches
}

func (s Search) deepen(ctx context.Context, r *Result) error {
	for _, s := range s.Deeper() {
		if progress := s.Progress; progress != nil {
			s.Progress = func(more Result) { progress(r.with(s.Bounds, more)) }
		}
		more, err := s.pass(ctx)
		if *r = r.with(s.Bounds, more); err != nil {
			return err
		}
	}
	return nil
}

func (s *Search) calibrate(ctx context.Context) (err error) {
	cfg := s.Config
	cfg.Workers, cfg.Increments, cfg.Lease = s.Workers, s.Increments, s.Lease
	s.Config.Lock, err = sim.Calibrate(ctx, s.run, cfg)
	return err
}

// explore plays every branch. One that does not lead where it led before is
// dropped: the lock acts by chance.
func (tr *tree) explore(ctx context.Context) error {
	for batch := tr.take(batchSize); len(batch) > 0; batch = tr.take(batchSize) {
		if tr.full = tr.size() > maxSize; tr.full || tr.spent() {
			tr.cut = true
			break
		}
		for i, g := range playAll(len(batch), func(i int) game { return tr.play(ctx, batch[i]) }) {
			switch {
			case errors.Is(g.err, schedule.ErrDiverged):
				tr.diverged = true
			case g.err != nil:
				return g.err
			default:
				tr.add(g)
				tr.grow(batch[i], g)
			}
		}
		tr.report()
	}
	return nil
}

func (tr *tree) sample(ctx context.Context) error {
	tr.sampling = true
	calm := (&sampler{Search: &tr.Search, slowAt: -1}).play(ctx)
	for first := 0; calm.err == nil && first < samples && !tr.spent(); first += batchSize {
		for _, g := range playAll(batchSize, func(i int) game { return tr.newSampler(first+i, calm.commands+1).play(ctx) }) {
			if g.err != nil {
				return g.err
			}
			tr.add(g)
		}
		tr.report()
	}
	return calm.err
}

// spent reports whether the search has played all the schedules that it may. A
// lock that acts by chance has half of them kept for its samples.
func (tr *tree) spent() bool {
	return tr.limit > 0 && (tr.games >= tr.limit || tr.diverged && !tr.sampling && tr.games >= tr.limit/2)
}

func (tr *tree) report() {
	if tr.Progress != nil {
		tr.Progress(tr.result(false))
	}
}

func (s Search) check() error {
	switch {
	case s.Preemptions < 0 || s.Preemptions > MaxPreemptions:
		return sim.Settingf("preemptions: got %d, want 0 to %d", s.Preemptions, MaxPreemptions)
	case s.Faults < 0 || s.Faults > MaxFaults:
		return sim.Settingf("faults: got %d, want 0 to %d", s.Faults, MaxFaults)
	}
	return s.blank().Check()
}

// blank is the schedule of a game with no moves.
func (s Search) blank() schedule.Schedule {
	return schedule.Schedule{Lock: s.Config.Lock.Name, Workers: s.Workers, Increments: s.Increments, Lease: s.Lease}
}
