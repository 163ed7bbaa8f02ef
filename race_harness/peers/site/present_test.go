package site

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
)

// A sight is what the room sees between two clicks.
type sight struct {
	Kind     string  // question, stepped, answer or text
	Words    string  // all of them
	Smallest float64 // type, as a share of the screen's height
	Cut      bool    // something is off the screen, or must be scrolled to
	Links    []string
}

// clickThrough is a script that presses PageDown to the end, and returns each sight.
const clickThrough = `(() => {
	const sights = [];
	for (let last; last !== document.querySelector("footer .count").innerText; dispatchEvent(new KeyboardEvent("keydown", {key: "PageDown"}))) {
		last = document.querySelector("footer .count").innerText;
		const [screen, ...others] = document.querySelectorAll(".screen:not([hidden])");
		const texts = [...screen.querySelectorAll(":not(.dot)")].filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.data?.trim()));
		const row = screen.querySelector("[aria-current]")?.getBoundingClientRect();
		sights.push({
			kind: [...screen.classList].at(-1), words: screen.innerText, links: [...screen.querySelectorAll("a")].map((a) => a.getAttribute("href")),
			smallest: Math.min(...texts.map((e) => parseFloat(getComputedStyle(e).fontSize))) / innerHeight,
			cut: others.length > 0 || row?.bottom > screen.querySelector(".timelines")?.getBoundingClientRect().bottom + 1 ||
				[document.documentElement, screen, ...screen.querySelectorAll("pre, .scroll")].some((e) => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1),
		});
	}
	return sights;
})()`

func TestBothWorkshopsCanBePresented(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "workshop.html")
	views := tab.Eval[[]string](b, `[...document.querySelectorAll("a.present")].map((a) => a.href)`)
	require.Len(t, views, 2)
	for _, view := range views {
		b.Do(chromedp.Navigate(view))
		for _, screen := range []tab.Screen{tab.Projector, tab.OldProjector} {
			b.Resize(screen)
			b.Press(kb.Home)
			sights := tab.Eval[[]sight](b, clickThrough)
			var kinds, links string
			for _, s := range sights {
				kinds, links = kinds+s.Kind[:1], links+strings.Join(s.Links, " ")
				assert.False(t, s.Cut, "on %v: %s", screen, s.Words)
				assert.Greater(t, s.Smallest, 1.0/40, "on %v: %s", screen, s.Words)
			}
			assert.Regexp(t, `^(t+(qt?s{5,}at*)+)+$`, kinds, "each question, then its race step by step, then its answer")
			assert.GreaterOrEqual(t, strings.Count(kinds, "q"), 5)
			assert.Contains(t, links, "levels/")
			assert.Contains(t, links, "playground.html#start=")
			if strings.Contains(view, "90") {
				assert.Regexp(t, `exercise-2\.html.*exercise-3\.html`, links)
			}
		}
	}
}

func TestARaceShowsNoStepBeforeTheClickerAsksForIt(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "present-90.html")
	for !strings.Contains(b.Text(".question"), "What else goes wrong?") {
		b.Press(kb.PageDown)
	}
	rows := 0
	for b.Press(kb.PageDown); b.Count(".answer") == 0; b.Press(kb.PageDown) {
		rows++
		require.Equal(t, rows, b.Count(".row:not(.headings)"))
		require.NotContains(t, b.Text("body"), "down the line")
	}
	assert.Contains(t, b.Text(".answer"), "down the line")

	b.Press(kb.PageUp)
	assert.Contains(t, b.Text(".row[aria-current]"), "lost update", "the race ends on its harm")
	b.Press(kb.PageUp)
	seen := b.Text("main")
	b.Await(`location.hash.endsWith("&step=%d")`, rows-1)
	b.Reload()
	assert.Equal(t, seen, b.Text("main"))
}

func TestThePresenterKeepsThePlaceAndTheClicker(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "present-45.html#screen=3")
	follow(b, ".screen:not([hidden]) .card")
	back(b)
	assert.Regexp(t, `^3/`, b.Text("footer .count"))

	for b.Count(".sliders") == 0 {
		b.Press(kb.PageDown)
	}
	tab.Eval[bool](b, `document.querySelector("input[name=lease]").focus(), true`)
	b.Press(kb.ArrowRight)
	assert.Equal(t, "2 s", b.Text("input[name=lease] + output"), "a slider keeps its arrows")
	b.Press(kb.PageDown)
	assert.Zero(t, b.Count(".sliders"))
}

func TestEveryScreenOfTheWorkshopIsInAPlan(t *testing.T) {
	plans, screens, _ := strings.Cut(pages(t)["workshop.html"], `id="the-screens"`)
	headings := regexp.MustCompile(`<h3 id="([^"]+)"`).FindAllStringSubmatch(screens, -1)
	require.NotEmpty(t, headings)
	for _, heading := range headings {
		assert.True(t, strings.Contains(plans, fmt.Sprintf(`href="#%s"`, heading[1])), heading[1])
	}
}
