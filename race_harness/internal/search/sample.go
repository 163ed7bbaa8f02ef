package search

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// A lock that acts by chance never plays the same game twice, so its games
// cannot be listed; nor can those of bounds that are too wide for the memory.
// This many are drawn at random instead.
const samples = 2000

// A sampler plays one random game within the search's bounds. It decides
// beforehand at which steps to preempt, delay and strike, as the PCT scheduler
// does, since a coin tossed at every move would spend everything on the first
// few. A step is a command that is not a repeated poll.
type sampler struct {
	*Search
	random *rand.Rand
	steps  int // of a game with no fault

	step                 int
	preemptAt, strikeAt  []int
	slowAt, wakeAt       int
	slowsWork, wakeDrawn bool
	spent                cost
}

func (s *Search) newSampler(seed, steps int) *sampler {
	p := &sampler{Search: s, random: rand.New(rand.NewPCG(uint64(seed), 0)), steps: steps, slowAt: -1}
	draw := func(n, from, within int) (at []int) {
		for range n {
			at = append(at, from+p.random.IntN(within))
		}
		slices.Sort(at)
		return at
	}
	p.preemptAt = draw(p.random.IntN(min(s.Preemptions, 3)+1), 1, steps+steps/2)
	if s.Faults > 0 && p.random.IntN(8) > 0 {
		p.strikeAt = draw(1+p.random.IntN(s.Faults), 0, steps)
	}
	if p.random.IntN(4) == 0 {
		p.slowsWork = p.random.IntN(2) == 0
		p.slowAt = 1 + p.random.IntN(steps)
		if p.slowsWork { // the fault should come soon after the first renewal
			p.slowAt, p.strikeAt = 0, draw(len(p.strikeAt), steps/s.Workers/s.Increments/2, 6)
		}
	}
	return p
}

func (p *sampler) play(ctx context.Context) game {
	return p.record(ctx, func(g *schedule.Execution, observe func(cost)) {
		for len(g.Options()) > 0 {
			here := schedule.Position{Options: g.Options()}
			o := p.choose(g, here)
			p.spent, _ = p.price(here, o, g.Running(), p.spent)
			if o.Kind == schedule.Begin || o.Kind == schedule.Run && !g.RepeatsPoll(o.Worker) {
				p.step++
			}
			g.Make(o.Move)
			observe(p.spent)
		}
	})
}

func (p *sampler) choose(g *schedule.Execution, here schedule.Position) schedule.Option {
	usual := here.Default(g.Running())
	among := func(keep func(schedule.Option) bool) []schedule.Option {
		return slices.DeleteFunc(slices.Clone(here.Options), func(o schedule.Option) bool {
			_, affordable := p.price(here, o, g.Running(), p.spent)
			return !affordable || !keep(o)
		})
	}
	pick := func(options []schedule.Option) schedule.Option { return options[p.random.IntN(len(options))] }

	wakes := among(func(o schedule.Option) bool { return o.Kind == schedule.Wake })
	if len(wakes) > 0 && !p.wakeDrawn {
		p.wakeAt, p.wakeDrawn = p.step+p.random.IntN(p.steps/p.Workers+3), true
	}
	faults := among(func(o schedule.Option) bool { return o.Kind.IsFault() })
	slows := among(func(o schedule.Option) bool {
		return o.Kind == schedule.Slow && o.Worker == usual.Worker && (!p.slowsWork || g.Held(o.Worker)[0].Kind == history.Write)
	})
	others := among(func(o schedule.Option) bool { return o.Kind == schedule.Run && o.Move != usual })
	switch {
	case len(slows) > 0 && p.slowAt >= 0 && p.step >= p.slowAt:
		return slows[0]
	case len(faults) > 0 && len(p.strikeAt) > 0 && p.step >= p.strikeAt[0]:
		p.strikeAt = p.strikeAt[1:]
		own := slices.DeleteFunc(slices.Clone(faults), func(o schedule.Option) bool { return o.Worker != usual.Worker })
		if len(own) > 0 {
			return pick(own)
		}
		return pick(faults)
	case len(wakes) > 0 && p.step >= p.wakeAt:
		p.wakeDrawn = false
		return pick(wakes)
	case len(others) > 0 && len(p.preemptAt) > 0 && p.step >= p.preemptAt[0]:
		p.preemptAt = p.preemptAt[1:]
		return pick(others)
	default:
		return schedule.Option{Move: usual}
	}
}
