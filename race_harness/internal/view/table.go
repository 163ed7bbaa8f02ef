package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
)

// A Table is locks against scenarios.
type Table struct {
	Title     string     `json:"title"` // the races' size, lease and seed
	Scenarios []Scenario `json:"scenarios"`
	Rows      []Row      `json:"rows"`
}

// A Scenario heads a column.
type Scenario struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// A Row is one lock's cells, in the order of the scenarios.
type Row struct {
	Lock  string `json:"lock"`
	Cells []Cell `json:"cells"`
}

// A Cell is the result of one race.
type Cell struct {
	Marks      []Mark      `json:"marks"`
	Summary    string      `json:"summary"` // 100 writes, counter 99: 1 lost update
	Duplicates []Duplicate `json:"duplicates,omitzero"`
}

// A Mark is one part of a result.
type Mark struct {
	Kind  MarkKind `json:"kind"`
	Text  string   `json:"text"`  // L3
	Words string   `json:"words"` // 3 lost
	Short string   `json:"short"` // for the narrowest screen
	Harm  bool     `json:"harm,omitzero"`
}

// A MarkKind is a sort of Mark.
type MarkKind string

// The kinds of mark.
const (
	MarkLost     MarkKind = "lost"
	MarkDeleted  MarkKind = "deleted"
	MarkStuck    MarkKind = "stuck"
	MarkOverlap  MarkKind = "overlap"
	MarkOK       MarkKind = "ok"
	MarkNotTried MarkKind = "untried"
)

// A Duplicate is a shipment number that was issued more than once.
type Duplicate struct {
	Number  string   `json:"number"`
	Workers []string `json:"workers"`
}

// A Meaning explains one mark.
type Meaning struct {
	Mark
	Meaning string `json:"meaning"`
}

// Legend explains the marks.
var Legend = []Meaning{
	{lost("n"), "n updates were lost"},
	{deleted("n"), "n times, a worker deleted someone else's lock"},
	{deadlock, "workers waited for the lock, and nothing moved any more"},
	{livelock, "the lock kept changing hands, but no write landed"},
	{overlap, "nothing was lost, but two workers were inside at once"},
	{notTried, "the scenario's fault found nothing to strike, or met no other worker"},
}

var (
	deadlock = Mark{MarkStuck, "deadlock", "deadlock", "∞", true}
	livelock = Mark{MarkStuck, "livelock", "livelock", "∞", true}
	overlap  = Mark{MarkOverlap, "ok*", "✓ ok*", "✓*", false}
	ok       = Mark{MarkOK, "ok", "✓ ok", "✓", false}
	notTried = Mark{MarkNotTried, "not tried", "not tried", "–", false}
)

// NoVerdictCell stands for a race in real time that broke, or that the machine could not keep up with.
var NoVerdictCell = Cell{Marks: []Mark{{MarkNotTried, "no verdict", "no verdict", "?", false}}, Summary: "no verdict"}

func lost(n string) Mark { return Mark{MarkLost, "L" + n, n + " lost", "L" + n, true} }

func deleted(n string) Mark { return Mark{MarkDeleted, "D" + n, n + " deleted", "D" + n, true} }

// CellOf sums up a verdict. tried says whether the scenario's fault was put to the test.
func CellOf(v analysis.Verdict, tried bool) Cell {
	c := Cell{Summary: Summary(v, tried)}
	for _, m := range []struct {
		Mark
		applies bool
	}{
		{lost(fmt.Sprint(v.LostUpdates)), v.LostUpdates != 0},
		{deleted(fmt.Sprint(v.ForeignDeletes)), v.ForeignDeletes != 0},
		{deadlock, v.Deadlocked},
		{livelock, v.Livelocked},
		{notTried, !tried},
		{overlap, tried && v.OK() && v.Overlaps > 0},
		{ok, tried && v.OK() && v.Overlaps == 0},
	} {
		if m.applies {
			c.Marks = append(c.Marks, m.Mark)
		}
	}
	for _, d := range v.Duplicates {
		c.Duplicates = append(c.Duplicates, Duplicate{d.Number, names(d.Workers)})
	}
	return c
}

// Text is the cell's marks as a terminal shows them: L3 D1.
func (c Cell) Text() string {
	var texts []string
	for _, m := range c.Marks {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, " ")
}

// Summary is a verdict's counts in a line.
func Summary(v analysis.Verdict, tried bool) string {
	var parts []string
	for _, p := range []struct {
		text    string
		applies bool
	}{
		{Count(v.LostUpdates, "lost update"), v.LostUpdates != 0},
		{Count(v.ForeignDeletes, "foreign delete"), v.ForeignDeletes != 0},
		{Count(v.Overlaps, "overlap"), v.Overlaps != 0},
		{Count(v.FailedUnlocks, "failed unlock"), v.FailedUnlocks != 0},
		{Count(v.Refusals, "refusal"), v.Refusals != 0},
		{"deadlock", v.Deadlocked},
		{"livelock", v.Livelocked},
		{notTried.Text, !tried},
	} {
		if p.applies {
			parts = append(parts, p.text)
		}
	}
	return fmt.Sprintf("%s, counter %d: %s", Count(v.Writes, "write"), v.Counter, cmp.Or(strings.Join(parts, ", "), "no failure"))
}

// Explains reports whether the entry is about a mark.
func (m Meaning) Explains(mark Mark) bool {
	return mark.Kind == m.Kind && (m.Kind != MarkStuck && m.Kind != MarkNotTried || mark.Text == m.Text)
}

// Duplicates returns the table with, in each cell, the count of shipment
// numbers that were issued twice in place of the lost updates and deletes.
func (t Table) Duplicates() Table {
	t.Rows = slices.Clone(t.Rows)
	for i, row := range t.Rows {
		t.Rows[i].Cells = nil
		for _, c := range row.Cells {
			marks := slices.DeleteFunc(slices.Clone(c.Marks), func(m Mark) bool { return m.Kind != MarkStuck && m.Kind != MarkNotTried })
			if n := strconv.Itoa(len(c.Duplicates)); n != "0" {
				marks = slices.Insert(marks, 0, Mark{MarkLost, n, n + " twice", n, true})
			}
			if len(marks) == 0 {
				marks = []Mark{ok}
			}
			t.Rows[i].Cells = append(t.Rows[i].Cells, Cell{Marks: marks})
		}
	}
	return t
}
