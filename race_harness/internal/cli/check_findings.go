package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/catalog/cure"
	"github.com/lockrace/lockrace/race_harness/internal/check"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// findings are all that check has to say about a lock.
type findings struct {
	check.Report
	settings race.Settings
	row      race.Row
	bugs     []check.Bug
	nearest  []check.Match // nil if the row is not whole, so it was not compared
}

// compare races the lessons in simulated time, to find those most like a lock.
func (a *app) compare(settings race.Settings, report check.Report) (findings, error) {
	f := findings{Report: report, settings: settings, row: race.Row{Lock: yourLock}, bugs: report.Bugs()}
	for _, r := range f.Scenarios {
		f.row.Cells = append(f.row.Cells, r.Outcome)
	}
	if len(f.Scenarios) < len(scenario.All) || settings.Workers < checkSettings().Workers || slices.ContainsFunc(f.Scenarios, (*check.Result).Broken) {
		return f, nil
	}
	lessons := catalog.Locks(func(e catalog.Entry) bool { return e.Main || strings.HasPrefix(e.Name, "v1-") })
	grid, err := checkSettings().Run(a.ctx, a.simulated, lessons)
	if err == nil {
		f.nearest = append([]check.Match{}, check.Resembles(f.row.Cells, f.bugs, grid.Rows)...)
	}
	return f, err
}

// checkResults is the JSON of check. Programs read it: only add to it.
type checkResults struct {
	Bugs      []checkBug    `json:"bugs"`
	Results   []checkResult `json:"results"`
	Resembles []string      `json:"resembles,omitzero"`
	NoVerdict []string      `json:"no_verdict,omitzero"`
	Threads   bool          `json:"threads"`
	Notes     []string      `json:"notes,omitzero"`
}

type checkResult struct {
	result
	Busy bool `json:"spoilt,omitzero"`
}

type checkBug struct {
	Kind     analysis.Kind `json:"kind"`
	Causes   []string      `json:"causes"`
	Scenario string        `json:"scenario"`
	Command  string        `json:"command"`
	Advice   string        `json:"advice"`
	Story    string        `json:"story"`
}

func (f findings) json() checkResults {
	var table results
	all := checkResults{Bugs: []checkBug{}, NoVerdict: names(f.All(), (*check.Result).Broken), Threads: f.Threads != nil, Notes: f.notes()}
	for i, r := range f.Scenarios {
		table.add(yourLock, r.Race.Scenario.Name, r.Outcome, false)
		all.Results = append(all.Results, checkResult{table.Results[i], errors.Is(r.Err, check.ErrBusy)})
	}
	for _, b := range f.bugs {
		all.Bugs = append(all.Bugs, f.describe(b))
	}
	if f.nearest != nil {
		all.Resembles = []string{}
	}
	for _, m := range f.nearest {
		all.Resembles = append(all.Resembles, m.Lesson.Lock)
	}
	return all
}

func (f findings) describe(b check.Bug) checkBug {
	d := checkBug{Kind: b.Failure.Kind, Causes: []string{string(b.Cause)}, Scenario: b.Race.Scenario.Name,
		Advice: advice(b.Result, b.Failure, b.Reason), Story: text.Plain(text.Race(b.Race.OwnStory(b.Outcome)))}
	if sent := b.Event; sent.Command != nil {
		sent.Kind = history.Served // also one that was lost
		d.Command = view.Label(b.History.Setup, sent)
	}
	if b.Cause == analysis.Unknown && b.Failure.Kind == analysis.Deadlock {
		d.Advice = "see in the story who stops asking; the client must reconnect when its connection breaks"
	}
	if b.Cause == analysis.SharedToken && slices.Contains(f.Threads, b.Result) {
		d.Advice += ", and keep it where no other thread can read or replace it"
	}
	return d
}

// advice says what to do about one of the reasons for a failure, if anything can be done.
func advice(r *check.Result, failure analysis.Failure, reason analysis.Reason) string {
	failure.Reasons = []analysis.Reason{reason}
	c, _ := cure.Case{Verdict: r.Verdict}.Cure(failure) // with no cure, it has no words
	return c.Words
}

// A section is a heading and a list, in plain text. An item may have several lines.
type section struct {
	heading string
	items   []string
}

// verdict is what comes first: the bugs, what was left open, the limits, the nearest lesson.
func (f findings) verdict() []section {
	bugs := section{heading: "No bug was found in your lock."}
	switch open := slices.ContainsFunc(f.All(), (*check.Result).Broken); {
	case f.bugs != nil:
		bugs.heading = fmt.Sprintf("Your lock has %s of its own.", view.Count(len(f.bugs), "bug"))
	case open || len(f.Scenarios) < len(scenario.All):
		bugs.heading = "No bug was found in your lock, but the check is not complete."
	}
	for _, b := range f.bugs {
		d := f.describe(b)
		item := fmt.Sprintf("%s, in %s: %s.", b.Cause, d.Scenario, cmp.Or(view.Reason(b.Reason), "the story below shows a "+view.Name(d.Kind)+" with no known cause"))
		if d.Command != "" {
			item += "\nThe command: " + d.Command
		}
		if d.Advice != "" {
			item += "\nWhat to change: " + d.Advice + "."
		}
		bugs.items = append(bugs.items, item)
	}
	sections := []section{bugs, {"Notes", f.notes()}, {"Limits, which every lease has", f.limits()}}
	sections = append(sections[:1], slices.DeleteFunc(sections[1:], func(s section) bool { return s.items == nil })...)
	return append(sections, section{heading: f.resemblance()})
}

// limits has an item for each cause of harm that is no bug.
func (f findings) limits() (items []string) {
	for _, cause := range analysis.Causes {
		words := ""
		where := names(f.Scenarios, func(r *check.Result) bool {
			return slices.ContainsFunc(r.Verdict.Firsts, func(failure analysis.Failure) bool {
				i := slices.IndexFunc(failure.Reasons, func(reason analysis.Reason) bool { return reason.Cause == cause && !reason.IsBug() })
				if i < 0 || r.Verdict.OK() {
					return false
				}
				words = cmp.Or(words, advice(r, failure, failure.Reasons[i]))
				return true
			})
		})
		if where != nil {
			items = append(items, strings.TrimSuffix(fmt.Sprintf("%s, in %s: %s", cause, view.List(where, "and"), words), ": ")+".")
		}
	}
	return items
}

func names(results []*check.Result, keep func(*check.Result) bool) (names []string) {
	for _, r := range results {
		if keep(r) && !slices.Contains(names, r.Race.Scenario.Name) {
			names = append(names, r.Race.Scenario.Name)
		}
	}
	return names
}

// notes are what limits the verdicts.
func (f findings) notes() (notes []string) {
	for _, r := range slices.DeleteFunc(f.All(), func(r *check.Result) bool { return !r.Broken() }) {
		where := names(f.All(), func(other *check.Result) bool { return other.Broken() && other.Err.Error() == r.Err.Error() })
		if note := fmt.Sprintf("No verdict in %s: %v.", view.List(where, "and"), r.Err); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if untried := names(f.Scenarios, func(r *check.Result) bool { return !r.Tried && !r.Broken() }); untried != nil {
		notes = append(notes, "Not tried, so a bug may hide there: "+view.List(untried, "and")+".")
	}
	if ttl := f.Scenarios[0].Race.TTL(); ttl >= f.settings.Lease*3/2 {
		notes = append(notes, fmt.Sprintf("The lock lasts %v, though it was given a lease of %v. The faults and the slow work follow its real TTL, "+
			"so the check takes longer: have the adapter use LOCKRACE_LEASE_MS.", ttl, f.settings.Lease))
	}
	if !check.CanFreeze {
		notes = append(notes, "This system cannot stop a process. In a pause or a stall, its traffic is held, but its timers run on.")
	}
	return notes
}

func (f findings) resemblance() string {
	var matches []string
	for _, m := range f.nearest {
		lesson, _ := catalog.Find(m.Lesson.Lock) // it came from there
		how := ": it fails in the same scenarios, for the same causes."
		if m.Differences != nil {
			how = ", but it " + view.List(m.Differences, "and") + "."
		}
		matches = append(matches, fmt.Sprintf("%s (%s)%s", lesson.Name, lesson.Summary, how))
	}
	switch {
	case f.nearest == nil:
		return fmt.Sprintf("To name the lesson that it resembles takes a verdict in every scenario, with %d workers or more.", checkSettings().Workers)
	case matches == nil:
		return "Your lock resembles no lesson: each differs from it in several scenarios or causes."
	}
	return "Your lock most resembles " + strings.Join(matches, " It is just as near to ")
}

// table has the lock's row, and under it those of the lessons most like it.
func (f findings) table() view.Table {
	grid := race.Grid{Rows: []race.Row{f.row}}
	for _, m := range f.nearest {
		grid.Rows = append(grid.Rows, m.Lesson)
	}
	table := view.Table{Title: f.title(), Rows: grid.View().Rows}
	for i, r := range f.Scenarios {
		table.Scenarios = append(table.Scenarios, view.Scenario{Name: r.Race.Scenario.Name})
		if r.Broken() {
			table.Rows[0].Cells[i] = view.NoVerdictCell
		}
	}
	if len(f.nearest) > 0 {
		table.Title += "; the lesson is simulated"
	}
	return table
}

func (f findings) title() string {
	return fmt.Sprintf("%s, lease %v, in real time", view.Size(f.settings.Workers, f.settings.Increments), f.settings.Lease)
}

// coverage says what was tried beside the table.
func (f findings) coverage() string {
	struck := slices.DeleteFunc(slices.Clone(f.Strikes), func(r *check.Result) bool { return r.Verdict.Faults == 0 })
	switch strikes := view.Count(len(struck), "more race") + " struck one command each"; {
	case len(f.Scenarios) < len(scenario.All):
		return "With --scenario, no single command is struck, and no threads are tried."
	case f.Threads == nil:
		return strikes + ". Threads were not tried: the adapter does not say `lockrace ready threads`."
	default:
		return fmt.Sprintf("%s, and %d had two threads of one process.", strikes, len(f.Threads))
	}
}

// worthTelling returns the races that show a bug, and then the scenarios that did
// harm, or all that have a verdict.
func (f findings) worthTelling(all bool) (races []*check.Result) {
	for _, b := range f.bugs {
		races = append(races, b.Result)
	}
	races = append(races, slices.DeleteFunc(slices.Clone(f.Scenarios), func(r *check.Result) bool { return r.Broken() || !all && r.Verdict.OK() })...)
	seen := map[*check.Result]int{}
	return slices.DeleteFunc(races, func(r *check.Result) bool { seen[r]++; return seen[r] > 1 })
}

func (f findings) text(allStories bool) (out string) {
	for _, s := range f.verdict() {
		out += text.Wrap(text.Bold, s.heading)
		for _, item := range s.items {
			var lines string
			for line := range strings.SplitSeq(item, "\n") {
				lines += text.Wrap(text.Normal, line)
			}
			out += "- " + strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", "\n  ") + "\n"
		}
		out += "\n"
	}
	out += text.Table(f.table()) + "\n" + text.Wrap(text.Normal, f.coverage())
	for _, r := range f.worthTelling(allStories) {
		out += "\n" + text.Race(r.Race.OwnStory(r.Outcome))
	}
	return out
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#$]")

// markdown keeps the lock's keys and errors as text: escaped, or indented as code.
func (f findings) markdown(allStories bool) (out string) {
	escape := func(words string) string { return markup.ReplaceAllString(words, `\$0`) }
	code := func(block string) string {
		return "    " + strings.ReplaceAll(strings.TrimSpace(text.Plain(block)), "\n", "\n    ") + "\n\n"
	}
	for _, s := range f.verdict() {
		out += "**" + escape(s.heading) + "**\n\n"
		for _, item := range s.items {
			out += "- " + strings.ReplaceAll(escape(item), "\n", "\\\n  ") + "\n\n"
		}
	}
	out += code(text.Table(f.table())) + escape(f.coverage()) + "\n\n"
	for _, r := range f.worthTelling(allStories) {
		out += fmt.Sprintf("<details><summary>%s</summary>\n\n%s</details>\n\n", r.Race.Scenario.Name, code(text.Race(r.Race.OwnStory(r.Outcome))))
	}
	return out
}
