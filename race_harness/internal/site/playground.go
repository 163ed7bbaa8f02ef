package site

import (
	"io/fs"
	"strings"

	"github.com/lockrace/lockrace/docs/examples/starlark"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

const playground = "playground.html"

// addPlayground adds the page on which a reader writes a lock of their own.
func (b *builder) addPlayground() (err error) {
	starts := map[string]string{}
	names, _ := fs.Glob(starlark.Source, "*.star") // embedded files can always be read
	for _, name := range names {
		text, _ := starlark.Source.ReadFile(name)
		starts[strings.TrimSuffix(name, ".star")] = string(text)
	}
	p := &page{Path: playground, Title: "Playground", Kind: "playground"}
	b.pages = append(b.pages, p)
	p.Body, err = execute("playground", struct {
		Starts map[string]string `json:"starts"`
		Table  view.Table        `json:"table"` // with no rows
	}{starts, race.Standard().Table()})
	return err
}
