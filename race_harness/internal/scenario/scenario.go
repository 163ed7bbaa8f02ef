package scenario

import (
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// DefaultWork is how long a holder works, unless the scenario makes it slow.
const DefaultWork = 10 * time.Millisecond

// A Scenario is one adversary.
type Scenario struct {
	Name        string
	Summary     string
	play        func(*driver)
	call        history.Phase // at whose commands it strikes, if it does
	alsoNowhere bool          // it can also strike at none of them
	endsEarly   bool          // the race ends with its play
	Slow        bool          // its work outlasts the lease
	Gentle      bool          // it injects no fault
	Needs       int           // the workers that it takes to show, if more than two
}

// Find returns the named scenario. Letter case does not matter, nor _ for -.
func Find(name string) (Scenario, error) {
	var names []string
	for _, s := range All {
		if strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(name), "_", "-"), s.Name) {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return Scenario{}, sim.Settingf("unknown scenario %q: choose from %s", name, strings.Join(names, ", "))
}

// Work returns how long a holder works in this scenario, unless told otherwise,
// if its lock lasts for ttl.
func (s Scenario) Work(ttl time.Duration) time.Duration {
	if s.Slow {
		return ttl * 3 / 2
	}
	return DefaultWork
}

// Drive returns the driver that plays the scenario to its end, with its fault at
// one of its Places. The seed picks the interleaving.
func (s Scenario) Drive(seed int64, at Place) func(*sim.World) {
	return func(w *sim.World) {
		d := newDriver(w, seed, at)
		s.play(d)
		if !s.endsEarly {
			d.until(sim.Never, nothing)
		}
	}
}
