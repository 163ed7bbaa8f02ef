package browser

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func (b page) focus(selector string) {
	eval[bool](b, `document.querySelector(%q).focus({preventScroll: true}), true`, selector)
}

func TestAMenuKeepsItsKeys(t *testing.T) {
	b := open(t, slowRelease+"&predict=1")
	b.Press("r")
	b.focus("#scenario")
	b.Press("p")
	b.isAt("lock=v3&scenario=pause&predict=1")
	b.Press(kb.ArrowUp)
	b.isAt(slowRelease + "&predict=1")
	assert.Contains(t, b.Text("header .verdict"), "deleted", "it is still revealed")
}

func TestPageDownGoesOnFromTheLastStepToTheDiff(t *testing.T) {
	b := open(t, slowRelease+"&vs=v4&step=999")
	last := b.Text(".count")
	b.Press(kb.PageUp)
	assert.NotEqual(t, last, b.Text(".count"))
	b.Press(kb.PageDown)
	assert.Zero(t, eval[int](b, "scrollY"))
	b.Press(kb.PageDown)
	b.Await(`scrollY > innerHeight / 2`)

	b.Press(kb.PageUp)
	b.Await(`scrollY === 0`)
	assert.Equal(t, last, b.Text(".count"), "the race was out of sight")
}

func TestPageDownScrollsWhatHasTheFocus(t *testing.T) {
	b := open(t, slowRelease+"&vs=v4&step=2")
	b.Click("#to-diffs")
	top := eval[float64](b, "scrollY")
	b.Press(kb.PageDown)
	b.Await(`scrollY > %g`, top)
	assert.Regexp(t, "^2 of", b.Text(".count"))

	b.visit(slowRelease + "&step=2")
	b.focus(".listing")
	top = eval[float64](b, `document.activeElement.scrollTop`)
	b.Press(kb.PageDown)
	b.Await(`document.activeElement.scrollTop > %g`, top)
	assert.Regexp(t, "^2 of", b.Text(".count"))
}
