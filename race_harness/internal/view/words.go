package view

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Clock shows a moment in the race: 1.002s.
func Clock(at time.Duration) string { return fmt.Sprintf("%.3fs", at.Seconds()) }

// Duration shows a length of time to the millisecond: 998ms, 1.5s.
func Duration(d time.Duration) string {
	if d >= 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}

// Count returns "1 thing" or "n things".
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// Size returns "2 workers x 1 increment".
func Size(workers, increments int) string {
	return Count(workers, "worker") + " x " + Count(increments, "increment")
}

// Name is a kind of failure in words: "lost update".
func Name(kind analysis.Kind) string { return strings.ReplaceAll(string(kind), "_", " ") }

// Label says what happens in an event, with the worker left unsaid.
func Label(setup history.Setup, e history.Event) string { return label(setup, e, []int{e.Server}) }

func label(setup history.Setup, e history.Event, servers []int) string {
	where := ""
	if setup.Servers > 1 && (e.Kind == history.Served || e.Kind == history.Message || e.Use == history.Plain && (e.Kind == history.Lost || e.Kind == history.Dropped) || len(e.Changes) > 0 && !e.Kind.IsCommand()) {
		where = "#" + serverNumbers(servers, ",") + " "
	}
	if e.Kind.IsCommand() {
		return where + shortCommand(setup, e.Command, e.Calls)
	}
	words := strings.NewReplacer("{span}", Duration(e.Span.Abs()), "{work}", Duration(setup.Work)).Replace(e.Kind.Words())
	if len(e.Changes) > 0 {
		words = strings.ReplaceAll(words, "{key}", plain(setup, e.Changes[0].Before.Name))
	}
	if len(e.Command) > 0 {
		words = strings.ReplaceAll(words, "{command}", Verb(e))
	}
	return where + words
}

func serverNumbers(servers []int, separator string) string {
	var numbers []string
	for _, server := range slices.Sorted(slices.Values(servers)) {
		numbers = append(numbers, strconv.Itoa(server+1))
	}
	return strings.Join(numbers, separator)
}

// Verb is the name of an event's command, or its script's title.
func Verb(e history.Event) string {
	if len(e.Command) == 0 {
		return ""
	}
	name := e.Command.Name()
	if strings.HasPrefix(name.Script, history.Untitled) {
		return "script"
	}
	return printable(cmp.Or(name.Script, name.Command))
}

// shortCommand leaves out those of a script's keys that are named after the
// first, as lock:fence is.
func shortCommand(setup history.Setup, c history.Command, calls []string) string {
	if c[0] == "EVAL" && len(c) > 3 && (c[2] == setup.LockKey || c[2] == setup.DataKey) {
		c = append(c[:3:3], slices.DeleteFunc(slices.Clone(c[3:]), func(arg string) bool {
			return strings.HasPrefix(strings.TrimPrefix(arg, "{"), c[2]) && arg != c[2]
		})...)
	}
	return fullCommand(setup, c, calls)
}

// fullCommand shows a script that has no title by the commands that it ran, if
// it has run: EVAL {GET,DEL}.
func fullCommand(setup history.Setup, c history.Command, calls []string) string {
	args := make([]string, len(c))
	for i, arg := range c {
		args[i] = cmp.Or(arg, `""`)
	}
	if strings.HasPrefix(c.Name().Script, history.Untitled) {
		if len(calls) > 3 {
			calls = []string{calls[0], calls[1], "…"}
		}
		args[1] = "{" + cmp.Or(strings.Join(calls, ","), "…") + "}"
	}
	return plain(setup, strings.Join(args, " "))
}

var longNumber = regexp.MustCompile(`\b(?:\d\.\d+e\+\d\d|\d{10}\.\d+|\d{12,19})\b`)

// plain makes what a lock or Redis said fit to print. A token becomes its
// owner's name, and a timestamp its time in the race (@1.002s).
func plain(setup history.Setup, text string) string {
	if len(text) < 12 && !strings.Contains(text, "<") { // most values, and the patterns are slow
		return printable(text)
	}
	return printable(longNumber.ReplaceAllStringFunc(history.ShortenTokens(text), func(digits string) string {
		number, _ := strconv.ParseFloat(digits, 64)
		if at, ok := history.Timestamp(number, setup.Start); ok {
			return "@" + Clock(at)
		}
		return digits
	}))
}

var (
	shownToken     = regexp.MustCompile(`<([A-Z]+)>`)
	shownTimestamp = regexp.MustCompile(`@(\d+\.\d{3}s)`)
)

// notation explains what plain has put into the frames, by the first example of each.
func notation(frames []Frame) string {
	var token, timestamp string
	for _, f := range frames {
		if match := shownToken.FindStringSubmatch(f.Label); match != nil && token == "" {
			token = fmt.Sprintf("%s is %s's token. ", match[0], match[1])
		}
		if match := shownTimestamp.FindStringSubmatch(f.Label + " " + f.Reply); match != nil && timestamp == "" {
			timestamp = fmt.Sprintf("%s is a Unix time, %s into the race.", match[0], match[1])
		}
	}
	return strings.TrimSpace(token + timestamp)
}

// printable escapes control characters, and keeps one huge value from filling a page.
func printable(text string) string {
	const limit = 240
	if len(text) <= limit && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' }) {
		return text
	}
	quoted := fmt.Sprintf("%.*q", limit, text)
	shown := strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
	if len([]rune(text)) > limit {
		shown += "…"
	}
	return shown
}

func sourceOf(s history.Source) Source {
	if s.File == "" {
		return Source{}
	}
	folder, file := path.Split(s.File)
	return Source{Label: printable(s.String()), File: printable(path.Join(path.Base(folder), file)), Line: s.Line, Path: s.File}
}

// List joins words as a sentence does: A, B and C.
func List[Word ~string](words []Word, conjunction string) (text string) {
	for i, word := range words {
		switch {
		case i == 0:
		case i == len(words)-1:
			text += " " + conjunction + " "
		default:
			text += ", "
		}
		text += string(word)
	}
	return text
}

// SignedMark is the frame's Mark after ✗ or ✓, or nothing.
func (f Frame) SignedMark() string {
	switch {
	case f.Mark == "":
		return ""
	case f.Failure != "":
		return "✗ " + f.Mark
	default:
		return "✓ " + f.Mark
	}
}

// Line shows a line of code, as lock.go:41, or nothing if it is not known.
func Line(s history.Source) string { return printable(s.String()) }

func names(workers []history.Worker) (names []string) {
	for _, w := range workers {
		names = append(names, w.String())
	}
	return names
}
