package site

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
)

func exerciseScript(t *testing.T, folder string) string {
	script, err := os.ReadFile(filepath.Join("../../../docs/exercises", folder, "answer.star"))
	require.NoError(t, err)
	return string(script)
}

func TestEachExerciseFailsAsItStartsAndCanBeSolved(t *testing.T) {
	base := host()
	b := tab.Open(t, tab.Projector, base, "exercise-1.html")
	for _, e := range []struct{ label, folder, fails string }{
		{"1", "1_atomic", "a crash"}, {"2", "2_owner", "a slow holder"}, {"3", "3_release", "a stall"},
		{"4", "4_watchdog", "1.5 leases"}, {"5", "5_fence", "a paused holder"},
		{"a", "review_a", "a crash"}, {"b", "review_b", "a lost reply"}, {"c", "review_c", "a stall"},
	} {
		assert.Equal(t, "/exercise-"+e.label+".html", tab.Eval[string](b, "location.pathname.slice(-16)"))
		assert.Contains(t, b.Text("h1"), " "+strings.ToUpper(e.label)+": ")
		assert.Equal(t, exerciseScript(t, e.folder), scriptIn(b))
		assert.Zero(t, b.Count(".checks li"), "nothing runs until it is asked to")
		assert.Contains(t, runScript(b), "Not yet")
		assert.Contains(t, b.Text(".checks .failed"), e.fails)
		assert.Equal(t, 1, b.Count(".shown .viewer"))

		paste(b, exerciseScript(t, "solutions/"+e.folder))
		began := time.Now()
		require.Contains(t, runScript(b), "Solved", e.label)
		assert.Zero(t, b.Count(".checks .failed, .shown .viewer"))
		t.Logf("exercise %s is judged in %v", e.label, time.Since(began))
		follow(b, ".findings .message a:last-of-type")
	}
	b.Do(chromedp.Navigate(base + "exercises/index.html"))
	assert.Equal(t, 8, b.Count("main a.solved"))
}

func TestAChapterLeadsToItsExerciseWhichAReaderSolves(t *testing.T) {
	for n := 1; n <= 5; n++ {
		chapters, _ := filepath.Glob(filepath.Join(built, fmt.Sprintf("0%d-*.html", n)))
		require.Len(t, chapters, 1)
		page, err := os.ReadFile(chapters[0])
		require.NoError(t, err)
		assert.Regexp(t, fmt.Sprintf(`Now fix it</h2>\s*<p><a href="exercise-%d.html">`, n), string(page))
	}

	b := tab.Open(t, tab.Phone, host(), "03-token-owner.html")
	follow(b, "#now-fix-it + p a")
	assert.Contains(t, runScript(b), "deleted B's")
	assert.Equal(t, `redis("DEL", KEY)`, tab.Eval[string](b, `document.querySelector(".shown .line.active code").textContent.trim()`))
	assert.LessOrEqual(t, tab.Eval[int64](b, "document.documentElement.scrollWidth"), tab.Phone.Width)

	b.Click(".workbench .hint")
	b.Click(".workbench .hint")
	assert.Regexp(t, `^Hint 1 .* Hint 2 .*redis\("EVAL"`, b.Text(".hints"))
	assert.NotRegexp(t, `Hint 3|m\.Do|Starlark:`, b.Text(".hints"))

	starter := scriptIn(b)
	unfinished, _, _ := strings.Cut(starter, `if redis("GET"`)
	paste(b, unfinished)
	tabTo(b, "textarea")
	typeIn(b, `return redis("EVAL", "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0", 1, KEY, me.token)`)
	tabTo(b, ".workbench .run")
	b.Press(kb.Enter)
	assert.Contains(t, awaitRun(b), "Solved")

	mine := scriptIn(b)
	b.Click(".workbench .again")
	assert.Equal(t, starter, scriptIn(b))
	b.Click(".workbench .again")
	assert.Equal(t, mine, scriptIn(b), "to start again destroys nothing")
	b.Reload()
	assert.Equal(t, mine, scriptIn(b))
	assert.Contains(t, b.Text(".hints"), "Hint 2")
	assert.Equal(t, "3", b.Text(".exercise > nav .solved"))
}

func TestAnExerciseSaysWhatIsWrongWithAnAnswer(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "exercise-4.html")
	solution := exerciseScript(t, "solutions/4_watchdog")
	for _, c := range []struct{ old, new, want string }{
		{"LEASE_MS / 3", "300", "Work the period out from the lease"},
		{"def renew(me):", "def renew(me)", `^Line \d+ syntax error`},
		{"random_token()", "me.nothing", `^Line 3 me.nothing is read before`},
		{"me.token = random_token()", `fail("<b>no</b>")`, "<b>no</b>"},
	} {
		paste(b, strings.Replace(solution, c.old, c.new, 1))
		assert.Regexp(t, c.want, runScript(b))
	}
	assert.Zero(t, b.Count("a.solved"))
}

// The exercises have keys of their own, beside those that the release stored.
func TestAnExerciseLeavesTheLevelsProgressAlone(t *testing.T) {
	base := host()
	b := tab.Open(t, tab.Projector, base, "exercise-1.html")
	tab.Eval[bool](b, `localStorage.setItem("lockrace-level-wrong-lock", "done") ?? true`)
	paste(b, exerciseScript(t, "solutions/1_atomic"))
	assert.Contains(t, runScript(b), "Solved")
	b.Do(chromedp.Navigate(base + "02-set-ex-nx.html"))
	assert.Equal(t, 1, b.Count(".card.done"))
}
