package browser

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func TestThePageExplainsItsWordsWithoutAHover(t *testing.T) {
	onBothScreens(t, "", func(t *testing.T, b page) {
		for _, words := range []string{"the holder dies between its read and its write", "a watchdog renews the lease"} {
			assert.Contains(t, b.Text(".verdicts small, .terms dd"), words)
		}
		assert.Zero(t, eval[int](b, `[...document.querySelectorAll(".verdicts .verdict:not(.ok)")]
			.filter((a) => !document.querySelector(".key ." + a.classList[1])).length`), "marks that the key lacks")
		assert.Regexp(t, `lease .*token .*fence`, b.Text("#words dt"))

		b.visit(slowRelease)
		assert.Regexp(t, `lease .*token .*fence`, b.Text("#words dt"))
		assert.Contains(t, b.Text("#premise"), "release arrives after its lease")
		assert.Equal(t, "a token; GET, compare, DEL", b.Text("header .lead"))
		for _, symbol := range []string{".lease", ".inside", ".inside.stuck", ".stuck:not(.inside)", ".locking", ".outside", ".fault", ".harm", ".good"} {
			assert.Positive(t, b.Count(".legend "+symbol), symbol)
		}
		for _, symbol := range []string{"<A>", "@1", "×", "→", "+", "#1", "lock.go:"} {
			assert.Contains(t, b.Text(".legend dt"), symbol)
		}
	})
}

func TestAFaultThatNeverStruckSaysSo(t *testing.T) {
	onBothScreens(t, "", func(t *testing.T, b page) {
		assert.Regexp(t, `not tried|–`, b.Text(cell("none", "failover")))
		assert.NotRegexp(t, `not tried|–`, b.Text(cell("none", "calm")+","+cell("v2", "failover")))
		b.Click(cell("none", "failover"))
		assert.Regexp(t, `(?i)^no fault`, b.Text("#premise"))
		assert.Zero(t, b.Count(".row.fault"))
	})
}

func TestTheColumnHeadingsStayInSight(t *testing.T) {
	onBothScreens(t, "all=1", func(t *testing.T, b page) {
		b.Do(chromedp.Focus(chromedp.CSS(cell("redlock", "calm"))))
		assert.Positive(t, eval[float64](b, "scrollY"))
		b.assertInSight(".verdicts thead th", ":focus")
		for range 12 {
			b.Press(kb.ArrowUp)
			b.assertInSight(":focus")
		}
	})
}

func TestTheTableGetsItsFocusBack(t *testing.T) {
	onBothScreens(t, "", func(t *testing.T, b page) {
		for _, leave := range []func(){
			func() { b.Press(kb.Escape) }, func() { b.Click("#home") }, func() { b.travel("history.back()") },
		} {
			b.Click(cell("v4", "pause"))
			leave()
			assert.Equal(t, []string{"lock=v4&scenario=pause"}, b.races(":focus"))
		}
		b.Press("p")
		assert.Equal(t, []string{"lock=v4&scenario=pause"}, b.races(":focus"))

		b.visit("lock=redlock&scenario=crash")
		b.Press(kb.Escape)
		b.assertInSight(cell("redlock", "crash") + ":focus")
	})
}

func TestTheKeyboardAloneIsEnough(t *testing.T) {
	onBothScreens(t, "", func(t *testing.T, b page) {
		b.Press(kb.ArrowDown, kb.ArrowDown, kb.ArrowDown, kb.ArrowRight, kb.Enter)
		b.isAt("lock=v2&scenario=crash")

		b.Do(chromedp.Focus(chromedp.CSS("#lock")))
		b.Press(kb.ArrowDown)
		b.isAt("lock=v3&scenario=crash")
		b.Press(kb.Tab, kb.Tab, kb.Tab, "w") // a menu keeps its letters, so leave the three of them
		b.isAt("lock=v3&scenario=crash&view=whole")
		b.Press("r", "n", "w", "p")
		b.isAt("lock=v3&scenario=crash&predict=1")

		b.Press("p", kb.Escape, kb.ArrowLeft, kb.Enter)
		b.isAt("lock=v3&scenario=calm")
		b.Press(kb.Escape, kb.Tab)
		assert.Equal(t, 1, b.Count("#all:focus"), "the table is one stop")
	})
}
