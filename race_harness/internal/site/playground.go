package site

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/lockrace/lockrace/docs/examples/starlark"
	"github.com/lockrace/lockrace/race_harness/internal/judge"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/search"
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
		Table  view.Table        `json:"table"`  // with no rows
		Deeper int               `json:"deeper"` // passes of a search, after the first
	}{starts, race.Standard().Table(), len(search.Search{}.Deeper())})
	return err
}

// exerciseTask matches the task of an exercise that can be done in Starlark.
var exerciseTask = regexp.MustCompile(`^docs/exercises/(?:(\d)_\w+|review_([a-c]))/README\.md$`)

// exercise puts an editor, hints and a judge under a task that has been rendered.
func (b *builder) exercise(p *page, task string) error {
	starter, err1 := fs.ReadFile(b.checkout, path.Join(task, "../answer.star"))
	hints, err2 := fs.ReadFile(b.checkout, path.Join(task, "../hints.txt"))
	body, err3 := execute("exercise", map[string]any{"Task": p.Body, "Data": map[string]any{
		"label": exerciseTask.ReplaceAllString(task, "$1$2"), "starter": string(starter), "hints": judge.Hints(hints, "Starlark"),
		"solution": b.need(path.Join("docs/exercises/solutions", path.Base(path.Dir(task)), "answer.star")),
	}})
	p.Kind, p.Body = "playground", body
	return cmp.Or(err1, err2, err3)
}
