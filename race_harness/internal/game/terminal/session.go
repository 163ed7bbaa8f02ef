// Package terminal is the keyboard and screen of the play command. It reads a
// player's lines for package game, and prints what package levels says of them.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

// A Session is a game, and the player's keyboard and screen.
type Session struct {
	Game  *game.Game
	Level levels.Level // the zero value for free play
	In    io.Reader
	Out   io.Writer // takes styled text

	past   []game.Position // for undo; the last is the present
	untold int             // actions that are not drawn yet
	moves  int             // in all games together
	hints  int             // of the level's that have been given
	err    error           // from Out
}

func (s *Session) here() game.Position { return s.past[len(s.past)-1] }

func (s *Session) print(parts ...string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.Out, strings.Join(parts, ""))
	}
}

// Run plays until the player wins or quits, or the input ends. It returns the
// last position.
func (s *Session) Run(ctx context.Context) (game.Position, error) {
	start, err := s.Game.Start(ctx)
	if err != nil {
		return start, err
	}
	s.past = []game.Position{start}
	s.print(s.introduction(), "\n", s.board())

	readLine := lineReader(s.In, s.Out)
	for s.here().Win() == "" && s.err == nil {
		s.print("\n")
		line, err := readLine(ctx)
		if err == nil {
			err = s.doLine(ctx, line)
		}
		if errors.Is(err, io.EOF) {
			s.print("You leave without a win.\n")
			return s.here(), s.err
		} else if err != nil {
			return s.here(), err
		}
	}
	s.print("\n", text.Harm.Render("You win: "+game.Words(s.here().Win())+"."), "\n", say(s.Level.Lesson))
	return s.here(), s.err
}

// doLine carries out a line's commands, up to the first that is refused. It
// shows the board once, if they have changed it.
func (s *Session) doLine(ctx context.Context, line string) error {
	commands, err := parse(line, s.Game.Workers)
	stale := false
	for _, c := range commands {
		if err = s.do(ctx, c); err != nil || s.here().Win() != "" {
			break
		}
		stale = stale || c.Verb != "hint" && c.Verb != "help"
	}
	s.tell()
	if errors.As(err, new(game.Refusal)) {
		s.print(say(err.Error()))
	} else if err != nil {
		return err
	}
	if stale && s.here().Win() == "" {
		s.print("\n", s.board(), say(s.Level.Ending(ctx, s.Game, s.here(), s.moves)))
	}
	return nil
}

func (s *Session) do(ctx context.Context, c game.Action) error {
	if c.Verb.Move() == schedule.Default {
		s.tell()
	}
	switch c.Verb {
	case "quit":
		return io.EOF
	case "help":
		s.print(s.help())
	case "look":
	case "hint":
		return s.hint(ctx)
	case "solve":
		return s.solve(ctx)
	case "undo":
		if len(s.past) == 1 {
			return game.Refusal("There is nothing to undo.")
		}
		s.past = s.past[:len(s.past)-1]
	case "restart":
		s.past = append(s.past, s.past[0]) // so that undo can bring the game back
	default:
		next, err := s.Game.Do(ctx, s.here(), c)
		if err != nil {
			return err
		}
		s.past, s.moves, s.untold = append(s.past, next), s.moves+1, s.untold+1
	}
	return nil
}

// tell draws what the latest actions have brought about.
func (s *Session) tell() {
	turn := s.Level.Tell(s.past[len(s.past)-1-s.untold:]...)
	s.print(text.Frames(turn.Story, turn.Told), say(turn.Notes...))
	s.untold = 0
}

// hint gives the level's hints, and after them the search's next action.
func (s *Session) hint(ctx context.Context) error {
	if s.hints < len(s.Level.Hints) {
		s.print(say(s.Level.Hints[s.hints]))
		s.hints++
		return nil
	}
	plan, err := s.Level.Hint(ctx, s.Game, s.here(), func(int) {})
	if err == nil {
		s.print("Towards ", game.Words(cmp.Or(plan.Win(), s.Game.Goals[0])), ", type: ", text.Bold.Render(plan.Actions[len(s.here().Actions)].String()), "\n")
	}
	return err
}

// solve starts again, and plays what the search finds.
func (s *Session) solve(ctx context.Context) error {
	plan, err := s.Level.Hint(ctx, s.Game, s.past[0], func(int) {})
	if err == nil {
		s.print("From the start: ", text.Bold.Render(strings.Trim(fmt.Sprint(plan.Actions), "[]")), "\n")
		s.past = append(s.past, s.past[0])
	}
	for i := 0; i < len(plan.Actions) && err == nil; i++ {
		err = s.do(ctx, plan.Actions[i])
	}
	return err
}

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
