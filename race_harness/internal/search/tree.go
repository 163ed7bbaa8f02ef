package search

import (
	"cmp"
	"hash/maphash"
	"iter"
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
//   - Symmetric moves: of workers that have done nothing yet, only the first may start; of
//     servers that have been sent the same, only the first gets a command first.
//   - Independent commands: a command's effect depends only on Redis and on its
//     sender. If it was made before with those two the same, the position that
//     it leads to is known without playing, whatever the others did meanwhile.
type tree struct {
	Search
	tally
	queues         map[cost][]fork
	ready          []*branch // those of the fork that is being taken
	forks, options int       // that have been kept
	level          cost      // of the branches being played
	positions      map[uint64]*position
	made           map[edge]bool
	effects        map[inputs]effect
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

// A fork stands for all the branches of one cost from a position, but one. Most
// are never played, so they are listed only when their turn comes.
type fork struct {
	to     *branch // that leads there
	at     *position
	except schedule.Move
}

// size estimates the bytes that the tree takes up.
func (tr *tree) size() int {
	return 200*len(tr.positions) + 32*tr.options + 100*tr.forks + 170*len(tr.made) + 130*len(tr.effects)
}

// A tree stops growing at this size. Go's garbage collector needs as much again.
const maxSize = 350 << 20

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
	if b.parent == nil || b.move.Worker == history.Nobody || b.from.Options[0].Kind == schedule.Pass {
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
		Search: s, queues: map[cost][]fork{}, ready: []*branch{{}},
		positions: map[uint64]*position{}, made: map[edge]bool{},
		effects: map[inputs]effect{}, tally: tally{findings: map[analysis.Kind]Finding{}, bugs: map[analysis.Cause]Finding{}},
	}
}

// take returns up to n of the cheapest branches that need playing.
func (tr *tree) take(n int) (batch []*branch) {
	for len(batch) < n {
		if len(tr.ready) == 0 {
			if !tr.openFork(len(batch) == 0) {
				break
			}
			continue
		}
		b := tr.ready[0]
		tr.ready = tr.ready[1:]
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

// openFork lists the branches of the next fork, and reports whether there is one.
// It goes on to the next cost only if told to, when all games of this one are in.
func (tr *tree) openFork(nextLevel bool) bool {
	if len(tr.queues[tr.level]) == 0 {
		delete(tr.queues, tr.level)
		if !nextLevel || len(tr.queues) == 0 {
			return false
		}
		tr.level = slices.MinFunc(slices.Collect(maps.Keys(tr.queues)), cost.compare)
	}
	f := tr.queues[tr.level][0]
	tr.queues[tr.level], tr.forks = tr.queues[tr.level][1:], tr.forks-1
	for move, c := range tr.moves(f) {
		if c == tr.level {
			tr.ready = append(tr.ready, &branch{parent: f.to, from: f.at, move: move, cost: c})
		}
	}
	return true
}

// moves yields those of a fork's position that are still to be made, with their costs.
func (tr *tree) moves(f fork) iter.Seq2[schedule.Move, cost] {
	return func(yield func(schedule.Move, cost) bool) {
		for _, o := range f.at.Options {
			c, ok := tr.price(f.at.Position, o, f.to.running(), f.to.cost)
			if ok && o.Move != f.except && !tr.made[edge{f.at.digest, o.Move, c.faults}] && !yield(o.Move, c) {
				return
			}
		}
	}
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
	wanted := !o.OutOfBounds && (s.KeepSymmetric || !o.Symmetric) && (!o.Kind.IsFault() || s.tries(o.Kind))
	return spent, wanted && spent.preemptions <= s.Preemptions && spent.faults <= s.Faults
}

// tries reports whether a kind of fault is within the bounds. A handshake changes
// no key, so losing it is the same as losing its reply.
func (s *Search) tries(fault schedule.Kind) bool {
	if fault == schedule.LoseHandshake {
		return s.tries(schedule.Lose) || s.tries(schedule.Drop)
	}
	return slices.Contains(s.FaultKinds, fault)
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
	f := fork{b, p, except}
	var costs []cost
	for _, c := range tr.moves(f) {
		if !slices.Contains(costs, c) {
			costs, tr.queues[c], tr.forks = append(costs, c), append(tr.queues[c], f), tr.forks+1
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
			tr.positions[digest], tr.options = p, tr.options+cap(p.Options)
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
