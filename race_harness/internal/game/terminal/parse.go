package terminal

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A command is a game's action, or has one of these verbs.
const (
	undo    game.Verb = "undo"
	restart game.Verb = "restart"
	hint    game.Verb = "hint"
	solve   game.Verb = "solve"
	look    game.Verb = "look"
	help    game.Verb = "help"
	quit    game.Verb = "quit"
)

// spellings has a line for each verb, with its own name first.
var spellings = []string{
	"run r go step move", "stall s pause freeze hold", "slow late delay", "wake resume unstall", "crash kill", "drop", "skew",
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
	line = strings.ReplaceAll(strings.ToLower(line), "show me", string(solve))
	for _, clause := range strings.FieldsFunc(line, func(r rune) bool { return r == ';' || r == ',' }) {
		words := strings.FieldsFunc(clause, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '?' })
		if len(words) == 2 && verbOf(words[1]).NeedsWorker() {
			slices.Reverse(words) // "a stalls"
		}
		for len(words) > 0 {
			var more []game.Action
			if more, words, err = parseNext(words, workers); err != nil {
				return nil, err
			}
			commands = append(commands, more...)
		}
	}
	return commands, nil
}

// parseNext reads one verb with its worker, or one word of workers to run.
func parseNext(words []string, workers int) (commands []game.Action, rest []string, err error) {
	switch v := verbOf(words[0]); {
	case v == "":
		commands, err = parseTargets(game.Run, words[0], workers)
		return commands, words[1:], err
	case !v.NeedsWorker():
		return []game.Action{v.On(history.Nobody)}, words[1:], nil
	case len(words) == 1 || verbOf(words[1]) != "":
		return nil, nil, game.Refusef("Say which worker, as in: %s a", v)
	default:
		commands, err = parseTargets(v, words[1], workers)
		return commands, words[2:], err
	}
}

var (
	targets = regexp.MustCompile(`^([a-d][1-9]?)+$`)
	target  = regexp.MustCompile(`([a-z])(\d?)`)
)

// parseTargets reads a word such as "a", "a2" or "aab".
func parseTargets(v game.Verb, word string, workers int) (commands []game.Action, err error) {
	switch {
	case unicode.IsDigit(rune(word[0])):
		return nil, game.Refusef("Commands take no number. Repeat a letter, as in aaa; wait knows when to stop.")
	case !targets.MatchString(word):
		return nil, game.Refusef("%.20q is neither a command nor a worker. Type a to run A's next command, or help.", word)
	}
	for _, parts := range target.FindAllStringSubmatch(word, -1) {
		c := v.On(history.Worker(parts[1][0] - 'a'))
		if parts[2] != "" && (v == game.Run || v == "drop") {
			c.Nth = int(parts[2][0] - '1')
		}
		if int(c.Worker) >= workers {
			return nil, game.Refusef("There is no worker %s: the last is %s.", c.Worker, history.Worker(workers-1))
		}
		commands = append(commands, c)
	}
	return commands, nil
}
