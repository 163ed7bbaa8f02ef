//go:build realredis

package libraries

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/redistest"
)

var (
	onRedis    = flag.Bool("on-redis", false, "race the adapters on a real Redis, and not on the embedded one")
	sideBySide = flag.Int("side-by-side", 3, "how many checks run at once; they mostly sleep")
)

// programs run on a real Redis, without the harness. The pages show what they print.
var programs = []struct {
	page                   *page
	block, folder, command string
}{
	{&page{path: "../../../docs/10-using-the-lock.md"}, "java", "java", "java @java.args callsite.Main"},
	{librariesPage, "redlock", "node", "node redlock-late.mjs"},
}

func TestAdapters(t *testing.T) {
	home := install(t)
	server := redistest.Start(t)

	var running sync.WaitGroup
	slots := make(chan struct{}, *sideBySide)
	start := func(name string, test func(*testing.T)) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, test)
		})
	}
	// The longest lease takes longest, so it starts first.
	for _, l := range slices.SortedStableFunc(slices.Values(libraries), func(a, b library) int { return len(b.lease) - len(a.lease) }) {
		if l.command != "" {
			start(l.command, func(t *testing.T) { l.keepRow(t, l.measure(t, home, server)) })
		}
	}
	for _, p := range programs {
		start(p.command, func(t *testing.T) {
			printed := shell(t, home, p.folder, p.command+" "+server.URL())
			p.page.keep(t, p.block, func(string) string { return fenced("text", printed) })
		})
	}
	running.Wait()
}

// install does as a user would: it builds the harness, copies the adapters to
// another folder, and fetches their packages. It returns that folder.
func install(t *testing.T) string {
	home := t.TempDir()
	require.NoError(t, fs.WalkDir(os.DirFS(examples), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{"target", ".venv", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(home, path), 0o755)
		}
		text, err := os.ReadFile(examples + path)
		require.NoError(t, err)
		return os.WriteFile(filepath.Join(home, path), text, 0o644)
	}))
	out, err := exec.CommandContext(t.Context(), "go", "build", "-C", "../..", "-o", home, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, install := range installs {
		shell(t, home, install.folder, install.command)
	}
	return home
}

// measure returns the library's row. A race in real time can go another way by
// chance, or have no verdict on a busy machine. So a row that is not the page's
// counts only once it has come up twice.
func (l library) measure(t *testing.T, home string, server *redistest.Server) string {
	var seen []string
	librariesPage.keep(t, "libraries", func(table string) string {
		seen = append(seen, l.rowIn(table))
		return table
	})
	flags := " --json --start-timeout 2m" // a JVM starts slowly on a busy machine
	if *onRedis {
		flags += " --redis " + server.URL()
	}
	const tries = 4
	for range tries {
		var got checked
		out := shell(t, home, strings.ToLower(l.language), strings.Replace(l.check(), " -- ", flags+" -- ", 1))
		require.NoError(t, json.Unmarshal([]byte(out), &got))
		require.NotNil(t, got.Bugs, "no list of bugs, not even an empty one: %s", out)
		if !got.complete() {
			t.Logf("a part of the check has no verdict: %s", out)
			continue
		}
		row := l.row(t, got.bugs(), got.harms(), strings.Join(got.Resembles, " or "))
		if slices.Contains(seen, row) {
			return row
		}
		t.Logf("the page does not have this row: %s%s", row, out)
		seen = append(seen, row)
	}
	require.FailNow(t, "no row came up twice", "in %d checks; is the machine too busy?", tries)
	return ""
}

// checked is the JSON of race_harness check.
type checked struct {
	Results   []result
	Bugs      []struct{ Causes []string }
	Resembles []string
	NoVerdict []string `json:"no_verdict"`
}

type result struct {
	Lost                          int `json:"lost_updates"`
	Deleted                       int `json:"foreign_deletes"`
	Deadlocked, Livelocked, Tried bool
	Causes                        []string
}

func (c checked) complete() bool {
	return c.NoVerdict == nil && !slices.ContainsFunc(c.Results, func(r result) bool { return !r.Tried })
}

func (c checked) bugs() (causes []string) {
	for _, bug := range c.Bugs {
		causes = append(causes, bug.Causes...)
	}
	return causes
}

func (c checked) harms() (causes []string) {
	for _, r := range c.Results {
		if r.Lost > 0 || r.Deleted > 0 || r.Deadlocked || r.Livelocked {
			causes = append(causes, r.Causes...)
		}
	}
	return causes
}

// shell runs a command line of the docs, which must succeed, and returns its output.
func shell(t *testing.T, home, folder, command string) string {
	t.Helper()
	var errors strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Stderr = filepath.Join(home, folder), &errors
	cmd.Env = append(cmd.Environ(), "PATH="+home+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.Output()
	require.NoError(t, err, "%s: %s%s", command, out, errors.String())
	return string(out)
}
