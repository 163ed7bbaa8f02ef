package cli

import (
	"bufio"
	"cmp"
	"io"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

type runCommand struct {
	Lock     string `arg:"" help:"A lock, such as v2 or mine.star. The list command shows all."`
	Scenario string `arg:"" help:"A scenario, such as slow-work."`
	JSON     bool   `name:"json" xor:"format" help:"Print JSON."`
	Full     bool   `xor:"format" help:"Print every event."`
	raceFlags
	Work  *duration `placeholder:"D" help:"Time between read and write (default 10ms; 1.5 leases in slow-work)."`
	Redis *string   `placeholder:"URL" help:"Race in real time on this server: redis[s]://[user:password@]host[:port][/db][?cacert=FILE]. The race is then smaller by default."`
	All   bool      `hidden:""` // one of the table's flags, and harmless here
}

func (c runCommand) Run(a *app) error {
	r, err := c.race()
	if err != nil {
		return err
	}
	outcome, err := c.run(a, r)
	if err != nil {
		return err
	}

	duplicates := ""
	if r.Lock.Workload.Waybill {
		duplicates = "\nIn the full race:\n" + text.Duplicates(outcome.Cell())
	}
	switch {
	case c.JSON:
		var one results
		one.add(r.Lock.Name, r.Scenario.Name, outcome, r.Lock.Workload.Waybill)
		return a.printJSON(one)
	case c.Full:
		own := r.OwnStory(outcome)
		return a.print(duplicates, "\n", text.Wrap(text.Normal, own.Totals), text.Conclusion(own))
	case c.Redis != nil:
		return a.print(text.Race(r.OwnStory(outcome)), duplicates)
	}
	story, err := r.Story(a.ctx, a.simulated, outcome)
	if err != nil {
		return err
	}
	return a.print(text.Race(story), duplicates)
}

func (c runCommand) race() (race.Race, error) {
	lock, unknown := catalog.Find(c.Lock)
	against, err := scenario.Find(c.Scenario)
	if err := cmp.Or(unknown, err); err != nil {
		return race.Race{}, err
	}
	base := race.Standard()
	if c.Redis != nil {
		base = liveSettings(against)
	}
	settings, err := c.settings(base)
	settings.Frames = race.StoryFrames
	r := settings.Race(lock.Lock, against)
	if c.Work != nil {
		r = r.WithWork(time.Duration(*c.Work))
	}
	return r, cmp.Or(err, r.Check())
}

// run runs the race, and meanwhile shows its progress or, for --full, its events.
func (c runCommand) run(a *app, r race.Race) (outcome race.Outcome, err error) {
	progress, events := tally{start: time.Now(), total: time.Duration(r.Workers*r.Increments) * (r.Work + overhead)}, bufio.NewWriter(a.Out)
	log := eventLog{to: text.WriterLike(a.Out, events), title: text.Wrap(text.Bold, r.Title()) + "\n"}
	r.Observe = func(setup history.Setup, e history.Event) {
		progress.observe(setup, e)
		if c.Full {
			log.observe(setup, e)
		}
		if c.Redis != nil {
			_ = events.Flush() // in real time, each is worth seeing at once; the last Flush reports any error
		}
	}
	if !c.Full || columns(a.Out) == 0 { // on a screen, the events are the progress
		defer a.showProgress(progress.String)()
	}
	if c.Redis != nil {
		outcome, err = a.raceLive(r, *c.Redis)
	} else {
		outcome, err = r.Run(a.ctx, a.simulated)
	}
	return outcome, cmp.Or(err, events.Flush())
}

// An eventLog prints events as they come. A long race has millions, so it keeps none.
type eventLog struct {
	view.Log
	to    io.Writer // that keeps its first error
	title string
}

func (l *eventLog) observe(setup history.Setup, e history.Event) {
	f := l.Frame(setup, e)
	if f.Event == 0 {
		_, _ = io.WriteString(l.to, l.title+text.LogHeader())
	}
	_, _ = io.WriteString(l.to, text.LogLine(f, e.Worker.String()))
}
