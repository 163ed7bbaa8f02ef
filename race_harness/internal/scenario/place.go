package scenario

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A Place is one command of a call, at which a scenario can strike. The zero
// Place is none: that of a scenario whose fault has one place only.
type Place struct {
	Phase   history.Phase // the call: Locking, Holding for a renewal, or Unlocking
	Name    history.Name
	Nth     int  // of that name in the call, from 0
	Changes bool // it changes Redis, when no other worker is in the way
}

// Places lists where the scenario can strike a calibrated lock. There is always
// at least the zero Place, at which a scenario may find nothing to strike.
func (s Scenario) Places(lock sim.Lock) (places []Place) {
	var seen []history.Event
	for _, e := range lock.FirstHold() {
		if e.Phase != s.call || s.call == history.Outside {
			continue
		}
		p := Place{Phase: e.Phase, Name: e.Command.Name(), Changes: len(e.Changes) > 0}
		repeats := false
		for _, earlier := range seen {
			if earlier.Command.Name() == p.Name {
				p.Nth++
				repeats = repeats || e.Phase == history.Holding && earlier.Server == e.Server
			}
		}
		if seen = append(seen, e); !repeats { // one renewal stands for all
			places = append(places, p)
		}
	}
	if places == nil || s.alsoNowhere {
		places = slices.Insert(places, 0, Place{})
	}
	return places
}

// followPlace counts each worker's commands that have the place's name.
func (d *driver) followPlace(e history.Event) {
	switch {
	case e.Kind == history.LockCalled:
		d.served[e.Worker] = 0
	case e.Kind == history.Served && d.place.names(e.Phase, e.Command):
		d.served[e.Worker]++
	}
}

func (p Place) names(phase history.Phase, c history.Command) bool {
	return phase == p.Phase && c.Name() == p.Name
}

// passesPlace reports whether an event is a worker's command at the place.
func (d *driver) passesPlace(e history.Event) bool {
	return e.Kind == history.Served && d.place.names(e.Phase, e.Command) && d.served[e.Worker] > d.place.Nth &&
		(len(e.Changes) > 0 || !d.place.Changes)
}

// reachPlace runs the race until a worker's command at the place is at the gate,
// and holds it, together with any that went to other servers at the same time.
// It returns nil if the worker gets through its hold without that command.
func (d *driver) reachPlace(by history.Worker) (caught []*sim.Request) {
	atPlace := func(r *sim.Request) bool {
		return r.Worker == by && r.Kind == history.Served && d.place.names(r.Phase, r.Command) && !r.Handshake() && d.served[by] == d.place.Nth
	}
	limit := sim.Never
	if d.place.Phase == history.Holding { // the work lasts until the renewal comes
		limit = d.TTL()
	}
	d.holding = func(r *sim.Request) bool { return atPlace(r) || d.place.Phase == history.Holding && writeBy(by)(r) }
	d.run(limit, func() bool { return d.place == Place{} || !d.Active(by) || slices.ContainsFunc(d.Held(), atPlace) })
	caught = slices.DeleteFunc(slices.Clone(d.Held()), func(r *sim.Request) bool { return !atPlace(r) })
	d.holding = func(r *sim.Request) bool { return slices.Contains(caught, r) }
	if len(caught) == 0 {
		return nil
	}
	return caught
}
