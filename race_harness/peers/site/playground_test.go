package site

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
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

// What a reader types: the editor indents after a colon, and Backspace outdents.
const (
	typedV3 = "def lock(me):\nme.token = random_token()\n" +
		`while not redis("SET", KEY, me.token, "NX", "PX", LEASE_MS):` + "\nsleep(100)\n" + kb.Backspace + kb.Backspace +
		"def unlock(me):\n" + typedRelease
	typedRelease = `if redis("GET", KEY) == me.token:` + "\n" + `redis("DEL", KEY)`
	typedRepair  = `redis("EVAL", "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end", 1, KEY, me.token)`
)

func typeIn(b *tab.Tab, text string) {
	b.Do(chromedp.KeyEvent(strings.ReplaceAll(text, "\n", kb.Enter)))
}

func scriptIn(b *tab.Tab) string {
	return tab.Eval[string](b, `document.querySelector("textarea").value`)
}

// paste replaces the editor's text.
func paste(b *tab.Tab, text string) {
	quoted, _ := json.Marshal(text)
	tab.Eval[bool](b, `Object.assign(document.querySelector("textarea"), {value: %s}).dispatchEvent(new Event("input"))`, quoted)
}

// choose opens a script that is not the open one.
func choose(b *tab.Tab, name string) {
	b.T.Helper()
	require.NotEqual(b.T, name, tab.Eval[string](b, `document.querySelector(".chooser select").selectedOptions[0].text`))
	changeHash(b, fmt.Sprintf(`const select = document.querySelector(".chooser select");
		[...select.options].find((option) => option.text === %q).selected = true;
		select.dispatchEvent(new Event("change"));`, name))
}

// awaitSaved waits until a tab can read a text that another has saved. Each tab has
// a copy of localStorage, which a write reaches later, though sooner than a person does.
func awaitSaved(b *tab.Tab, text string) {
	b.T.Helper()
	b.Await(`[...modules["drafts.js"].drafts().values()].includes(%q)`, text)
}

// awaitLong waits for longer than Await does, since a search on a loaded machine is slow.
func awaitLong(b *tab.Tab, condition string) {
	b.T.Helper()
	require.True(b.T, tab.Eval[bool](b, `new Promise((done) => {
		const poll = setInterval(() => (%s) && done(clearInterval(poll) ?? true), 10);
		setTimeout(done, 200_000, false);
	})`, condition), "waiting for %s", condition)
}

// awaitRun returns what the page says when the run has ended.
func awaitRun(b *tab.Tab) string {
	b.T.Helper()
	awaitLong(b, `!document.querySelector(".workbench").ariaBusy`)
	return b.Text(".findings > .message")
}

// firstBug presses Run, and returns the first bug that shows.
func firstBug(b *tab.Tab) string {
	b.T.Helper()
	b.Click(".workbench .run")
	awaitLong(b, `document.querySelector(".bugs li")`)
	return b.Text(".bugs")
}

func runScript(b *tab.Tab) string {
	b.T.Helper()
	b.Click(".workbench .run")
	return awaitRun(b)
}

// tabTo presses Tab until an element has the focus.
func tabTo(b *tab.Tab, selector string) {
	b.T.Helper()
	for range 60 {
		if b.Press(kb.Tab); tab.Eval[bool](b, "document.activeElement.matches(%q)", selector) {
			return
		}
	}
	require.Fail(b.T, "Tab never comes to "+selector)
}

func TestAReaderTypesV3AndRepairsIt(t *testing.T) {
	for name, c := range map[string]struct {
		screen tab.Screen
		press  func(b *tab.Tab, selector string)
	}{
		"on a projector": {tab.Projector, (*tab.Tab).Click},
		"on a phone":     {tab.Phone, (*tab.Tab).Click},
		"by keyboard": {tab.Projector, func(b *tab.Tab, selector string) {
			if tabTo(b, selector); selector != "textarea" {
				b.Press(kb.Enter)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b := tab.Open(t, c.screen, host(), "playground.html#start=blank")
			c.press(b, "textarea")
			typeIn(b, typedV3)
			c.press(b, ".workbench .run")
			awaitLong(b, `document.querySelector(".bugs .to-line") && document.querySelector("[data-scenario=slow-release]:not([aria-disabled])")`)
			assert.Regexp(t, `^split-release .* Line 7 `, b.Text(".bugs"))
			assert.Equal(t, `redis("DEL", KEY)`, b.Text(".editor .marked"))
			assert.Contains(t, b.Text(".shown .caption"), "it was B's")
			assert.Equal(t, `redis("DEL", KEY)`, tab.Eval[string](b, `document.querySelector(".shown .line.active code").textContent.trim()`))
			assert.Contains(t, b.Text("[data-scenario=slow-release]"), "delete")
			assert.LessOrEqual(t, tab.Eval[int64](b, "document.documentElement.scrollWidth"), c.screen.Width)

			c.press(b, ".bugs .to-line")
			const indents = 2 // of the last line; one key removes each
			typeIn(b, strings.Repeat(kb.Backspace, len(typedRelease)+indents)+typedRepair)
			assert.Contains(t, b.Text(".stale"), "changed")
			c.press(b, ".workbench .run")
			assert.Contains(t, awaitRun(b), "No bug found")
			assert.Zero(t, b.Count(".bugs li, .marked, .stale"))
			assert.NotContains(t, b.Text("[data-scenario=slow-release]"), "delete")

			c.press(b, "[data-scenario=pause]")
			assert.Contains(t, b.Text(".shown .conclusion"), "lease ran out")
		})
	}
}

func TestTabIndentsButDoesNotTrap(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "playground.html#start=v2")
	before := scriptIn(b)
	tabTo(b, "textarea")
	tabTo(b, ".run")
	assert.Equal(t, before, scriptIn(b), "passing by changes nothing")

	choose(b, "blank")
	b.Click("textarea")
	typeIn(b, kb.Tab+"x\n"+kb.Tab)
	assert.Equal(t, "    x\n        ", scriptIn(b))
	b.Press(kb.Escape, kb.Tab)
	assert.True(t, tab.Eval[bool](b, `document.activeElement.matches(".run")`))
}

func TestWhatWasTypedIsNeverLost(t *testing.T) {
	base := host()
	b := tab.Open(t, tab.Projector, base, "playground.html")
	v3 := scriptIn(b)
	paste(b, "# first é")
	b.Reload()
	assert.Equal(t, "# first é", scriptIn(b))

	tab.Eval[bool](b, `navigator.clipboard.writeText = () => Promise.reject(), true`)
	b.Click(".share")
	link := tab.Eval[string](b, `document.querySelector(".saved input").value`)
	choose(b, "v3")
	assert.Equal(t, v3, scriptIn(b))
	paste(b, "# second")

	other := tab.Open(t, tab.Projector, base, strings.TrimPrefix(link, base))
	assert.Equal(t, "# first é", scriptIn(other))
	assert.Contains(t, other.Text(".message"), "came with the link")
	assert.Zero(t, other.Count(".results, .workbench[aria-busy]"), "it must not run")
	awaitSaved(other, "# second")
	paste(other, "# third")
	choose(other, "my v3 (2)")
	paste(other, "# second, in one tab")
	awaitSaved(b, "# second, in one tab")
	paste(b, "# second, in the other")

	b.Reload()
	for _, saved := range []struct{ name, text string }{
		{"my v3", "# first é"}, {"my lock", "# third"}, {"my v3 (2)", "# second, in one tab"}, {"my v3 (3)", "# second, in the other"},
	} {
		choose(b, saved.name)
		assert.Equal(t, saved.text, scriptIn(b))
	}

	assert.Contains(t, tab.Open(t, tab.Projector, base, "playground.html#link=%25").Text(".message"), "holds no script")
}

func TestBadScriptsEndWithAMessage(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "playground.html")
	const markup = "<img src=x onerror=alert(1)>"
	locking := func(line string) string { return "def lock(me):\n    " + line + "\ndef unlock(me):\n    pass" }
	for script, want := range map[string]string{
		"import time":                                    "Line 1 Starlark has no import",
		locking(`redis("SET", KEY)`):                     "Line 2 Redis refused SET",
		locking("while True: pass"):                      "Line 2 this looks like an endless loop",
		locking("[0] * 1000000000"):                      "Line 2 this needs too much memory",
		locking(`redis("EVAL", "while true do end", 0)`): "Line 2 the script",
		locking(`redis("EVAL", "local s = 'x' while true do s = s .. s end", 0)`): "Line 2 the script",
		locking(`redis("` + markup + `")`):                                        "Redis refused " + markup,
		strings.Repeat("# long\n", 20_000):                                        "longer than the limit of 64 KB",
	} {
		paste(b, script)
		assert.Contains(t, runScript(b), want)
		assert.Equal(t, script, scriptIn(b))
	}

	paste(b, locking(`redis("SET", "`+markup+`", "`+markup+`")`))
	firstBug(b)
	assert.Contains(t, b.Text(".shown"), "<img")
	assert.Zero(t, b.Count("main img"))
}

func TestStopEndsARunAndKeepsTheText(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "playground.html")
	const slow = "def lock(me):\n    while True:\n        redis('INCR', 'n')\n        for i in range(20000): pass\ndef unlock(me):\n    pass"
	paste(b, slow)
	b.Click(".workbench .run")
	b.Click(".workbench .stop")
	assert.Contains(t, awaitRun(b), "Stopped")
	assert.Equal(t, slow, scriptIn(b))
	choose(b, "v2")
	assert.Contains(t, firstBug(b), "unchecked-release")
}

func TestAWhatIfOpensInThePlaygroundFromADisk(t *testing.T) {
	b := tab.Open(t, tab.Projector, (&url.URL{Scheme: "file", Path: filepath.ToSlash(built)}).String(), "/11-what-if.html")
	assert.Equal(t, 8, b.Count(`main a[href*="#start="]`))
	follow(b, `a[href$="#start=extend-first"]`)
	assert.Contains(t, scriptIn(b), "GETEX")
	assert.Regexp(t, "split-release|unchecked-renewal", firstBug(b))
}

func TestAReaderSchedulesTheirOwnLock(t *testing.T) {
	b := tab.Open(t, tab.Phone, host(), "playground.html#start=v2")
	paste(b, strings.Replace(scriptIn(b), `KEY, 1,`, `KEY, "mine",`, 1))
	address := tab.Eval[string](b, "location.href")
	b.Click(".by-hand")
	assert.Contains(t, b.Text(".board"), "SET lock mine")
	click(b, solutions["wrong-lock"])
	assert.Contains(t, b.Text(".game .message"), "You did it")
	assert.Equal(t, address, tab.Eval[string](b, "location.href"))
	assert.LessOrEqual(t, tab.Eval[int64](b, "document.documentElement.scrollWidth"), tab.Phone.Width)

	b.Click("textarea")
	typeIn(b, "u")
	assert.Contains(t, b.Text(".game .message"), "You did it", "the editor's keys are not the game's")
	paste(b, "import os")
	b.Click(".by-hand")
	b.Await(`document.querySelector(".game .message").innerText.includes("Line 1: Starlark has no import")`)
}

var timed = flag.Bool("timed", false, "time each lesson in the playground, from the press of Run")

func TestEachLessonInThePlayground(t *testing.T) {
	if !*timed {
		t.Skip("it takes a minute: give -timed")
	}
	for _, lesson := range []string{"v1", "v2", "v3", "v4", "v5"} {
		b := tab.Open(t, tab.Projector, host(), "playground.html#start="+lesson)
		time.Sleep(5 * time.Second) // the engine loads while the reader reads
		tab.Eval[bool](b, `window.firstBug = 0, window.pressed = performance.now(), document.querySelector(".run").click(),
			new MutationObserver(() => { firstBug ||= performance.now() - pressed; }).observe(document.querySelector(".bugs"), {childList: true}), true`)
		said := awaitRun(b)
		t.Logf("%s: first bug after %.0f ms, all after %.0f ms", lesson, tab.Eval[float64](b, "firstBug"), tab.Eval[float64](b, "performance.now() - pressed"))
		assert.Equal(t, lesson >= "v4", strings.Contains(said, "No bug found"), "%s: %s", lesson, said)
	}
}
