package site

import (
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
)

// back goes to the page before, and waits for it.
func back(b *tab.Tab) {
	b.T.Helper()
	before := tab.Eval[string](b, `setTimeout(() => history.back()), location.href`)
	b.Await("location.href !== %q", before)
	b.Settle()
}

// A step is what a chapter's race shows at one of its steps.
type step struct {
	Marks, Why string // in all the rows, and below them
	Current    string // row
	Cursors    []string
}

// stepThrough returns the steps of each race on a page.
func stepThrough(b *tab.Tab) [][]step {
	return tab.Eval[[][]step](b, `[...document.querySelectorAll(".live")].map((race) => [...race.querySelectorAll("[data-step]")].map(() => {
		const text = (selector) => [...race.querySelectorAll(selector)].map((e) => e.innerText).join(" ");
		const step = {marks: text(".mark"), why: text(".why"), current: text(".row[aria-current]"),
			cursors: [...race.querySelectorAll(".line.at")].map((line) => line.parentNode.firstChild.innerText)};
		race.querySelector(".forward").click();
		return step;
	}))`)
}

func TestAConclusionWaitsForTheStepThatEarnsIt(t *testing.T) {
	const waiting = "What happens next? Step on to find out."
	base := host()
	b := tab.Open(t, tab.Projector, base, "")
	for page, earnedBy := range map[string][]string{
		"02-set-ex-nx.html": {"lost update"}, // after the foreign delete
		"05-watchdog.html":  {"the race ends", "deadlock", "lost update"},
	} {
		b.Do(chromedp.Navigate(base + page))
		races := stepThrough(b)
		require.Len(t, races, len(earnedBy))
		for i, steps := range races {
			assert.Empty(t, strings.TrimSpace(steps[0].Marks), page)
			earned := false
			for _, s := range steps {
				earned = earned || strings.Contains(s.Current, earnedBy[i])
				assert.Equal(t, earned, s.Why != waiting, "%s at %s", page, s.Current)
			}
			assert.True(t, earned, page)
		}
	}
}

func TestPageDownLeavesARaceAtItsEnd(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "00-lost-update.html")
	top := tab.Eval[float64](b, `document.querySelector(".live").scrollIntoView(), document.querySelector(".timelines").focus(), scrollY`)
	for range b.Count("[data-step]") - 1 {
		b.Press(kb.PageDown)
	}
	assert.Equal(t, top, tab.Eval[float64](b, "scrollY"))
	assert.Zero(t, b.Count(".ahead"))
	b.Press(kb.PageDown)
	b.Await("scrollY > %g", top)
}

func TestNoRowToComeIsFaint(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "02-set-ex-nx.html") // peers/browser measures the colours
	assert.Positive(t, b.Count(".ahead"))
	assert.Zero(t, tab.Eval[int](b, `[...document.querySelectorAll(".ahead, .ahead :not(.lease)")].filter((e) => getComputedStyle(e).opacity < 1).length`))
}

func TestTheMenuAndTheGlossaryKeepTheReadersPlace(t *testing.T) {
	const glossary = `document.querySelector("iframe").contentDocument`
	for _, screen := range []tab.Screen{tab.Phone, tab.OldProjector} {
		b := tab.Open(t, screen, host(), "03-token-owner.html")
		b.Click(".forward")
		b.Await(`history.state !== null`)
		const place = `Math.round(scrollY) + " " + document.querySelector(".count").innerText`
		before := tab.Eval[string](b, place)
		require.Regexp(t, `^\d{3,} 2 of`, before)

		b.Click(`.bar a[href="glossary.html"]`)
		b.Await(`!!%s?.querySelector(".find")`, glossary)
		tab.Eval[bool](b, `Object.assign(%s.querySelector(".find"), {value: "看门狗"}).dispatchEvent(new Event("input"))`, glossary)
		assert.Regexp(t, `^watchdog[^|]*$`, tab.Eval[string](b, `[...%s.querySelectorAll("tbody tr:not([hidden])")].map((row) => row.innerText).join("|")`, glossary))
		b.Press(kb.Escape)
		assert.Zero(t, b.Count("dialog"))
		assert.Equal(t, before, tab.Eval[string](b, place))

		b.Click(".menu")
		assert.Equal(t, before, tab.Eval[string](b, place))
		follow(b, `.contents a[href="05-watchdog.html"]`)
		back(b)
		b.Await(`%s === %q`, place, before)
	}
}

func TestWhatIsCutOffSaysThatItScrolls(t *testing.T) {
	const boxes = `[...document.querySelectorAll(".scroll, pre")].filter((e) => e.scrollWidth > e.clientWidth + 1 === %t && getComputedStyle(e, "::before").content.includes("Scroll") === %t).length`
	b := tab.Open(t, tab.Phone, host(), "07-harness.html")
	b.Await(boxes+" > 0", true, true)
	assert.Zero(t, tab.Eval[int](b, boxes, true, false))
	b.Resize(tab.Projector)
	b.Await(boxes+" === 0", false, true)
}

func TestEveryFolderOfSourceShowsCode(t *testing.T) {
	all := pages(t)
	for name, text := range all {
		if _, body, ok := strings.Cut(text, `source-page"`); ok {
			body, _, _ = strings.Cut(body, "</main>")
			assert.Regexp(t, `<li>|<pre`, body, name)
		}
	}
	assert.Contains(t, all["source/docs/exercises/solutions.html"], "3_release/lock.go")
	assert.Contains(t, all["source/docs/examples/yourlock.html"], "redigo_test.go")

	b := tab.Open(t, tab.Projector, host(), "source/docs/examples/yourlock/redigo_test.go.html")
	assert.Contains(t, b.Text("pre .keyword"), "func")
}

func TestSlidersSayWhatTheyShow(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "04-lua-release.html")
	titles := tab.Eval[[]string](b, `[...document.querySelectorAll(".sliders figcaption")].map((e) => e.innerText)`)
	require.Len(t, titles, 2)
	assert.NotEqual(t, titles[0], titles[1])

	assert.Equal(t, "Loading the engine…", tab.Eval[string](b, `document.querySelector("input").dispatchEvent(new Event("input", {bubbles: true})),
		document.querySelector(".busy").innerText`))
	slide(b, "workers", 8)
	assert.Empty(t, b.Text(".busy"))
	assert.Contains(t, b.Text(firstSliders+" .outcome"), "8 writes")
	assert.Contains(t, b.Text(firstSliders+" > .note"), "2 workers")

	slide(b, "work", 1000) // as long as the lease
	assert.Regexp(t, "lease ran out .* luck", b.Text(firstSliders+" .conclusion"))
}

func TestTheCursorEntersEachFlawedCallSite(t *testing.T) {
	races := stepThrough(tab.Open(t, tab.Projector, host(), "10-using-the-lock.html"))
	flawed := []string{"default_lease", "early_defer", "early_defer", "self_call", "two_keys", "late_commit", "goroutine", "early_read"}
	require.Len(t, races, len(flawed))
	for i, steps := range races {
		var files []string
		for _, s := range steps {
			files = append(files, s.Cursors...)
		}
		assert.Contains(t, files, "callsite/"+flawed[i]+".go")
		if flawed[i] == "late_commit" {
			assert.Contains(t, steps[len(steps)-1].Why, "before its commit")
		}
	}
}

func TestTheFirstRaceUsesNoWordBeforeItIsExplained(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "00-lost-update.html")
	explained := tab.Eval[string](b, `[...document.querySelectorAll("main > :has(~ .live) strong")].map((e) => e.innerText).join()`)
	b.Click(".last")
	race := strings.ToLower(b.Text(".timelines, .why"))
	words := regexp.MustCompile(`<td>([a-z ]+?) \(<a`).FindAllStringSubmatch(pages(t)["glossary.html"], -1)
	require.Greater(t, len(words), 20)
	for _, word := range words {
		if strings.Contains(race, word[1]) {
			assert.Contains(t, explained, word[1])
		}
	}
}
