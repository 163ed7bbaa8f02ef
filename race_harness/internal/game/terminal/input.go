package terminal

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

const prompt = "> "

// lineReader returns a function that reads a line after a prompt. Escape sequences
// never reach the game: the up arrow sends ESC [ A, which would otherwise run A.
func lineReader(in io.Reader, out io.Writer) func(context.Context) (string, error) {
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		editor := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, out}, prompt)
		return func(ctx context.Context) (string, error) {
			cooked, err := term.MakeRaw(int(file.Fd()))
			if err != nil {
				return "", err
			}
			defer func() { _ = term.Restore(int(file.Fd()), cooked) }()
			return await(ctx, editor.ReadLine)
		}
	}
	lines := bufio.NewScanner(in)
	ss3 := strings.NewReplacer("\x1bO", "\x1b[") // some terminals send an arrow as ESC O A, of which Strip would leave the A
	return func(ctx context.Context) (string, error) {
		fmt.Fprint(out, prompt)
		line, err := await(ctx, func() (string, error) {
			if !lines.Scan() {
				return "", cmp.Or(lines.Err(), io.EOF)
			}
			return strings.Join(strings.FieldsFunc(ansi.Strip(ss3.Replace(lines.Text())), func(r rune) bool { return !unicode.IsPrint(r) }), " "), nil
		})
		fmt.Fprintln(out, fit(line, len(prompt))) // as a terminal would echo it
		return line, err
	}
}

// await returns what read does. A read cannot be called off, so if ctx ends it is left behind.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		return line, err
	}
}

// spellings has a line for each verb, the game's and the session's, with its own name first.
var spellings = []string{
	"run r go step move", "stall s pause freeze hold", "slow late delay", "wake resume unstall", "crash kill", "drop", "lose", "skew", "lag",
	"forget failover", "wait w time sleep", "tick t", "undo u back", "restart reset", "hint", "solve solution",
	"look l show board state status", "help h ?", "quit q exit",
}

func verbOf(word string) game.Verb {
	for _, line := range spellings {
		words := strings.Fields(line)
		if slices.ContainsFunc(words, func(w string) bool { return word == w || len(w) > 1 && (word == w+"s" || word == w+"es") }) {
			return game.Verb(words[0])
		}
	}
	return ""
}

// parse reads a line of commands. If any part is unclear, it returns none.
func parse(line string, workers int) (commands []game.Action, err error) {
	line = strings.ReplaceAll(strings.ToLower(line), "show me", "solve")
	for _, clause := range strings.FieldsFunc(line, func(r rune) bool { return r == ';' || r == ',' }) {
		words := strings.FieldsFunc(clause, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '?' })
		if len(words) == 2 && verbOf(words[1]).NeedsWorker() {
			slices.Reverse(words) // "a stalls"
		}
		verb := game.Run // for the next word of workers
		for i, word := range words {
			switch v := verbOf(word); {
			case v.NeedsWorker() && (i+1 == len(words) || verbOf(words[i+1]) != ""):
				return nil, game.Refusef("Say which worker, as in: %s a", v)
			case v.NeedsWorker():
				verb = v
			case v != "":
				commands = append(commands, v.On(history.Nobody))
			default:
				more, err := parseWorkers(verb, word, workers)
				if err != nil {
					return nil, err
				}
				commands, verb = append(commands, more...), game.Run
			}
		}
	}
	return commands, nil
}

var target = regexp.MustCompile(`[a-d][1-9]?`)

// parseWorkers reads a word such as "a", "a2" or "aab".
func parseWorkers(v game.Verb, word string, workers int) (commands []game.Action, err error) {
	switch {
	case unicode.IsDigit(rune(word[0])):
		return nil, game.Refusal("Commands take no number. Repeat a letter, as in aaa; wait knows when to stop.")
	case target.ReplaceAllString(word, "") != "":
		return nil, game.Refusef("%.20q is neither a command nor a worker. Type a to run A's next command, or help.", word)
	}
	for _, name := range target.FindAllString(word, -1) {
		run, ok := game.ParseAction(strings.TrimSuffix(name, "1"), workers)
		if !ok {
			return nil, game.Refusef("There is no worker %s: the last is %s.", strings.ToUpper(name[:1]), history.Worker(workers-1))
		}
		commands = append(commands, game.Action{Verb: v, Worker: run.Worker, Nth: run.Nth})
	}
	return commands, nil
}
