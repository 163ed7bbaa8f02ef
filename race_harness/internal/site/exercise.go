package site

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"

	"github.com/lockrace/lockrace/race_harness/internal/judge"
)

// exerciseTask matches the task of an exercise that can be done in Starlark.
var exerciseTask = regexp.MustCompile(`^docs/exercises/(?:(\d)_\w+|review_([a-c]))/README\.md$`)

// exercise puts an editor, hints and a judge under a task that has been rendered.
func (b *builder) exercise(p *page, task string) error {
	const script = "answer.star"
	starter, err1 := fs.ReadFile(b.checkout, path.Join(task, "..", script))
	hints, err2 := fs.ReadFile(b.checkout, path.Join(task, "../hints.txt"))
	body, err3 := execute("exercise", map[string]any{"Task": p.Body, "Data": map[string]any{
		"label": exerciseTask.ReplaceAllString(task, "$1$2"), "starter": string(starter), "hints": judge.Hints(hints, "Starlark"),
		"solution": b.need(path.Join("docs/exercises/solutions", path.Base(path.Dir(task)), script)),
	}})
	p.Kind, p.Body = "playground", body
	return cmp.Or(err1, err2, err3)
}
