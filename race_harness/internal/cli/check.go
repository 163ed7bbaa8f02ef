package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/check"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/view"
)

type checkCommand struct {
	JSON         bool      `name:"json" xor:"format" help:"Print JSON."`
	Markdown     bool      `xor:"format" help:"Print Markdown, for a pull request or a CI summary."`
	FailOnBugs   bool      `help:"Exit with status 3 if the lock has a bug, or a part of the check has no verdict."`
	Scenario     []string  `placeholder:"S" help:"Run only these scenarios, and tell their stories even if they do no harm."`
	MustSurvive  []string  `placeholder:"S" help:"Exit with status 3 if one of these scenarios does harm or is not tried."`
	Lease        *duration `placeholder:"D" help:"The lease that the adapter is told to use, 100ms to 1h (default 1s)."`
	Workers      *int      `placeholder:"N" help:"Processes in each race, 1 to ${maxWorkers} (default 3)."`
	Increments   *int      `placeholder:"N" help:"Increments by each, 1 to ${maxIncrements} (default 2)."`
	Redis        *string   `placeholder:"URL" help:"Race on this server, not the embedded one: redis[s]://[user:password@]host[:port][/db][?cacert=FILE]."`
	Output       *string   `short:"o" placeholder:"FILE.html" help:"Also write the races as a web page."`
	StartTimeout *duration `placeholder:"D" help:"How long the adapter may take to say that it is ready (default 30s)."`
	Command      []string  `arg:"" optional:"" passthrough:"partial" help:"The adapter and its arguments, after --."`
}

// Help is the long description that kong prints.
func (checkCommand) Help() string {
	return `The adapter is a small program around your lock. One runs for each worker, in real time.

  environment  LOCKRACE_REDIS_URL (or LOCKRACE_REDIS_HOST and _PORT),
               LOCKRACE_KEY, LOCKRACE_LEASE_MS
  it reads     "lock" or "unlock", a line each, and exits at the end of input
  it prints    "lockrace ready" once; then, for each request, "lockrace ok",
               "lockrace ok FENCE" or "lockrace error TEXT"; flush each line
  threads      after "lockrace ready threads", a request ends with a thread's
               number, and its answer carries it: "lock 2", "lockrace 2 ok"

There are adapters to copy in docs/examples/adapters.`
}

// yourLock is the adapter's name in results. Its command may hold secrets.
const yourLock = "your-lock"

// checkSettings is the smallest race in which each worker locks again, and two
// can take over from a dead one.
func checkSettings() race.Settings {
	s := race.Standard()
	s.Workers, s.Increments = 3, 2
	return s
}

// errNotSurvived is in the error of --must-survive and of --fail-on-bugs.
var errNotSurvived = errors.New("the lock has not passed")

func (c checkCommand) Run(a *app) error {
	adapter, err := c.adapter(a.typed)
	if err != nil {
		return err
	}
	scenarios, err := findScenarios("--scenario", c.Scenario)
	if err != nil {
		return err
	}
	required, err := findScenarios("--must-survive", c.MustSurvive)
	if err != nil {
		return err
	}
	if c.Scenario == nil {
		scenarios = scenario.All
	}
	if err := c.checkOutput(); err != nil {
		return err
	}
	settings := checkSettings()
	settings.Frames = report.Frames
	override(&settings.Workers, c.Workers)
	override(&settings.Increments, c.Increments)
	override(&settings.Lease, (*time.Duration)(c.Lease))

	races, err := a.check(adapter, settings, scenarios)
	if err != nil {
		return err
	}
	found, err := a.compare(settings, races)
	switch {
	case err != nil:
		return err
	case c.JSON:
		err = a.printJSON(found.json())
	case c.Markdown:
		err = a.print(found.markdown(c.Scenario != nil))
	default:
		err = a.print(found.text(c.Scenario != nil))
	}
	if err == nil && c.Output != nil {
		err = a.savePage(*c.Output, found)
	}
	return errors.Join(err, c.judge(required, found))
}

func (c checkCommand) checkOutput() error {
	switch {
	case c.Output == nil:
		return nil
	case *c.Output == "" || *c.Output == "-":
		return sim.Settingf("-o needs a file, as in -o races.html: standard output has the results")
	}
	return report.CheckPath(*c.Output)
}

// savePage writes the races that have a verdict as a web page.
func (a *app) savePage(path string, f findings) error {
	judged := f.worthTelling(true)
	if len(judged) == 0 {
		return fmt.Errorf("%s was not written, for no race has a verdict", path)
	}
	table := view.Table{Title: strings.Join(append([]string{f.title()}, f.notes()...), ". ")}
	for _, r := range judged {
		table.Scenarios = append(table.Scenarios, view.Scenario{Name: r.Race.Scenario.Name})
	}
	page := report.New(table, report.Lock{Name: yourLock, Summary: f.verdict()[0].heading + " " + f.resemblance()})
	for column, r := range judged {
		if err := page.Add(0, column, r.Race, r.Outcome, r.Race.OwnStory(r.Outcome)); err != nil {
			return err
		}
	}
	html, err := page.Render()
	if err == nil {
		err = report.Save(path, html)
	}
	if err == nil {
		fmt.Fprintf(a.Err, "Wrote %s to %s. Open it in a browser.\n", view.Count(len(judged), "race"), path)
	}
	return err
}

func (c checkCommand) adapter(typed []string) (check.Adapter, error) {
	// The command's own flags, such as -jar, must reach it as they were typed.
	command := typed[len(typed)-len(c.Command):]
	if len(command) > 0 && command[0] == "--" {
		command = command[1:]
	}
	adapter := check.Adapter{Name: yourLock, Command: command, StartLimit: check.DefaultStartLimit}
	override(&adapter.StartLimit, (*time.Duration)(c.StartTimeout))
	switch {
	case len(command) == 0:
		return adapter, sim.Settingf("no adapter to check: give its command, as in check -- python3 adapter.py (check --help says more)")
	case adapter.StartLimit <= 0:
		return adapter, sim.Settingf("start-timeout: got %v, want more than 0s", adapter.StartLimit)
	case c.Redis == nil:
		return adapter, nil
	}
	target, err := parseRedisFlag(*c.Redis)
	adapter.Redis = &target
	return adapter, err
}

// findScenarios returns the scenarios that a flag names, in their usual order.
func findScenarios(flag string, names []string) ([]scenario.Scenario, error) {
	wanted := map[string]bool{}
	for _, name := range strings.Fields(strings.Join(names, " ")) {
		s, err := scenario.Find(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		wanted[s.Name] = true
	}
	if names != nil && len(wanted) == 0 {
		return nil, sim.Settingf("%s names no scenario", flag)
	}
	return slices.DeleteFunc(slices.Clone(scenario.All), func(s scenario.Scenario) bool { return !wanted[s.Name] }), nil
}

// check runs the races, showing progress.
func (a *app) check(adapter check.Adapter, settings race.Settings, scenarios []scenario.Scenario) (check.Report, error) {
	var status atomic.Value
	adapter.Progress = func(now string) { status.Store(now) }
	adapter.Progress("starting")
	defer a.showProgress(func() string { return status.Load().(string) })()

	ctx, stop := a.untilHangUp()
	defer stop()
	races, err := adapter.Check(ctx, settings, scenarios)
	if err == nil && !slices.ContainsFunc(races.All(), func(r *check.Result) bool { return !r.Broken() || errors.Is(r.Err, check.ErrBusy) }) {
		err = fmt.Errorf("in %s, %w", scenarios[0].Name, races.Scenarios[0].Err)
	}
	var misbehaved *check.AdapterError
	switch {
	case ctx.Err() != nil:
		if errors.Is(err, remote.ErrKeysLeft) {
			fmt.Fprintln(a.Err, "race_harness:", err)
		}
		return races, ctx.Err()
	case errors.As(err, &misbehaved):
		return races, fmt.Errorf("%w\n%s", err, strings.TrimSuffix(misbehaved.Output(), "\n"))
	}
	return races, err
}

// judge returns the error that --fail-on-bugs and --must-survive ask for, if any.
func (c checkCommand) judge(required []scenario.Scenario, f findings) error {
	var failures []string
	for _, b := range f.bugs {
		failures = append(failures, "it has the bug "+string(b.Cause))
	}
	for _, name := range names(f.All(), (*check.Result).Broken) {
		failures = append(failures, name+" has no verdict")
	}
	if !c.FailOnBugs {
		failures = nil
	}
	for _, s := range required {
		switch i := slices.IndexFunc(f.Scenarios, func(r *check.Result) bool { return r.Race.Scenario.Name == s.Name }); {
		case i < 0:
			failures = append(failures, s.Name+" was not tried, for --scenario leaves it out")
		case f.Scenarios[i].Broken() && !c.FailOnBugs:
			failures = append(failures, s.Name+" has no verdict")
		case !f.Scenarios[i].Verdict.OK():
			failures = append(failures, s.Name+" did harm")
		case !f.Scenarios[i].Tried:
			failures = append(failures, s.Name+" was not tried")
		}
	}
	if failures == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", errNotSurvived, strings.Join(failures, "; "))
}
