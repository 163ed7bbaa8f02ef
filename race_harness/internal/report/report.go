// Package report runs races and gathers them into a web page: each one's story
// and whole run, and the code that they ran.
package report

import (
	"context"
	"slices"
	"sync"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// Frames is how many frames of a race a page needs: all of a standard one.
const Frames = 3000

// A Lock is one row of a page. [New] gives it its cells.
type Lock = html.Lock

// A Page packs each race as it is added, and keeps nothing else of it.
type Page struct {
	// Home is the address of the course, if the page is part of it.
	Home string
	// Room is the bytes that the races share. Base64 adds a third, so with the
	// default a page stays under 3 MB.
	Room int

	mu    sync.Mutex
	page  html.Page
	files map[string]string
}

// New returns a page with the title and the scenarios of table. Each of its
// cells must be filled before it is rendered.
func New(table view.Table, locks ...Lock) *Page {
	p := &Page{Room: 2_050_000, files: map[string]string{}}
	p.page = html.Page{Title: table.Title, Scenarios: slices.Clone(table.Scenarios), Locks: slices.Clone(locks)}
	for _, kind := range analysis.Kinds {
		p.page.Failures = append(p.page.Failures, string(kind))
	}
	for i := range locks {
		p.page.Locks[i].Cells = make([]html.Cell, len(table.Scenarios))
	}
	return p
}

// Racer returns a function for [race.Settings.Each]. It runs a race in
// simulated time, and adds it.
func (p *Page) Racer(run sim.Runner) func(ctx context.Context, row, column int, r race.Race) error {
	return func(ctx context.Context, row, column int, r race.Race) error {
		r.Frames = min(Frames, 15*Frames/r.Workers) // each frame has the state of every worker
		outcome, story, err := r.Tell(ctx, run)
		if err != nil {
			return err
		}
		return p.Add(row, column, r, outcome, story)
	}
}

// Add fills a cell with a race that was run with Frames. It may be called from
// several goroutines.
func (p *Page) Add(row, column int, r race.Race, o race.Outcome, story view.Race) error {
	result := o.Cell()
	if n := len(result.Duplicates); n > 0 {
		result.Summary += "; " + view.Count(n, "shipment number") + " issued more than once"
		result.Duplicates = nil
	}
	files := p.page.Locks[row].Files
	share := p.Room / (len(p.page.Locks) * len(p.page.Scenarios))
	cell, err := html.NewCell(result, p.shareFiles(Show(story, files)), p.shareFiles(Show(r.Whole(o), files)), share)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.page.Locks[row].Cells[column] = cell
	p.page.Scenarios[column].Summary = r.Summary()
	return err
}

// shareFiles moves the text of a race's files to the page, which has each once.
func (p *Page) shareFiles(r html.Race) html.Race {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, file := range r.Files {
		p.files[file.Name], r.Files[i].Text = file.Text, ""
	}
	return r
}

// Render returns the page as HTML.
func (p *Page) Render() ([]byte, error) {
	p.page.Home = p.Home
	p.page.Fit(p.Room)
	return p.page.Render(html.Code{Files: p.files, Diffs: diffs(p.page.Locks)})
}
