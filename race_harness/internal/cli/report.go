package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

type reportCommand struct {
	Locks  []string `arg:"" optional:"" help:"Locks, such as v4 or mine.star (default: all but scratch)."`
	Output string   `short:"o" required:"" placeholder:"FILE.html" help:"Where to write the page, or - for standard output."`
	All    bool     `help:"Add scratch, the lock that you edit."`
	raceFlags
}

func (c reportCommand) Run(a *app) error {
	settings, entries, err := c.rows(c.Locks, func(e catalog.Entry) bool { return c.All || e.Name != catalog.Scratch })
	if c.Output == "" {
		return sim.Settingf("no file to write: give one, as in report -o races.html")
	}
	if err == nil && c.Output != "-" {
		err = report.CheckPath(c.Output)
	}
	if err != nil {
		return err
	}
	html, err := a.renderReport(settings, entries, func(*report.Page) {})
	if err != nil {
		return err
	}
	if c.Output == "-" {
		_, err := a.Out.Write(html)
		return err
	}
	if err := report.Save(c.Output, html); err != nil {
		return err
	}
	return a.print(fmt.Sprintf("Wrote %d races to %s (%.1f MB). Open it in a browser.\n", len(entries)*len(scenario.All), c.Output, float64(len(html))/1e6))
}

// renderReport races locks through every scenario, showing progress, and returns their page.
func (a *app) renderReport(settings race.Settings, entries []catalog.Entry, adjust func(*report.Page)) ([]byte, error) {
	var rows []report.Lock
	for _, e := range entries {
		rows = append(rows, report.Lock{Name: e.Name, Summary: e.Summary, Alias: e.Alias, Extra: !e.Main, Files: e.Files})
	}
	page := report.New(settings.Table(), rows...)
	adjust(page)

	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200 << 20)) // drawing makes much garbage, so collect it sooner
	defer a.tallyRows(&settings, len(entries))()
	if err := settings.Each(a.ctx, a.simulated, catalog.LocksOf(entries), page.Racer(a.simulated)); err != nil {
		return nil, err
	}
	return page.Render()
}
