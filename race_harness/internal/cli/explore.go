package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/search"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

type exploreCommand struct {
	Lock        string    `arg:"" help:"A lock, such as v3 or mine.star."`
	JSON        bool      `name:"json" help:"Print JSON."`
	Workers     *int      `placeholder:"N" help:"Contenders, 1 to ${maxGameWorkers} (default 2)."`
	Increments  *int      `placeholder:"N" help:"Increments by each, 1 to ${maxGameIncrements} (default 1)."`
	Lease       *duration `placeholder:"D" help:"The lock's lease (default 1s)."`
	Preemptions *int      `placeholder:"N" help:"Most switches away from a worker that could go on, 0 to 1000 (default 2)."`
	Faults      *int      `placeholder:"N" help:"Most faults in one schedule, 0 to 10 (default 1)."`
	FaultKinds  []string  `placeholder:"KIND" help:"Any of stall, crash, drop, lose, skew, lag, forget (default: all but forget)."`
	Timeout     duration  `placeholder:"D" default:"5m" help:"Stop after this long, and say what was covered (default 5m)."`
}

func (c exploreCommand) Run(a *app) error {
	s, err := c.search()
	if err != nil {
		return err
	}
	var latest atomic.Pointer[search.Result]
	latest.Store(&search.Result{Covered: -1})
	s.Progress = func(r search.Result) { latest.Store(&r) }
	stop := a.showProgress(func() string {
		r := latest.Load()
		if len(r.Deeper) > 0 {
			return view.Count(len(r.Bugs), "bug") + "; now trying more increments"
		}
		return fmt.Sprintf("%d schedules, %s; now trying preemptions + faults = %d", r.Schedules, view.Count(len(r.Bugs), "bug"), r.Covered+1)
	})
	ctx, cancel := context.WithTimeout(a.ctx, time.Duration(c.Timeout))
	defer cancel()
	result, err := s.Run(ctx, a.simulated)
	stop()
	if err != nil {
		return err
	}
	found := exploration{result.Schedules, result.Complete, append([]string{}, result.Reasons...), result.Sampled, []finding{}, []finding{}}
	var stories string
	for _, f := range race.TellSearch(s.Config.Lock.Name, result) {
		story, list := text.Race(f.Story), &found.Findings
		if f.Bug != "" {
			list = &found.Bugs
		}
		*list = append(*list, finding{f.Kind, f.Schedule.String(), f.Replays, f.Causes(), text.Plain(story)})
		replay := race.NoReplay
		if f.Replays {
			replay = fmt.Sprintf("Replay: %s replay %s", program, f.Schedule)
		}
		if !f.Repeats {
			stories += text.Wrap(text.Harm, f.Title) + "\n" + story + replay + "\n\n"
		}
	}
	if c.JSON {
		return a.printJSON(found)
	}
	return a.print(stories, text.Wrap(text.Normal, race.Coverage(s, result)))
}

func (c exploreCommand) search() (s search.Search, err error) {
	lock, err := catalog.Find(c.Lock)
	if err != nil {
		return s, err
	}
	if c.Timeout <= 0 {
		return s, sim.Settingf("timeout: got %v, want a positive duration such as 30s", time.Duration(c.Timeout))
	}
	s = search.Search{Bounds: search.DefaultBounds(), Config: sim.Config{Lock: lock.Lock}}
	s.Deepen = cmp.Or(c.Workers, c.Increments, c.Preemptions, c.Faults) == nil && c.FaultKinds == nil
	override(&s.Workers, c.Workers)
	override(&s.Increments, c.Increments)
	override(&s.Lease, (*time.Duration)(c.Lease))
	override(&s.Preemptions, c.Preemptions)
	override(&s.Faults, c.Faults)
	if c.FaultKinds != nil {
		s.FaultKinds, err = search.ParseFaultKinds(c.FaultKinds)
	}
	return s, err
}

// exploration is the JSON of explore. Programs read it: only add to it.
type exploration struct {
	Schedules int       `json:"schedules"`
	Complete  bool      `json:"complete"`
	Reasons   []string  `json:"reasons"`
	Sampled   bool      `json:"sampled"`
	Findings  []finding `json:"findings"`
	Bugs      []finding `json:"bugs"`
}

type finding struct {
	Kind     analysis.Kind `json:"kind"`
	Schedule string        `json:"schedule"`
	Replays  bool          `json:"replays"`
	Causes   []string      `json:"causes"`
	Story    string        `json:"story"`
}

type replayCommand struct {
	Schedule string `arg:"" help:"A schedule string, as explore and play print them."`
	Lock     string `arg:"" optional:"" help:"The lock to follow it with, such as a script that has moved (default: the one that it names)."`
	Full     bool   `help:"Print every event."`
}

func (c replayCommand) Run(a *app) error {
	s, err := schedule.Parse(c.Schedule)
	if err != nil {
		return err
	}
	lock, err := catalog.Find(cmp.Or(c.Lock, s.Lock))
	if err != nil && c.Lock == "" && !catalog.IsScript(s.Lock) {
		err = sim.Settingf("the schedule is for %q, which is not one of this program's locks: give it to locktest.Replay", s.Lock)
	}
	if err != nil {
		return err
	}
	h, err := schedule.Replay(a.ctx, a.simulated, sim.Config{Lock: lock.Lock}, s)
	if err != nil {
		return err
	}
	story, _ := race.TellHistory(lock.Name, h)
	if !c.Full {
		return a.print(text.Race(story))
	}
	var events strings.Builder
	log := eventLog{to: &events}
	for _, e := range h.Events {
		log.observe(h.Setup, e)
	}
	return a.print(events.String(), "\n", text.Conclusion(story))
}
