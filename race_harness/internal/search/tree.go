package search

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

// A tree is what a search knows: the branches still to play, and enough about
// the games so far to skip those that cannot differ. It skips three kinds.
//
//   - Repeats: a move already made from the same position, at no greater cost.
//   - Twins: of workers that have done nothing yet, only the first may start; of
//     servers that have been sent the same, only the first gets a command first.
//   - Independent commands: a command's effect depends only on Redis and on its
//     sender. If it was made before with those two the same, the position that
//     it leads to is known without playing, whatever the others did meanwhile.
type tree struct {
	Search
	tally
	queues    map[cost][]*branch
	level     cost // of the branches being played
	positions map[uint64]*position
	made      map[edge]bool
	effects   map[inputs]effect
}

type cost struct{ preemptions, faults int }

func (c cost) compare(d cost) int {
	return cmp.Or(cmp.Compare(c.preemptions+c.faults, d.preemptions+d.faults), cmp.Compare(c.faults, d.faults))
}

type position struct {
	schedule.Position
	digest uint64
}

var seed = maphash.MakeSeed()

func digestOf(p schedule.Position) uint64 {
	return maphash.Comparable(seed, struct {
		shared  uint64
		workers [schedule.MaxWorkers]uint64
	}{p.Shared, p.Workers})
}

// A branch is a move, and the moves that lead up to it. The root has no parent
// and no move.
type branch struct {
	parent *branch
	from   *position
	move   schedule.Move
	cost   cost // with the move
}

func (b *branch) path() (moves []schedule.Move) {
	for ; b != nil && b.parent != nil; b = b.parent {
		moves = append(moves, b.move)
	}
	slices.Reverse(moves)
	return moves
}

// An edge is a move from a position, with so many faults spent.
type edge struct {
	from   uint64
	move   schedule.Move
	faults int
}

func (b *branch) edge() edge { return edge{b.from.digest, b.move, b.cost.faults} }

// The inputs are all that one worker's move depends on, and its effect all that
// it changes.
type (
	inputs struct {
		shared, worker uint64
		move           schedule.Move
		faults         int // spent; with fewer, the same failure is a better finding
	}
	effect struct{ shared, worker uint64 }
)

func (b *branch) inputs() (c inputs, ok bool) {
	if b.parent == nil || b.move.Worker == history.Nobody {
		return inputs{}, false
	}
	return inputs{b.from.Shared, b.from.Workers[b.move.Worker], b.move, b.cost.faults}, true
}

// leavesOthersAlone reports whether b, which led to p, reached no other worker,
// as a published message or a push to a list that is waited on would.
func (b *branch) leavesOthersAlone(p *position) bool {
	others := p.Workers
	others[b.move.Worker] = b.from.Workers[b.move.Worker]
	return others == b.from.Workers
}

func newTree(s Search) *tree {
	return &tree{
		Search: s, queues: map[cost][]*branch{{}: {{}}},
		positions: map[uint64]*position{}, made: map[edge]bool{},
		effects: map[inputs]effect{}, tally: tally{findings: map[analysis.Kind]Finding{}},
	}
}

// take returns up to n of the cheapest branches that need playing.
func (tr *tree) take(n int) (batch []*branch) {
	for len(batch) < n {
		queue := tr.queues[tr.level]
		if len(queue) == 0 {
			if len(batch) > 0 {
				break
			}
			delete(tr.queues, tr.level)
			if len(tr.queues) == 0 {
				break
			}
			tr.level = slices.MinFunc(slices.Collect(maps.Keys(tr.queues)), cost.compare)
			continue
		}
		b := queue[0]
		tr.queues[tr.level] = queue[1:]
		if tr.repeats(b) {
			continue
		}
		tr.mark(b)
		if known := tr.predict(b); known != nil {
			tr.enqueue(b, known, schedule.Move{})
		} else {
			batch = append(batch, b)
		}
	}
	return batch
}

// repeats reports whether b's move has been made before.
func (tr *tree) repeats(b *branch) bool { return b.parent != nil && tr.made[b.edge()] }

func (tr *tree) mark(b *branch) {
	if b.parent != nil && !tr.KeepRepeats {
		tr.made[b.edge()] = true
	}
}

// predict returns the position that b leads to, if that is known unplayed.
func (tr *tree) predict(b *branch) *position {
	c, ok := b.inputs()
	e, known := tr.effects[c]
	if !ok || !known || tr.KeepIndependent {
		return nil
	}
	next := b.from.Position
	next.Shared, next.Workers[b.move.Worker] = e.shared, e.worker
	return tr.positions[digestOf(next)]
}

// price returns what has been spent after an option, and whether the search
// takes that option.
func (s *Search) price(p schedule.Position, o schedule.Option, running history.Worker, spent cost) (cost, bool) {
	if p.Preempts(o.Move, running) {
		spent.preemptions++
	}
	if o.Costly {
		spent.preemptions++
	}
	if o.Kind.IsFault() {
		spent.faults++
	}
	if s.Allow != nil {
		o.OutOfBounds = !s.Allow(o)
	}
	wanted := !o.OutOfBounds && (s.KeepTwins || !o.Twin) && (!o.Kind.IsFault() || slices.Contains(s.FaultKinds, o.Kind))
	return spent, wanted && spent.preemptions <= s.Preemptions && spent.faults <= s.Faults
}

// freeMove returns a move from p that costs nothing and has not been made.
func (tr *tree) freeMove(p schedule.Position, running history.Worker, spent cost) (schedule.Move, bool) {
	digest := digestOf(p)
	for _, o := range p.Options {
		if c, ok := tr.price(p, o, running, spent); ok && c == spent && !tr.made[edge{digest, o.Move, c.faults}] {
			return o.Move, true
		}
	}
	return schedule.Move{}, false
}

// enqueue queues the moves from the position that b leads to, all but one.
func (tr *tree) enqueue(b *branch, p *position, except schedule.Move) {
	for _, o := range p.Options {
		c, ok := tr.price(p.Position, o, b.running(), b.cost)
		if ok && o.Move != except && !tr.made[edge{p.digest, o.Move, c.faults}] {
			tr.queues[c] = append(tr.queues[c], &branch{parent: b, from: p, move: o.Move, cost: c})
		}
	}
}

func (b *branch) running() history.Worker {
	if b.parent == nil {
		return history.Nobody
	}
	return b.move.Running()
}

// grow takes in the positions of a game that was played from b.
func (tr *tree) grow(b *branch, g game) {
	for i, reached := range g.positions {
		digest := digestOf(reached)
		p := tr.positions[digest]
		if p == nil {
			p = &position{reached, digest}
			tr.positions[digest] = p
		}
		if c, ok := b.inputs(); ok && b.leavesOthersAlone(p) {
			tr.effects[c] = effect{p.Shared, p.Workers[b.move.Worker]}
		}
		if i == len(g.moves) {
			tr.enqueue(b, p, schedule.Move{})
			return
		}
		tr.enqueue(b, p, g.moves[i])
		b = &branch{parent: b, from: p, move: g.moves[i], cost: b.cost}
		if tr.repeats(b) {
			return // an earlier game of this batch went the same way
		}
		tr.mark(b)
	}
}
