package report

import (
	"os"
	"path"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/code"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// Show returns a race as the viewer takes it, with the lock's files and any
// others that sent a command. Those are read from where they were compiled; one
// that is not there is left out.
func Show(v view.Race, lock []code.File) html.Race {
	increment, _ := workload.Source.ReadFile("increment.go")
	var files []html.File
	seen := map[string]bool{"": true, workloadFile: true}
	add := func(name, text string) {
		files, seen[name] = append(files, html.File{Name: name, Text: text}), true
	}
	for _, file := range lock {
		add(shortName(file), file.Text)
	}

	milestones := []int{}
	for _, f := range v.Frames {
		if kind := history.Kind(f.Kind); kind != 0 && kind != history.Served && !slices.Contains(milestones, f.Kind) {
			milestones = append(milestones, f.Kind)
		}
		for _, w := range append(slices.Clip(f.Workers), view.Worker{Cursor: f.Source}) {
			if seen[w.Cursor.File] {
				continue
			}
			seen[w.Cursor.File] = true
			if text, err := os.ReadFile(w.Cursor.Path); err == nil {
				add(w.Cursor.File, string(text))
			}
		}
	}
	add(workloadFile, string(increment))
	return html.NewRace(v, files, milestones)
}

const workloadFile = "workload/increment.go"

// shortName is a file's name as a view has it: with one folder.
func shortName(f code.File) string {
	if f.Name == "" {
		return ""
	}
	return path.Join(path.Base(path.Dir(f.Name)), path.Base(f.Name))
}

// diffs compares each two locks that have files, and keeps the files that differ.
func diffs(locks []Lock) map[string][]html.Diff {
	all := map[string][]html.Diff{}
	for _, left := range locks {
		for _, right := range locks {
			if left.Files == nil || right.Files == nil || left.Name == right.Name {
				continue
			}
			changed := []html.Diff{}
			for _, pair := range code.Compare(left.Files, right.Files) {
				if pair.Left.Text == pair.Right.Text {
					continue
				}
				diff := html.Diff{Left: shortName(pair.Left), Right: shortName(pair.Right)}
				for _, row := range pair.Rows {
					diff.Rows = append(diff.Rows, [2]int{row.Left, row.Right})
				}
				changed = append(changed, diff)
			}
			all[left.Name+" "+right.Name] = changed
		}
	}
	return all
}
