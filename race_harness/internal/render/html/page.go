// Package html is the front end of the report and of the site, and writes a
// table of races as one web page that needs no network.
//
// The scripts in web/ only lay out views. They set text, never markup, so what
// a lock sent cannot become code.
package html

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Page is a table, and all its races. Its exported fields are what the
// scripts are given.
type Page struct {
	Title     string          `json:"-"` // the races' size, lease and seed
	Home      string          `json:"-"` // the address of the course, if the page is part of it
	Scenarios []view.Scenario `json:"scenarios"`
	Locks     []Lock          `json:"locks"`
	Failures  []string        `json:"failures"` // the kinds that an address may ask for
}

// A Lock is one row of the table.
type Lock struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Alias   string `json:"alias,omitzero"` // another name that an address may use
	Extra   bool   `json:"extra,omitzero"` // the table shows it only when asked for all
	Cells   []Cell `json:"cells"`

	Files []struct{ Name, Text string } `json:"-"` // its source, if that is embedded
}

// Code is the source that a page's races share.
type Code struct {
	Files map[string]string `json:"files"` // each File's Text
	Diffs map[string][]Diff `json:"diffs"` // by two locks' names, with a space between
}

// A Diff is two files side by side. One may be missing.
type Diff struct {
	Left  string   `json:"left"`
	Right string   `json:"right"`
	Rows  [][2]int `json:"rows"` // a line number of each file, or 0
}

// A Cell is one race: its result, and its story and whole run, packed.
type Cell struct {
	view.Cell
	Races []byte `json:"races"`
	short []byte // the same, with as much of the whole run as fits its share
}

// NewCell packs a race. share is the bytes that it may have in any case.
func NewCell(result view.Cell, story, whole Race, share int) (c Cell, err error) {
	c.Cell = result
	whole.Frames = withFewKeys(whole.Frames)
	c.Races, err = packRaces(story, whole)
	for c.short = c.Races; err == nil && len(c.short) > share && len(whole.Frames) > 1; {
		whole.Frames, whole.Cut = whole.Frames[:max(len(whole.Frames)*share/len(c.short)*9/10, 1)], true
		c.short, err = packRaces(story, NewRace(whole.Race, whole.Files, whole.Milestones))
	}
	return c, err
}

// Fit cuts the longest whole runs to their share, until the races take no more than room.
func (p Page) Fit(room int) {
	var cells []*Cell
	for _, lock := range p.Locks {
		for i := range lock.Cells {
			cells = append(cells, &lock.Cells[i])
			room -= len(lock.Cells[i].Races)
		}
	}
	slices.SortStableFunc(cells, func(a, b *Cell) int { return len(b.Races) - len(a.Races) })
	for _, c := range cells {
		if room < 0 {
			room += len(c.Races) - len(c.short)
			c.Races = c.short
		}
	}
}

// Render returns the page. The same races give the same bytes.
func (p Page) Render(code Code) ([]byte, error) {
	packed, err := pack(code)
	if err != nil {
		return nil, err
	}
	script, err := Bundle("report/main.js", sub("web"))
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256([]byte(script))
	var out bytes.Buffer
	err = template.Must(template.ParseFS(web, "web/page.html")).Execute(&out, struct {
		Page
		Code       []byte
		Legend     []view.Meaning
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{p, packed, view.Legend, template.CSS(Style(sub("web/report"))), template.JS(script), base64.StdEncoding.EncodeToString(hash[:])})
	return out.Bytes(), err
}
