package browser

import (
	"cmp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const revealedCells = ".verdicts a:not(.unknown)"

func TestHiddenCellsAllLookAlike(t *testing.T) {
	onBothScreens(t, "all=1", func(t *testing.T, b page) {
		const looks = `new Set([...document.querySelectorAll(".verdicts a")].map((a) => {
			const style = getComputedStyle(a);
			return [a.innerHTML, a.className, a.title, a.ariaLabel.split(":")[1], style.color, style.background, style.border].join();
		})).size`
		require.Greater(t, eval[int](b, looks), 10)
		b.Click("#predict")
		b.isAt("predict=1&all=1")
		assert.Equal(t, 1, eval[int](b, looks))
	})
}

func TestAClickRevealsOneCellAndTheNextOpensIt(t *testing.T) {
	onBothScreens(t, "predict=1", func(t *testing.T, b page) {
		b.Click(cell("v3", "slow-release"))
		assert.Equal(t, 1, b.Count(revealedCells))

		b.Click(cell("v3", "slow-release"))
		b.isAt(slowRelease + "&predict=1")
		assert.Contains(t, b.Text(currentRow), "foreign delete")

		b.Press(kb.Escape)
		b.Click("#reveal-all")
		assert.Zero(t, b.Count(".unknown"))
		b.Press("p", "p")
		assert.Zero(t, b.Count(revealedCells))
	})
}

func TestBackForwardAndReloadLeavePredictAsItIs(t *testing.T) {
	onBothScreens(t, "", func(t *testing.T, b page) {
		b.Click("#all")
		b.Click("#predict")
		b.Click(cell("v2", "pause"))
		for _, move := range []func(){
			func() { b.travel("history.back()") }, b.Reload, func() { b.travel("history.forward()") }, func() { b.visit("all=0") },
		} {
			move()
			assert.Equal(t, []string{"lock=v2&scenario=pause"}, b.races(revealedCells))
		}

		b.Click("#predict")
		b.travel("history.back()")
		assert.Zero(t, b.Count(".unknown"), "once off, it stays off")
	})
}

// tells counts all that would give a race's verdict away.
func (b page) tells() int {
	return b.Count("#race :is(.verdict, .totals, .mark, .harm, .good, .offer, .overview, .ahead, .next-failure, .comment, #views), .diff")
}

func TestNoAddressGivesAHiddenVerdictAway(t *testing.T) {
	b, premises := open(t, "predict=1&all=1"), map[string]string{}
	for _, race := range b.races(".verdicts a") {
		b.visit(race + "&view=whole&step=28&predict=1")
		require.Zero(t, b.tells(), race)
		_, scenario, _ := strings.Cut(race, "&")
		premises[scenario] = cmp.Or(premises[scenario], b.Text("#premise"))
		require.Equal(t, premises[scenario], b.Text("#premise"), "the heading is the same for every lock: %s", race)
		require.Regexp(t, `^What happens next\? .* step \d+$`, b.Text(".conclusion")+" "+b.Text(".count"), race)
	}

	onBothScreens(t, slowRelease+"&step=9999&predict=1", func(t *testing.T, b page) {
		for _, more := range []string{"&view=whole&step=28", "&view=lost_update", "&step=15", "&vs=v4&step=9999"} {
			assert.Zero(t, b.tells())
			assert.Contains(t, b.Text(currentRow), "held up", "it opens on the fault")
			b.visit(slowRelease + more + "&predict=1")
		}
		assert.Zero(t, b.tells())
	})
}

func TestSteppingOnOrAskingRevealsARace(t *testing.T) {
	onBothScreens(t, slowRelease+"&predict=1", func(t *testing.T, b page) {
		b.Press("w", "n", kb.ArrowRight)
		assert.Zero(t, b.tells())
		step := b.Text(".count")
		b.Await(`location.hash.includes("step=")`)
		b.Reload()
		assert.Equal(t, step, b.Text(".count"), "the reader's own steps are kept")
		b.Press(kb.End)
		assert.Contains(t, b.Text("header .verdict"), "deleted")

		b.visit("lock=v4&scenario=pause&vs=v5-fenced&predict=1")
		assert.Zero(t, b.tells())
		b.Click(".reveal")
		assert.Equal(t, "1 lost", b.Text("header .verdict"), "the other stays hidden")
		b.Press("r")
		assert.Equal(t, "1 lost ✓ ok*", b.Text("header .verdict"))
		assert.Positive(t, b.Count(".diff"))
	})
}

func TestARevealedRaceNamesNoCure(t *testing.T) {
	onBothScreens(t, slowRelease, func(t *testing.T, b page) {
		assert.Contains(t, b.Text(".why"), "v4")
		b.Press("p", kb.Escape)
		b.Click("#reveal-all")
		for _, race := range b.races(`.verdicts a[data-lock="v3"], .verdicts a[data-scenario="hung-holder"]`) {
			b.visit(race)
			require.NotEmpty(t, b.Text(".conclusion"), race)
			assert.NotRegexp(t, `\b(v\d|dlock|redlock|cure)`, b.Text(".why, .comment"), race)
		}
	})
}
