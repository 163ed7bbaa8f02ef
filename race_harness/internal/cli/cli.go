// Package cli is the command line of race_harness: a file for each command.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

type commands struct {
	Table   tableCommand   `cmd:"" default:"withargs" help:"Race the locks through every scenario (the default)."`
	Run     runCommand     `cmd:"" help:"Tell one race as a story."`
	Diff    diffCommand    `cmd:"" help:"Show the code of two locks side by side."`
	Explore exploreCommand `cmd:"" help:"Search every schedule of a lock for a failure."`
	Replay  replayCommand  `cmd:"" help:"Tell the story of a schedule from explore or play."`
	Play    playCommand    `cmd:"" help:"Be the scheduler, and try to break a lock."`
	Learn   learnCommand   `cmd:"" help:"Do the exercises: each save of your answer is judged."`
	Report  reportCommand  `cmd:"" help:"Write the races as one web page that needs no network."`
	Check   checkCommand   `cmd:"" help:"Race your own lock, in any language, through an adapter."`
	Site    siteCommand    `cmd:"" help:"Build the course as a web site, or serve it."`
	List    listCommand    `cmd:"" help:"List the locks and the scenarios."`
}

var commandNames = []string{"table", "run", "diff", "explore", "replay", "play", "learn", "report", "site", "check", "list"}

// Streams are a program's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// An app is what every command is given.
type app struct {
	Streams
	ctx       context.Context
	typed     []string // the arguments, before tidy
	simulated sim.Runner
	styled    io.Writer // Out, with the styling that it can show
}

// The exit statuses.
const (
	exitRan         = 0 // whatever it found
	exitFailed      = 1
	exitUsage       = 2
	exitNotSurvived = 3
	exitInterrupted = 130
)

// Main runs a command line and returns its exit status.
func Main(ctx context.Context, simulated sim.Runner, args []string, streams Streams) int {
	err := run(&app{Streams: streams, ctx: ctx, typed: args, simulated: simulated, styled: text.Writer(streams.Out)}, tidy(args))
	switch {
	case err == nil:
		return exitRan
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		fmt.Fprintln(streams.Err, "race_harness: interrupted")
		return exitInterrupted
	}
	if mistake := new(sim.Mistake); errors.As(err, &mistake) {
		err = mistake // its line says more than the race that reached it
	}
	fmt.Fprintln(streams.Err, "race_harness:", text.Plain(hideURLs(err.Error(), args)))
	if errors.As(err, new(sim.SettingError)) {
		return exitUsage
	}
	if errors.Is(err, errNotSurvived) {
		return exitNotSurvived
	}
	return exitFailed
}

func run(a *app, args []string) error {
	helped := false
	parser := kong.Must(&commands{}, kong.Name("race_harness"),
		kong.Description("Races Redis locks against faults, in simulated time, and shows how each one fails. "+
			"With no command it prints the table; table --help lists the flags for that."),
		kong.Writers(a.Out, a.Err), kong.Exit(func(int) { helped = true }),
		kong.WithHyphenPrefixedParameters(true), defaults())
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") && !slices.Contains(commandNames, args[0]) {
		return sim.Settingf("unknown command %q: choose from %s", args[0], strings.Join(commandNames, ", "))
	}
	parsed, err := parser.Parse(args)
	switch {
	case helped:
		return nil
	case err != nil:
		return usageError(err)
	}
	return parsed.Run(a)
}

var goStyleFlag = regexp.MustCompile(`^-[a-z][a-z-]{2,}(=|$)`)

// tidy accepts what people also type: -json for --json, "help", and the
// command in capitals or after its flags.
func tidy(typed []string) (args []string) {
	command := ""
	for i, arg := range typed {
		switch lower := strings.ToLower(arg); {
		case i == 0 && lower == "help":
			args = append(args, "--help")
		case command == "" && slices.Contains(commandNames, lower):
			command, args = lower, slices.Insert(args, 0, lower)
		case goStyleFlag.MatchString(arg):
			args = append(args, "-"+arg)
		default:
			args = append(args, arg)
		}
	}
	return args
}

// usageError adds the valid choices to a complaint of the parser's.
func usageError(err error) error {
	cause := strings.Join(strings.Fields(err.Error()), " ")
	var parse *kong.ParseError
	if !errors.As(err, &parse) || strings.HasPrefix(cause, "--") || strings.Contains(cause, "did you mean") {
		return sim.Settingf("%s", cause)
	}
	command := cmp.Or(parse.Context.Selected(), parse.Context.Model.DefaultCmd)
	usage := []string{command.Name}
	for _, arg := range command.Positional {
		usage = append(usage, strings.ToUpper(strings.NewReplacer("<", "", ">", "").Replace(arg.Summary())))
	}
	for _, flag := range command.Flags {
		usage = append(usage, "[--"+flag.Name+"]")
	}
	return sim.Settingf("%s; usage: %s", cause, strings.Join(usage, " "))
}

func (a *app) print(parts ...string) error {
	_, err := io.WriteString(a.styled, strings.Join(parts, ""))
	return err
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.Out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// program is this command as the user started it, for hints to repeat.
var program = invocation(os.Args[0])

// The go command runs what it has built from a temporary folder or its cache.
var builtByGo = regexp.MustCompile(`go-build\d+[/\\]|[0-9a-f]{64}-d[/\\]|\.test(\.exe)?$`)

func invocation(arg0 string) string {
	if builtByGo.MatchString(arg0) {
		return "go run ./race_harness"
	}
	return quote(arg0)
}

// quote keeps a path one word, for a shell.
func quote(path string) string {
	if strings.Contains(path, " ") {
		return `"` + path + `"`
	}
	return path
}
