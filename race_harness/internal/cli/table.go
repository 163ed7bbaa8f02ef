package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
)

type tableCommand struct {
	Locks []string `arg:"" optional:"" help:"Locks, such as v4 or mine.star (default: the lessons)."`
	All   bool     `help:"Add the variants, dlock, redlock and scratch."`
	JSON  bool     `name:"json" help:"Print JSON."`
	raceFlags
}

func (c tableCommand) Run(a *app) error {
	settings, entries, err := c.rows(c.Locks, func(e catalog.Entry) bool { return c.All || e.Main })
	if err != nil {
		return err
	}
	stop := a.tallyRows(&settings, len(entries))
	g, err := settings.Run(a.ctx, a.simulated, catalog.LocksOf(entries))
	stop()
	switch {
	case err != nil:
		return err
	case c.JSON:
		var all results
		for _, row := range g.Rows {
			for i, cell := range row.Cells {
				all.add(row.Lock, scenario.All[i].Name, cell, settings.Waybill)
			}
		}
		return a.printJSON(all)
	case settings.Waybill:
		return a.print(text.Waybills(g.View()), "\nincr takes no lock: its workers draw the sequence with one atomic INCR.\n",
			"List all of one race's:\n  ", program, " run v4 slow-work", c.given(), "\n")
	default:
		return a.print(text.Table(g.View()), "\nLook closer: ", program, " run ", quote(append(c.Locks, "v2")[0]), " slow-work", c.given(), "\n")
	}
}

// rows returns a table's settings, and the named locks or else the usual ones.
// incr joins them for the workload that it is the answer to.
func (f raceFlags) rows(names []string, usual func(catalog.Entry) bool) (settings race.Settings, entries []catalog.Entry, err error) {
	if len(names) == 0 {
		entries = catalog.Where(usual)
	}
	if settings, err = f.settings(race.Standard()); settings.Waybill {
		names = append(names, catalog.Incr.Name)
	}
	for _, name := range names {
		e, unknown := catalog.Find(name)
		e.Main, err = true, cmp.Or(err, unknown)
		if !slices.ContainsFunc(entries, func(earlier catalog.Entry) bool { return earlier.Name == e.Name }) {
			entries = append(entries, e)
		}
	}
	return settings, entries, err
}

// results is the JSON of table and run. Programs read it: only add to it.
type results struct {
	Results []result `json:"results"`
}

type result struct {
	Lock           string   `json:"lock"`
	Scenario       string   `json:"scenario"`
	Writes         int      `json:"writes"`
	Counter        int      `json:"counter"`
	LostUpdates    int      `json:"lost_updates"`
	ForeignDeletes int      `json:"foreign_deletes"`
	Overlaps       int      `json:"overlaps"`
	FailedUnlocks  int      `json:"failed_unlocks"`
	Deadlocked     bool     `json:"deadlocked"`
	SimulatedMS    int64    `json:"simulated_ms"`
	Tried          bool     `json:"tried"`
	Causes         []string `json:"causes"`
	Livelocked     bool     `json:"livelocked,omitzero"`
	Duplicates     []string `json:"duplicates,omitzero"`
}

func (r *results) add(lock, scenario string, o race.Outcome, waybill bool) {
	v := o.Verdict
	next := result{
		Lock: lock, Scenario: scenario, Writes: v.Writes, Counter: v.Counter,
		LostUpdates: v.LostUpdates, ForeignDeletes: v.ForeignDeletes, Overlaps: v.Overlaps, FailedUnlocks: v.FailedUnlocks,
		Deadlocked: v.Deadlocked, SimulatedMS: v.Elapsed.Milliseconds(), Livelocked: v.Livelocked,
		Tried: o.Tried, Causes: o.Verdict.CauseNames(),
	}
	if waybill {
		next.Duplicates = []string{}
		for _, d := range v.Duplicates {
			next.Duplicates = append(next.Duplicates, d.Number)
		}
	}
	r.Results = append(r.Results, next)
}

type listCommand struct{}

func (listCommand) Run(a *app) error {
	out := text.Bold.Render("Locks") + "\n"
	for _, e := range catalog.Every() {
		out += fmt.Sprintf("  %-15s %s\n", e.Name, e.Summary)
	}
	out += "\n" + text.Bold.Render("Scenarios") + "\n"
	for _, s := range scenario.All {
		out += fmt.Sprintf("  %-15s %s\n", s.Name, s.Summary)
	}
	return a.print(out)
}
