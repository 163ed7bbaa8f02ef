package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/catalog/cure"
	"github.com/lockrace/lockrace/race_harness/internal/check"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// findings are all that check has to say about a lock.
type findings struct {
	settings race.Settings
	results  []check.Result
	compared bool // the row is whole, so it was compared with the lessons'
	nearest  []check.Likeness
}

// compare races the lessons in simulated time, to find those most like a lock.
func (a *app) compare(settings race.Settings, results []check.Result) (findings, error) {
	f := findings{settings: settings, results: results}
	f.compared = len(results) == len(scenario.All) && settings.Workers >= checkSettings().Workers &&
		!slices.ContainsFunc(results, func(r check.Result) bool { return !r.Judged() })
	if !f.compared {
		return f, nil
	}
	lessons := catalog.Locks(func(e catalog.Entry) bool { return e.Main || strings.HasPrefix(e.Name, "v1-") })
	grid, err := checkSettings().Run(a.ctx, a.simulated, lessons)
	if err == nil {
		f.nearest = check.Resembles(f.outcomes(), grid.Rows)
	}
	return f, err
}

func (f findings) outcomes() (outcomes []race.Outcome) {
	for _, r := range f.results {
		outcomes = append(outcomes, r.Outcome)
	}
	return outcomes
}

// checkResults is the JSON of check. Programs read it: only add to it.
type checkResults struct {
	Results   []checkResult `json:"results"`
	Resembles []string      `json:"resembles,omitzero"`
	Notes     []string      `json:"notes,omitzero"`
}

type checkResult struct {
	result
	Busy bool `json:"spoilt,omitzero"`
}

func (f findings) json() checkResults {
	var table results
	all := checkResults{Notes: f.notes()}
	for i, r := range f.results {
		table.add(yourLock, r.Race.Scenario.Name, r.Outcome, false)
		all.Results = append(all.Results, checkResult{table.Results[i], errors.Is(r.Err, check.ErrBusy)})
	}
	if f.compared {
		all.Resembles = []string{}
	}
	for _, l := range f.nearest {
		all.Resembles = append(all.Resembles, l.Lesson.Lock)
	}
	return all
}

// stories tells the races that did harm, or all that have a verdict.
func (f findings) stories(all bool) (out string) {
	for _, r := range f.results {
		if r.Judged() && (all || !r.Verdict.OK()) {
			out += text.Race(r.Race.OwnStory(r.Outcome)) + "\n"
		}
	}
	return out
}

func (f findings) summary() string {
	out := text.Table(f.table())
	if causes := f.causes(); causes != "" {
		out += "\n" + text.Bold.Render("Causes") + "\n" + causes
	}
	for _, note := range f.notes() {
		out += "\n" + text.Wrap(text.Normal, note)
	}
	if len(f.results) == len(scenario.All) {
		out += "\n" + text.Wrap(text.Bold, f.resemblance())
	}
	return out
}

func (f findings) title() string {
	return fmt.Sprintf("%s, lease %v, in real time", view.Size(f.settings.Workers, f.settings.Increments), f.settings.Lease)
}

// table has the lock's row, and under it those of the lessons most like it.
func (f findings) table() view.Table {
	grid := race.Grid{Rows: []race.Row{{Lock: yourLock, Cells: f.outcomes()}}}
	for _, l := range f.nearest {
		grid.Rows = append(grid.Rows, l.Lesson)
	}
	table := view.Table{Title: f.title(), Rows: grid.View().Rows}
	for i, r := range f.results {
		table.Scenarios = append(table.Scenarios, view.Scenario{Name: r.Race.Scenario.Name})
		if !r.Judged() {
			table.Rows[0].Cells[i] = view.NoVerdictCell
		}
	}
	if f.nearest != nil {
		table.Title += "; the lesson is simulated"
	}
	return table
}

func (f findings) causes() (out string) {
	for _, cause := range check.Causes(f.outcomes()) {
		line := fmt.Sprintf("%s, in %s.", cause, list(f.scenariosWhere(func(r check.Result) bool { return check.Harmed(r.Outcome, cause) }), "and"))
		if c, ok := f.cureFor(cause); ok {
			line += " The cure: " + c.Words + "."
		}
		out += "- " + strings.ReplaceAll(strings.TrimSuffix(text.Wrap(text.Normal, line), "\n"), "\n", "\n  ") + "\n"
	}
	return out
}

func (f findings) cureFor(cause analysis.Cause) (cure.Cure, bool) {
	for _, r := range f.results {
		for _, failure := range r.Verdict.Firsts {
			if i := slices.IndexFunc(failure.Reasons, func(r analysis.Reason) bool { return r.Cause == cause }); i >= 0 {
				failure.Reasons = failure.Reasons[i : i+1]
				return cure.Case{Verdict: r.Verdict}.Cure(failure)
			}
		}
	}
	return cure.Cure{}, false
}

func (f findings) scenariosWhere(keep func(check.Result) bool) (names []string) {
	for _, r := range f.results {
		if keep(r) {
			names = append(names, r.Race.Scenario.Name)
		}
	}
	return names
}

// notes are what limits the verdicts.
func (f findings) notes() (notes []string) {
	var ttl time.Duration
	for _, r := range f.results {
		ttl = max(ttl, r.TTL)
		if !r.Judged() {
			notes = append(notes, fmt.Sprintf("No verdict in %s: %v.", r.Race.Scenario.Name, r.Err))
		}
	}
	if ttl >= f.settings.Lease*3/2 {
		notes = append(notes, fmt.Sprintf("The lock lasts %v, though it was given a lease of %v, so the work in slow-work does not outlast it. "+
			"Have the adapter use LOCKRACE_LEASE_MS, or say --lease %[1]v.", ttl, f.settings.Lease))
	}
	if !check.CanFreeze && f.scenariosWhere(func(r check.Result) bool { return r.Race.Scenario.Name == "pause" }) != nil {
		notes = append(notes, "This system cannot stop a process. In pause, the holder's traffic was held, but its timers ran on.")
	}
	return notes
}

func (f findings) resemblance() string {
	switch {
	case !f.compared:
		return fmt.Sprintf("To name the lesson that it resembles takes a verdict in every scenario, with %d workers or more.", checkSettings().Workers)
	case f.nearest == nil:
		return "Your lock resembles no lesson: each differs from it in several scenarios or causes."
	}
	var likenesses []string
	for _, l := range f.nearest {
		likenesses = append(likenesses, describeLikeness(l))
	}
	return "Your lock most resembles " + strings.Join(likenesses, " It is just as near to ")
}

func (f findings) pageSummary() string {
	if !f.compared {
		return "your lock, through its adapter"
	}
	return f.resemblance()
}

func describeLikeness(l check.Likeness) string {
	var differences []string
	if l.Scenarios != nil {
		differences = append(differences, "ends differently in "+list(l.Scenarios, "and"))
	}
	if len(l.Extra) > 0 {
		differences = append(differences, "also suffers from "+list(l.Extra, "and"))
	}
	if len(l.Missing) > 0 {
		differences = append(differences, "does not show "+list(l.Missing, "or"))
	}
	lesson, _ := catalog.Find(l.Lesson.Lock) // it came from there
	name := fmt.Sprintf("%s (%s)", lesson.Name, lesson.Summary)
	if differences == nil {
		return name + ": it fails in the same scenarios, for the same causes."
	}
	return name + ", but it " + list(differences, "and") + "."
}

// list writes "a", "a and b" or "a, b and c".
func list[Word string | analysis.Cause](words []Word, conjunction string) (out string) {
	for i, word := range words {
		switch {
		case i == 0:
		case i == len(words)-1:
			out += " " + conjunction + " "
		default:
			out += ", "
		}
		out += string(word)
	}
	return out
}
