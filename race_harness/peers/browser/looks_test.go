package browser

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/race_harness/locktest"
	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
	v3 "github.com/lockrace/lockrace/v3_token_owner"
)

const sidewaysScroll = `document.documentElement.scrollWidth - document.documentElement.clientWidth`

func TestNothingScrollsSideways(t *testing.T) {
	b := open(t, "")
	for _, width := range []int64{320, 390, 768, 1024, 1920} {
		b.Resize(tab.Screen{Width: width, Height: 800})
		for _, place := range []string{
			"all=1", slowRelease, slowRelease + "&vs=v5-fenced", "lock=v1-unchecked&scenario=stale-takeover",
			"lock=dlock-fenced&scenario=pause&step=1", "lock=redlock&scenario=pause&view=whole&vs=dlock",
		} {
			b.visit(place)
			assert.Zero(t, eval[int](b, sidewaysScroll), "%s, %d wide", place, width)
		}
	}
}

func TestNothingCoversTheStepOrTheControls(t *testing.T) {
	onBothScreens(t, "lock=v5&scenario=pause&step=1", func(_ *testing.T, b page) {
		for range b.Count("[data-step]") {
			b.assertInSight(currentRow+" .words", ".caption", ".controls button")
			b.Press(kb.ArrowRight)
		}
	})
}

func TestNoRowPrintsOverTheNext(t *testing.T) {
	const spills = `[...document.querySelectorAll("[data-step]")].filter((row) => [...row.querySelectorAll(".words, .source, .time b")]
		.some((part) => part.checkVisibility() && part.getBoundingClientRect().bottom > row.getBoundingClientRect().bottom + 1)).map((row) => row.innerText)`
	b := open(t, "")
	races := b.races(`.verdicts a[data-scenario="slow-work"], .verdicts a[data-lock="v5-fenced"]`)
	for _, screen := range []tab.Screen{tab.Phone, tab.OldProjector, tab.Projector} {
		b.Resize(screen)
		for _, race := range append(races, slowRelease+"&vs=v4") {
			b.visit(race)
			assert.Empty(t, eval[[]string](b, spills), "%s on %v", race, screen)
		}
	}
}

func TestTheLegendExplainsEveryLookOfACell(t *testing.T) {
	const looks = `[...new Set([...document.querySelectorAll(%q)].map((e) => e.className))]`
	b := open(t, "all=1")
	assert.Subset(t, append(eval[[]string](b, looks, ".key dt"), "verdict ok"), eval[[]string](b, looks, ".verdicts a"))
}

func TestHighlightingKeepsEveryLetterOnItsLine(t *testing.T) {
	b := open(t, "")
	const highlight = `modules["lib/highlight.js"].highlight(%q, %q)`
	assert.Equal(t, [][][2]string{
		{{"keyword", "func"}, {"", " "}, {"function", "f"}, {"", "() { "}, {"comment", `// "é"`}},
		{},
		{{"", "\tx := "}, {"literal", "`a"}},
		{{"literal", "// b`"}, {"", ` # "unclosed`}},
	}, eval[[][][2]string](b, highlight, "v2/lock.go", "func f() { // \"é\"\r\n\r\n\tx := `a\r\n// b` # \"unclosed\n"))
	assert.Equal(t, [][][2]string{{{"keyword", "return"}, {"", " "}, {"literal", `"#"`}, {"", " "}, {"comment", "# 1"}}},
		eval[[][][2]string](b, highlight, "mine.star", `return "#" # 1`))
	assert.Equal(t, [][][2]string{{{"", "if 1"}}}, eval[[][][2]string](b, highlight, "constructor", "if 1"))
}

func TestEveryKeyInRedisCanBeRead(t *testing.T) {
	onBothScreens(t, "lock=v5-fenced&scenario=pause", func(t *testing.T, b page) {
		b.show("redis")
		assert.Greater(t, b.Count(".redis tbody tr"), 2)
		b.assertInSight(".redis tr")

		b.visit("lock=redlock&scenario=pause&step=999")
		b.show("redis")
		assert.Zero(t, eval[int](b, `((redis) => { redis.scrollTop = 1e6; return redis.scrollWidth - redis.clientWidth })(document.querySelector(".redis"))`))
		b.assertInSight(".redis tbody tr:last-child")
	})
}

// contrast is a script that returns the lowest WCAG contrast ratio of the text in
// some elements, each as faint as it is drawn, against the nearest background behind it.
const contrast = `(() => {
	const channels = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((c) => c / 255);
	const light = (rgb) => rgb.map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const behind = (e) => getComputedStyle(e).backgroundColor.startsWith("rgb(") ? getComputedStyle(e).backgroundColor : behind(e.parentNode);
	const opacity = (e) => e ? getComputedStyle(e).opacity * opacity(e.parentElement) : 1;
	return Math.min(...[...document.querySelectorAll(%q)].map((e) => {
		const paper = channels(behind(e));
		const ink = channels(getComputedStyle(e).color).map((c, i) => paper[i] + (c - paper[i]) * opacity(e));
		return Math.max(light(ink) / light(paper), light(paper) / light(ink)) })) })()`

func TestLightAndDarkAreBothLegible(t *testing.T) {
	b := open(t, "")
	b.Click(cell("v5-fenced", "pause"))
	b.Press(kb.Home, kb.ArrowRight)
	assert.Positive(t, b.Count(".ahead .mark"), "rows to come must be legible too")
	const paper = `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])`
	for scheme, brightness := range map[string]int{"light": 255, "dark": 0} {
		b.Prefer(scheme)
		assert.InDelta(t, brightness, eval[int](b, paper), 30, scheme)
		assert.Greater(t, eval[float64](b, contrast, ".verdict, .lead, .label, .mark, .dot, .time, .lane-name, .caption, .totals, .line code, .source"), 4.5, scheme)
	}

	b.Prefer("dark")
	b.Click(".theme")
	b.Reload()
	assert.Greater(t, eval[int](b, paper), 225, "the choice outlasts a reload")
	b.Click(".theme")
	assert.Less(t, eval[int](b, paper), 30)
	eval[bool](b, `!localStorage.clear()`)
}

// Every other test relies on the tab to notice these.
func TestATabNoticesRequestsAndErrors(t *testing.T) {
	b := open(t, "")
	eval[bool](b, `new Promise((done) => {
		console.error("on purpose");
		Object.assign(new Image(), {onerror: () => done(true), src: "missing.png"}) })`)

	assert.Eventually(t, func() bool {
		all := strings.Join(b.Complaints(), "\n")
		return strings.Contains(all, "console.error") && strings.Contains(all, "Content Security Policy") && strings.Contains(all, "request: ")
	}, 20*time.Second, 10*time.Millisecond)
	b.ExpectsComplaints = true
}

const markup = `</script><img src=x onerror="document.title='ran'">`

// A rudeLock puts markup, control characters and a huge value everywhere it can.
type rudeLock struct {
	*v3.Mutex
	env locktest.Env
}

func (r rudeLock) Unlock(ctx context.Context) error {
	conn := r.env.Pool.Get()
	defer conn.Close()
	_, err := conn.Do("MSET", "note", markup+"\x1b[2J\x00\u202e\xff", "huge", strings.Repeat("w.", 50_000))
	return errors.Join(errors.New(markup), err, r.Mutex.Unlock(ctx))
}

func TestWhatALockSentStaysText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rude.html")
	locktest.Report(t, path, func(env locktest.Env) locktest.Locker {
		return rudeLock{v3.New(env.Pool, markup, env.Lease), env}
	}, locktest.WithName("rude"), locktest.WithWorkers(2), locktest.WithIncrements(1), locktest.Quiet())

	b := openFile(t, tab.Projector, path, "")
	assert.Equal(t, len(locktest.Scenarios()), b.Count(".verdicts a"))
	b.Click(cell("rude", "calm"))
	assert.Contains(t, b.Text(".timeline"), "Unlock fails → "+markup)
	b.Press(kb.End)
	assert.Contains(t, b.Text(".redis"), "note "+markup+`\x1b[2J\x00\u202e\xff`)
	assert.Contains(t, b.Text(".listing"), "const markup = `"+markup)
	b.Resize(tab.Phone)
	assert.Zero(t, eval[int](b, sidewaysScroll))
	assert.Zero(t, eval[int](b, `document.images.length`))
	assert.Equal(t, "rude in calm · lockrace", eval[string](b, `document.title`))
}

func TestAStrangersLockHasItsCodeAndIsNotOkWhereNotTried(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.html")
	locktest.Report(t, path, func(env locktest.Env) locktest.Locker {
		return rudeLock{v3.New(env.Pool, env.Key, env.Lease), env}
	}, locktest.WithName("Mine"), locktest.WithWorkers(1), locktest.WithIncrements(1), locktest.Quiet())

	for _, screen := range []tab.Screen{tab.Projector, tab.Phone} {
		b := openFile(t, screen, path, "")
		assert.Contains(t, []string{"not tried", "–"}, b.Text(cell("Mine", "clock-skew")))
		b.visit("lock=mine&scenario=clock-skew")
		assert.Equal(t, "not tried", b.Text("header .verdict"))
		assert.NotRegexp(t, `\bok\b|Nothing went wrong`, b.Text(".why"))

		eval[bool](b, `![...document.querySelectorAll(".row")].find((row) => row.innerText.includes("MSET")).click()`)
		assert.Contains(t, b.Text(".line.active"), `conn.Do("MSET"`)
		assert.Contains(t, b.Text(".file-name"), "browser/looks_test.go")
	}
}
