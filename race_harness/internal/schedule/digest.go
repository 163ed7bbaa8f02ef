package schedule

import (
	"hash/maphash"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A digest sums a game up, so that the search can tell where it has been.
//
// It cannot look inside a worker, and need not: lock code is deterministic, so
// what a worker will do follows from what it has been told, and when. That goes
// for a crashed worker too, whose timers can still end a wait.
type digest struct {
	workers      [MaxWorkers]uint64
	servers      [sim.MaxServers]uint64 // of the lock's commands to each
	order        uint64                 // of all events
	lastProgress time.Duration
	watched      bool
}

var seed = maphash.MakeSeed()

func mix[T comparable](sum uint64, value T) uint64 {
	return maphash.Comparable(seed, struct {
		sum   uint64
		value T
	}{sum, value})
}

func (d *digest) observe(e history.Event) {
	if e.Progress() {
		d.lastProgress = e.At
	}
	if e.Worker == history.Nobody {
		return
	}
	event := mix(0, [3]int64{int64(e.Kind), int64(e.At), int64(e.Worker)})
	for _, arg := range e.Command {
		event = mix(event, arg)
	}
	if e.Kind == history.Message || e.Kind.IsCommand() {
		event = mix(event, e.Reply)
	}
	if e.Kind == history.Served || e.Kind == history.Dropped || e.Kind == history.Lost || e.Kind == history.Forgot || e.Kind == history.Slowed {
		d.servers[e.Server] = mix(d.servers[e.Server], event)
	}
	sum := mix(mix(d.workers[e.Worker], event), e.Server)
	d.watched = d.watched || e.Use == history.Watches
	d.workers[e.Worker], d.order = sum, mix(d.order, sum)
}

// Position returns where the game stands.
func (g *Execution) Position() Position {
	d := &g.digest
	p := Position{Options: g.options, Workers: d.workers}
	sum := mix(mix(0, [2]time.Duration{g.world.Now(), d.lastProgress}), [4]bool{g.begun, g.faulted, g.slowed != nil, g.ticked})
	if g.handshake != nil {
		sum = mix(mix(sum, g.handshake.Worker), g.passed)
	}
	for _, w := range g.workers[:g.world.Workers] {
		sum = mix(sum, [2]time.Duration{w.delay.earliest, w.delay.latest})
	}
	for _, key := range g.analysis.Keys() {
		sum = mix(mix(sum, key.Name), [3]int64{int64(key.Server), int64(key.Owner), int64(key.Expires)})
		for _, item := range key.Items {
			sum = mix(sum, item)
		}
	}
	for _, w := range g.analysis.Inside() {
		sum = mix(sum, w)
	}
	for _, fact := range g.world.Unseen() {
		sum += mix(0, fact) // a sum, since they come in no order
	}
	if d.watched { // Redis remembers a watched key's changes, and shows nobody
		sum = mix(sum, d.order)
	}
	p.Shared = sum
	return p
}
