package site

import (
	"io/fs"
	"strings"

	"github.com/lockrace/lockrace/docs/examples/starlark"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

const playground = "playground.html"

// addPlayground adds the page on which a reader writes a lock of their own.
func (b *builder) addPlayground() (err error) {
	data := struct {
		Starts    map[string]string    `json:"starts"`
		Scenarios []view.Scenario      `json:"scenarios"`
		Races     []engine.RaceRequest `json:"races"` // of a row of the table
	}{Starts: map[string]string{}, Scenarios: race.Standard().Table().Scenarios}
	names, _ := fs.Glob(starlark.Source, "*.star") // embedded files can always be read
	for _, name := range names {
		text, _ := starlark.Source.ReadFile(name)
		data.Starts[strings.TrimSuffix(name, ".star")] = string(text)
	}
	for _, s := range scenario.All {
		data.Races = append(data.Races, engine.RaceRequest{
			Scenario: s.Name, Workers: race.DefaultWorkers, Increments: race.DefaultIncrements,
			Lease: race.DefaultLease.Milliseconds(), Work: s.Work(race.DefaultLease).Milliseconds(),
		})
	}
	p := &page{Path: playground, Title: "Playground", Kind: "playground"}
	b.pages = append(b.pages, p)
	p.Body, err = execute("playground", data)
	return err
}
