package terminal_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/cli"
	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/game/terminal"
	"github.com/lockrace/lockrace/race_harness/internal/render/text"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // as in the harness's main
	m.Run()
}

// harness runs a command line, which must succeed and fit the screen.
func harness(t *testing.T, in io.Reader, out *bytes.Buffer, args ...string) string {
	t.Helper()
	var complaint bytes.Buffer
	require.Zero(t, cli.Main(t.Context(), sim.Simulated(t), args, cli.Streams{In: in, Out: out, Err: &complaint}), "%s\n%s", out, &complaint)
	screen := text.Plain(out.String())
	for line := range strings.Lines(screen) {
		if !strings.Contains(line, "race_harness") { // a command must be copied whole
			require.LessOrEqual(t, ansi.StringWidth(line), text.Width, line)
		}
	}
	return screen
}

func transcript(t *testing.T, lock, input string) string {
	t.Helper()
	return harness(t, strings.NewReader(input), new(bytes.Buffer), append([]string{"play"}, strings.Fields(lock)...)...)
}

// answer is what the game said to the last line of input.
func answer(transcript string) string {
	turns := strings.Split(transcript, "\n> ")
	_, text, _ := strings.Cut(turns[len(turns)-2], "\n")
	return text
}

var victory = regexp.MustCompile(`(?s)You win: an? ([a-z ]+)\.\n.*?\n( +time +lock.*)Replay: [^\n]* replay (\S+)\n`)

// won returns the harm that a game ended in, once replay has told the same story.
func won(t *testing.T, transcript string) string {
	t.Helper()
	parts := victory.FindStringSubmatch(transcript)
	require.NotNil(t, parts, transcript)
	assert.Equal(t, parts[2], harness(t, nil, new(bytes.Buffer), "replay", parts[3]))
	return parts[1]
}

func TestWins(t *testing.T) {
	for _, c := range []struct{ lock, input, harm string }{
		{"none", "a\nb\na\nb", "lost update"},
		{"v1-bare", "a; crash a; wait", "deadlock"},
		{"v1", "aaa, skew b, bbbbbb, a", "lost update"},
		{"v1-unchecked --workers 3", "a; crash a; wait; c c; b b b; c c c; b c", "lost update"},
		{"v1", "lag a, aaa, bbbbbb, a", "lost update"},
		{"v1-bare", "aaa, lose a, wait", "deadlock"},
		{"v2", "aaa wait b a", "foreign delete"},
		{"v3", "aaaa wait b a", "foreign delete"},
		{"v4", "a a forget a b b b a", "lost update"},
		{"v5", "a a stall a wait b b b a", "lost update"},
		{"v3", "\ufeffRun A\r\n\r\n  r a;A runs\r\nstep a.\r\nA pauses\r\nw\r\nb\r\nresume A\r\na", "foreign delete"},
	} {
		t.Run(c.lock, func(t *testing.T) { assert.Equal(t, c.harm, won(t, transcript(t, c.lock, c.input))) })
	}
}

func TestTheMovesThatBreakV3LeaveV4Whole(t *testing.T) {
	assert.Contains(t, transcript(t, "v4", "aaa wait b a bbb"), "The race is over: 2 writes, counter 2")
}

func TestAnOverlapIsNoWin(t *testing.T) {
	screen := transcript(t, "v5-fenced", "aaa wait bbb\nbb a\n")
	assert.Contains(t, screen, "That is an overlap, but the goal is")
	assert.Contains(t, answer(screen), "STALE fence")
	assert.NotContains(t, screen, "You win:")
}

func TestWaitStallsTheHolderAndFoldsThePolls(t *testing.T) {
	assert.Regexp(t, `(?s)! is cut off.*SET lock <B> EX 1 NX → nil ×10.*lock expires.*
A has a command waiting, so for time to pass it is stalled.

Redis at 1.000s
  lock is free
  test = 0
A is inside, cut off, may wake +a: SET test 1
B wants the lock +b: SET lock <B> EX 1 NX
$`, answer(transcript(t, "v4", "a a\nwait\n")))
}

func unwrap(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestArrowKeysRunNothing(t *testing.T) {
	for _, key := range []string{"\x1b[A", "\x1b[B", "\x1bOA", "\x1bOB", "\x1b[1;5A", "\x1b[C\x1b[D", "\x1b[3~"} {
		assert.Empty(t, answer(transcript(t, "v2", key+"\n")), "%q", key)
	}
}

func TestASlowHolderIsRenewed(t *testing.T) {
	assert.Regexp(t, `0\.333s +A 1s .*EVAL renew`, answer(transcript(t, "v5", "a a slow a wait wait\na\n")))
}

func TestALevel(t *testing.T) {
	assert.Equal(t, "foreign delete", won(t, transcript(t, "Wrong_Lock", "aaa wait b a")))
	assert.Equal(t, "deadlock", won(t, transcript(t, "dead-holder", "b\nshow me")))
	for input, want := range map[string]string{
		"aa wait bbb a":    "That is a lost update, but the goal is a foreign delete.",
		"skew a":           "This level has no skew.",
		"hint":             "DEL does not ask",
		"hint; hint; hint": "Towards a foreign delete, type: a",
	} {
		assert.Contains(t, answer(transcript(t, "wrong-lock", input+"\n")), want)
	}
}

func TestALevelThatIsLostSaysSo(t *testing.T) {
	for order, want := range map[string]string{
		"wait":   "Time stands still until A has run its command",
		"b":      "B is asleep, and has no command yet. No time passes while A has a command to run.",
		"slow a": "This level has no slow.",
		"look":   "No moves can win this game any more.",
	} {
		assert.Contains(t, unwrap(answer(transcript(t, "failover", "a b forget a\n"+order+"\n"))), want)
	}
}

func TestTheFenceGivesItsReasonAtOnce(t *testing.T) {
	assert.Regexp(t, "refused: stale fence.*This level cannot be won", unwrap(answer(transcript(t, "beat-the-fence", "aaa wait bbbb a\n"))))
}

func TestHelpRepeatsTheHintsThatWereGiven(t *testing.T) {
	said := answer(transcript(t, "wrong-lock", "hint\nhelp\n"))
	assert.Contains(t, said, "DEL does not ask")
	assert.NotContains(t, said, "Run A until")
}

func TestTheFirstLevelNeedsOnlyGetAndSet(t *testing.T) {
	screen := transcript(t, "lost-update", "a a hint hint hint\nrestart\na b a b\n")
	assert.Contains(t, screen, "You win:")
	assert.NotRegexp(t, "preemption|fault|overlap|inside|Lock", screen)
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct{ before, order, want string }{
		{"", "undo", "nothing to undo"},
		{"", "stal a", `"stal" is neither a command nor a worker`},
		{"", "\x1b[2J" + strings.Repeat("x", 200), "is neither"},
		{"", "a 3", "Commands take no number"},
		{"", "c", "no worker C"},
		{"", "crash", "Say which worker"},
		{"", "a2", "A does not have 2 commands waiting"},
		{"", "skew a2", "A does not have 2 commands waiting"},
		{"", "wake a", "A is neither stalled nor slow"},
		{"", "forget a", "A holds no lock"},
		{"", "tick", "Time stands still"},
		{"", "?", "stall a"},
		{"a", "skew a", "before its worker's first move"},
		{"a", "skew b", "B's clock is wrong"},
		{"lag b", "skew b", "A clock can be set only once"},
		{"", "drop a", "Lock fails"},
		{"a b", "b", "B is asleep"},
		{"a b", "crash b", "has no command yet"},
		{"a b aaa", "b", "B is inside"}, // nobody else can move, so time passes
		{"a b stall a", "tick", "Time passes, until 0.100s"},
		{"a b stall a", "a", "GET test → 0"},
		{"a stall a", "wake a", "held up until time has passed"},
		{"a wait", "crash a", "Wake it first"},
		{"a wait crash b wait", "wait", "as long as the rules allow"},
		{"slow a wake a", "slow b", "Only one command"},
		{"crash a", "a", "A is dead"},
		{"aaaa", "stall a", "A is done"},
		{"aaaa bbbb", "wait", "The race is over"},
		{"aaaa bbbb", "hint", "The race is over"},
	} {
		assert.Contains(t, answer(transcript(t, "v4", c.before+"\n"+c.order+"\n")), c.want, "%q after %q", c.order, c.before)
	}
}

func TestGoingBack(t *testing.T) {
	board := func(input string) string { return answer(transcript(t, "v2", input+"\nlook\n")) }
	assert.NotEqual(t, board(""), board("a a"))
	assert.Equal(t, board("a a"), board("a a wait undo"))
	assert.Equal(t, board(""), board("a a wait restart"))
	assert.Equal(t, board("a a"), board("a a restart undo"))
	assert.Equal(t, board(""), board("a a oops"), "an unclear line does nothing")
	assert.Equal(t, board("a b"), board("a b b a"), "a refusal ends its line")
}

func TestQuitReadsNoFurther(t *testing.T) {
	assert.NotContains(t, transcript(t, "none", "a b a\nquit\nb\n"), "You win:")
}

// A follower types an opening, then whatever the hints say.
type follower struct {
	opening string
	screen  *bytes.Buffer
	lines   int
}

var advice = regexp.MustCompile(`type: (.*)\n\n> $`)

func (f *follower) Read(p []byte) (int, error) {
	screen, line := text.Plain(f.screen.String()), "hint"
	switch hint := advice.FindStringSubmatch(screen); {
	case f.lines == 0:
		line = f.opening
	case f.lines > 60, strings.Contains(screen, "none ended in"), strings.Contains(screen, "The race is over"):
		return 0, io.EOF
	case hint != nil:
		line = hint[1]
	}
	f.lines++
	return copy(p, line+"\n"), nil
}

func followHints(t *testing.T, lock, opening string) string {
	t.Helper()
	f := &follower{opening: opening, screen: new(bytes.Buffer)}
	return harness(t, f, f.screen, "play", lock)
}

func TestHintsWinByTheLocksOwnFlaw(t *testing.T) {
	for lock, harm := range map[string]string{
		"none": "lost update", "v1-bare": "deadlock", "v1": "foreign delete", "v2": "foreign delete",
		"v3": "foreign delete", "v4": "lost update", "v5": "lost update",
	} {
		t.Run(lock, func(t *testing.T) {
			transcript := followHints(t, lock, "")
			assert.Equal(t, harm, won(t, transcript))
			assert.LessOrEqual(t, strings.Count(transcript, "type: "), 12, "polls should be waited out")
		})
	}
}

// No opening here is long enough for a worker to finish, so a win remains.
func TestHintsWinFromAnyOpening(t *testing.T) {
	orders := []string{"a", "a", "b", "b", "wait", "tick", "stall a", "stall b", "wake a", "skew b", "drop a", "undo"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3 {
		opening := ""
		for range 3 {
			opening += orders[random.IntN(len(orders))] + "\n"
		}
		won(t, followHints(t, "v3", opening))
	}
}

func TestHintAdmitsThatThereIsNoWin(t *testing.T) {
	assert.Contains(t, unwrap(answer(transcript(t, "incr", "hint\n"))), "none ended in a deadlock or a foreign delete or a lost update")
}

// interrupter is a player who presses Ctrl-C at the prompt, and nothing else.
type interrupter struct {
	interrupt func()
	gone      <-chan struct{}
}

func (i interrupter) Read([]byte) (int, error) {
	i.interrupt()
	<-i.gone
	return 0, io.EOF
}

func TestInterruptAtThePrompt(t *testing.T) {
	lock, err := catalog.Find("v2")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	g := &game.Game{Rules: game.FreePlay(2), Lock: lock.Lock, Run: sim.Simulated(t)}
	_, err = (&terminal.Session{Game: g, In: interrupter{cancel, t.Context().Done()}, Out: io.Discard}).Run(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestWrongUsage(t *testing.T) {
	for _, args := range [][]string{{"play"}, {"play", "v9"}, {"play", "wrong-lock", "--workers", "3"}, {"play", "v2", "--workers", "1"}, {"play", "v2", "--workers", "5"}} {
		var out bytes.Buffer
		assert.Equal(t, 2, cli.Main(t.Context(), sim.Simulated(t), args, cli.Streams{Out: &out, Err: io.Discard}), args)
		assert.Empty(t, out.String())
	}
}
