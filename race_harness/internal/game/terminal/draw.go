package terminal

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

func (s *Session) introduction() string {
	if s.Level.Name != "" {
		return text.Wrap(text.Bold, s.Level.Title+". "+s.Level.Goal) + say(s.Level.Intro) + helpText(s.Game.Rules)
	}
	return text.Wrap(text.Bold, "You are the scheduler. Break "+s.Game.Lock.Name+".") + say(
		fmt.Sprintf("Each of %d workers will lock, add 1 to a counter, and unlock. You win if an update is lost, "+
			"a worker deletes another's lock, or they deadlock.", s.Game.Workers),
		"Type a to run A's next command. Also: wait, stall a, undo, hint, help.")
}

func helpText(rules game.Rules) (out string) {
	for _, m := range game.Verbs {
		example := game.Action{Verb: m.Verb, Worker: history.Nobody}
		if m.Verb.NeedsWorker() {
			example.Worker = 0
		}
		if rules.Features(m.Verb) {
			out += fmt.Sprintf("  %-10s %s\n", example, m.Help)
		}
	}
	return out + "  undo, restart, hint, show me, look, help, quit\nCommands can share a line: a a b\n"
}

// say wraps each paragraph.
func say(paragraphs ...string) (out string) {
	for _, p := range paragraphs {
		out += text.Wrap(text.Normal, p)
	}
	return out
}

func fit(line string, margin int) string { return ansi.Truncate(line, text.Width-margin, "…") }

// board shows Redis, and what each worker would do next.
func board(p game.Position) (out string) {
	scene := view.Record(p.History).Board(p.Now, p.Waiting)
	out = text.Bold.Render("Redis at "+scene.Clock) + "\n"
	for _, key := range scene.Keys {
		line, remark := "  "+key.Name+" = "+key.Value, ""
		switch {
		case key.Absent:
			line = "  " + key.Name + " is free"
		case key.Owner != view.Nobody:
			remark = fmt.Sprintf(" (%s's, %s)", history.Worker(key.Owner), key.TTL)
		case key.TTL != "no TTL":
			remark = " (" + key.TTL + ")"
		}
		out += fit(line, len(remark)) + remark + "\n"
	}
	for i, worker := range scene.Workers {
		w := history.Worker(i)
		if p.MayWake(w) {
			worker.Words += ", may wake"
		} else if p.Asleep(w) {
			worker.Words += ", asleep"
		}
		line := text.Bold.Render(w.String()) + " " + worker.Words
		for nth, next := range worker.Next {
			run := game.Action{Verb: game.Run, Worker: w, Nth: nth}
			out += fit(fmt.Sprintf("%s%*s: %s", line, max(37-ansi.StringWidth(line), 3), run, next.Label), 0) + "\n"
			line = ""
		}
		if line != "" {
			out += line + "\n"
		}
	}
	if p.Over() {
		out += say("The race is over: " + view.Summary(p.Verdict, true) + ". Type undo or restart.")
	}
	return out
}

// news draws the frames and the notes that came after the first of some positions.
func news(positions []game.Position) string {
	h, old := positions[len(positions)-1].History, len(positions[0].History.Events)
	var notes []string
	for _, p := range positions[1:] {
		notes = append(notes, p.Notes...)
		if p.Actions[len(p.Actions)-1].Verb == game.Skew {
			old = 0 // it goes in front of all other moves, so all is told again
		}
	}
	recorder := view.Record(history.History{Setup: h.Setup, Events: h.Events[:old]})
	told := len(recorder.Whole().Frames)
	for _, e := range h.Events[old:] {
		recorder.Observe(h.Setup, e)
	}
	return text.Frames(recorder.Whole(), told) + say(notes...)
}
