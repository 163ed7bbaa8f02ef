package learn_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/learn"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// The judge of a small exercise: Answer must be 42. If it is negative, the judge
// leaves its process id in a file and never ends.
const judge = `package exercise
import ("fmt"; "os"; "testing"; "time")
func Test(t *testing.T) {
	if Answer < 0 {
		os.WriteFile("pid", fmt.Append(nil, os.Getpid()), 0o600)
		time.Sleep(time.Hour)
	}
	if Answer != 42 {
		fmt.Fprintln(t.Output(), "NOT YET: it is 42\n\nwrong answer", Answer, "\n\nFor a hint, end the command with: -hint 1")
		t.Fail()
	}
}`

// A checkout has the exercises 1_first, 2_second and review_a.
type checkout struct {
	t    *testing.T
	root string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(c.root, "go.mod"), []byte("module course\n\ngo 1.25\n"), 0o600))
	for _, name := range []string{"1_first", "2_second", "review_a"} {
		c.write(name+"/judge_test.go", judge)
		c.write(name+"/hints.txt", "It is even.\n\nIt is 6 times 7.\n")
		c.write(name+"/README.md", "# The task of "+name+".\n")
		c.answer(name, "0")
	}
	return c
}

func (c checkout) path(file string) string { return filepath.Join(c.root, "docs", "exercises", file) }

// write saves by rename, as many editors do.
func (c checkout) write(file, text string) {
	require.NoError(c.t, os.MkdirAll(filepath.Dir(c.path(file)), 0o700))
	require.NoError(c.t, os.WriteFile(c.path(file)+"~", []byte(text), 0o600))
	require.NoError(c.t, os.Rename(c.path(file)+"~", c.path(file)))
}

func (c checkout) answer(name, answer string) {
	c.write(name+"/answer.go", "package exercise\nconst Answer = "+answer)
}

// hang has an exercise's judge start and not end, and returns its process.
func (c checkout) hang(name string) *os.Process {
	_ = os.Remove(c.path(name + "/pid")) // there is none at first
	c.answer(name, "-1")
	pid := 0
	require.Eventually(c.t, func() bool {
		text, _ := os.ReadFile(c.path(name + "/pid"))
		pid, _ = strconv.Atoi(string(text))
		return pid > 0
	}, patience, glance)
	process, err := os.FindProcess(pid)
	require.NoError(c.t, err)
	return process
}

// piped runs learn with no terminal, and returns what it printed.
func (c checkout) piped(start, keys string) (string, error) {
	var out strings.Builder
	err := learn.Course{Dir: c.path("2_second"), Start: start, Keys: strings.NewReader(keys), Out: &out}.Run(c.t.Context())
	return out.String(), err
}

const patience, glance = 3 * time.Minute, 10 * time.Millisecond

// A terminal has learn running in it.
type terminal struct {
	t     *testing.T
	keys  io.Writer
	ended chan error

	mu     sync.Mutex
	screen string
}

func (c checkout) open() *terminal {
	keys, keyboard := io.Pipe()
	term := &terminal{t: c.t, keys: keyboard, ended: make(chan error, 1)}
	c.t.Cleanup(func() { keyboard.Close() })
	go func() {
		term.ended <- learn.Course{Dir: c.root, Keys: keys, Out: term, Terminal: true}.Run(c.t.Context())
	}()
	return term
}

func (term *terminal) Write(b []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	screens := strings.Split(term.screen+string(b), "\x1b[2J")
	term.screen = screens[len(screens)-1]
	return len(b), nil
}

func (term *terminal) press(keys string) {
	_, err := io.WriteString(term.keys, keys)
	require.NoError(term.t, err)
}

// shows waits for a screen with all the texts, and returns it.
func (term *terminal) shows(texts ...string) (screen string) {
	term.t.Helper()
	require.EventuallyWithT(term.t, func(t *assert.CollectT) {
		term.mu.Lock()
		defer term.mu.Unlock()
		screen = term.screen
		for _, text := range texts {
			assert.Contains(t, screen, text)
		}
	}, patience, glance)
	return screen
}

func TestASitting(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	term := c.open()
	screen := term.shows("The task of 1_first.", "wrong answer 0", "docs/exercises/1_first/answer.go: not yet", "fails this check: it is 42")
	assert.NotRegexp(t, "go test|RUN|FAIL|Hint|-hint", screen)

	c.write("1_first/answer.go", "x// A stray key at the top.\npackage exercise")
	screen = term.shows("answer.go:1:1: expected 'package'", "1_first/answer.go: does not compile", "The task of 1_first.")
	assert.NotContains(t, screen, "git restore", "that would erase the learner's work")
	term.press("h")
	assert.NotContains(t, term.shows("Hint 1: It is even.", "does not compile"), "Hint 2")
	term.press("HH")
	term.shows("Hint 2: It is 6 times 7.", "the last hint")

	abandoned := c.hang("1_first")
	c.answer("1_first", "42")
	term.shows("[1✓]", ": solved", "Press n to go on to 2_second")
	assert.Error(t, abandoned.Signal(syscall.Signal(0)), "a save ends the judge of the save before")

	term.press("n")
	assert.NotContains(t, term.shows("The task of 2_second."), "Hint")
	interrupted := c.hang("2_second")
	term.press("\x03")
	assert.ErrorIs(t, <-term.ended, context.Canceled)
	assert.Error(t, interrupted.Signal(syscall.Signal(0)), "Ctrl-C ends the judge")

	term = c.open()
	term.shows("1✓", "[2]")
	term.press("n")
	term.shows("[a]", "not judged yet")
	term.press("p")
	term.shows("[2]")
	term.press("q")
	assert.NoError(t, <-term.ended)
}

func TestWithNoTerminalItMovesOnToTheFirstUnsolved(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.answer("1_first", "42")
	out, err := c.piped("", "")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)1_first/answer.go: solved.*2_second/answer.go: not yet.*no more input`, out)
	assert.NotRegexp(t, "[\x1b\r]", out)

	c.answer("1_first", "0")
	out, err = c.piped("a", "")
	require.NoError(t, err)
	assert.NotContains(t, out, "✓", "an answer that was taken back is not solved")
}

func TestEscapeSequencesAreNoKeys(t *testing.T) {
	// The arrows in both modes, Home, F1 to F3, Ctrl-Up, Alt-n, and a lone Esc.
	out, err := newCheckout(t).piped("a", "\x1b[A\x1b[B\x1b[C\x1b[D\x1bOA\x1b[H\x1bOH\x1bOP\x1bOQ\x1bOR\x1b[1;5A\x1bn\x1b")
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(out, "Save to be judged"), out)
	assert.Contains(t, out, "no more input")
}

func TestAnExerciseIsFoundAsPeopleTypeIt(t *testing.T) {
	for _, typed := range []string{"a", "A", "review", "review_a", "./docs/exercises/review_a/", "docs/exercises/review_a/answer.go"} {
		out, err := newCheckout(t).piped(typed, "q")
		require.NoError(t, err)
		assert.Contains(t, out, "The task of review_a.", typed)
	}
}

func TestADeletedAnswerSaysHowToGetItBack(t *testing.T) {
	c := newCheckout(t)
	require.NoError(t, os.Remove(c.path("review_a/answer.go")))
	out, err := c.piped("a", "q")
	require.NoError(t, err)
	assert.Contains(t, out, "git restore docs/exercises/review_a")
}

func TestProgressThatCannotBeWrittenStopsNothing(t *testing.T) {
	c := newCheckout(t)
	if os.Symlink(c.path("no/such/folder"), c.path(".progress.json")) != nil {
		t.Skip("this system allows no symbolic link")
	}
	out, err := c.piped("a", "hq")
	require.NoError(t, err)
	assert.Regexp(t, `(?s)Hint 1.*will forget your place.*\.progress\.json`, out)
}

// Progress files outlive releases, so neither their form nor the digest may change.
func TestStoredProgressOpensWhole(t *testing.T) {
	c := newCheckout(t)
	const progress = `{"current": "review_a", "solved": {"2_second": "dc1e58d7161949680f8f351e50a67c793a4aa28ddd01881ad9dac7a5fbb135a3"}}`
	c.write(".progress.json", progress)
	out, err := c.piped("", "q")
	require.NoError(t, err)
	assert.Contains(t, out, "── 1  2✓  [a] ─")
	stored, err := os.ReadFile(c.path(".progress.json"))
	require.NoError(t, err)
	assert.JSONEq(t, progress, string(stored))
}

func TestWhatStopsItFromStarting(t *testing.T) {
	c := newCheckout(t)
	_, err := c.piped("9", "")
	assert.ErrorAs(t, err, new(sim.SettingError))
	assert.ErrorContains(t, err, "choose from 1_first, 2_second, review_a")

	assert.ErrorContains(t, learn.Course{Dir: t.TempDir()}.Run(t.Context()), "inside a clone of lockrace")

	c.write(".progress.json", "{")
	_, err = c.piped("", "")
	assert.ErrorContains(t, err, "cannot read docs/exercises/.progress.json")

	t.Setenv("PATH", t.TempDir())
	_, err = c.piped("", "")
	assert.ErrorContains(t, err, "install Go")
}
