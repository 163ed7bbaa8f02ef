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
		return text.Wrap(text.Bold, s.Level.Title+". "+s.Level.Goal) + say(s.Level.Intro) + s.help()
	}
	return text.Wrap(text.Bold, "You are the scheduler. Break "+s.Game.Lock.Name+".") + say(
		fmt.Sprintf("Each of %d workers will lock, add 1 to a counter, and unlock. You win if an update is lost, "+
			"a worker deletes another's lock, or they deadlock.", s.Game.Workers),
		"Type a to run A's next command. Also: wait, stall a, undo, hint, help.")
}

// help lists the commands, and the written hints that have been given.
func (s *Session) help() (out string) {
	for _, row := range game.Verbs {
		if s.here().Offers(row.Verb) {
			out += fmt.Sprintf("  %-10s %s\n", row.Verb.On(0), row.Help)
		}
	}
	return out + "  undo, restart, hint, show me, look, help, quit\nCommands can share a line: a a b\n" + say(s.Level.Hints[:s.hints]...)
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
func (s *Session) board() (out string) {
	p := s.here()
	scene := s.Level.Tell(p).Board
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
	return out
}
