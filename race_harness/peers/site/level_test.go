package site

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
)

// solutions are what each level's last hint says to do.
var solutions = map[string]string{
	"lost-update":          "a,b,a,b",
	"dead-holder":          "a,crash a,wait",
	"fast-clock":           "skew b,a,a,a,b,b,b,b,b,a,b",
	"wrong-lock":           "a,a,a,stall a,wait,b,a",
	"check-then-delete":    "a,a,a,a,stall a,wait,b,a",
	"outlive-the-lease":    "a,a,stall a,wait,b,b,b,a",
	"silence-the-watchdog": "a,a,stall a,wait,b,b,b,a",
	"two-inside":           "a,a,stall a,wait,b,b",
	"beat-the-fence":       "a,a,a,stall a,wait,b,b,b,b,a", // a fair try
	"failover":             "a,a,forget a,b,b,a,b",
}

func button(action string) string { return fmt.Sprintf("button[data-action=%q]", action) }

func click(b *tab.Tab, actions string) {
	b.T.Helper()
	for action := range strings.SplitSeq(actions, ",") {
		b.Click(button(action))
		require.Zero(b.T, b.Count(".message[data-kind=refusal]"), "%s: %s", action, b.Text(".message"))
	}
}

func awaitEnd(b *tab.Tab) string {
	b.T.Helper()
	b.Await(`document.querySelector(".message").dataset.kind === "end"`)
	return b.Text(".message")
}

// openLevel takes a level's name, or a link to a game.
func openLevel(t *testing.T, name string) *tab.Tab {
	if !strings.Contains(name, ".html") {
		name += ".html"
	}
	return tab.Open(t, tab.Projector, host(), "levels/"+name)
}

// changeHash runs a script that changes the address, and waits for the page to follow.
func changeHash(b *tab.Tab, script string) {
	b.T.Helper()
	tab.Eval[bool](b, `new Promise((done) => { addEventListener("hashchange", () => done(true)); %s })`, script)
	b.Settle()
}

func pasteLink(b *tab.Tab, hash string) { changeHash(b, fmt.Sprintf("location.hash = %q", hash)) }

func hash(b *tab.Tab) string { return tab.Eval[string](b, "location.hash") }

// onScreen reports whether all of an element can be seen without scrolling.
func onScreen(b *tab.Tab, selector string) bool {
	return tab.Eval[bool](b, `(({top, bottom}) => top > -1 && top < bottom && bottom < innerHeight + 1)(document.querySelector(%q).getBoundingClientRect())`, selector)
}

func TestEveryLevelIsWonThroughThePage(t *testing.T) {
	b := tab.Open(t, tab.Phone, host(), "levels/")
	follow(b, ".card")
	for _, l := range levels.All {
		require.Equal(t, l.Title, b.Text("h1"))
		click(b, solutions[l.Name])
		end := awaitEnd(b)
		assert.Contains(t, end, l.Lesson)
		if l.BestTry != nil {
			assert.Regexp(t, "The store refuses A's write.*No way through", end)
		} else {
			assert.Contains(t, end, "You did it")
		}
		assert.LessOrEqual(t, tab.Eval[int64](b, "document.documentElement.scrollWidth"), tab.Phone.Width, l.Name)
		assert.True(t, onScreen(b, ".message"), l.Name)
		b.Resize(tab.Projector)
		tab.Eval[bool](b, "scrollTo(0, 0), true")
		assert.True(t, onScreen(b, ".message") && onScreen(b, ".timelines [aria-current] .words"), "the end of %s on a projector", l.Name)
		b.Resize(tab.Phone)
		follow(b, ".message a:last-child")
	}
	b.Reload()
	assert.Equal(t, len(levels.All), b.Count(".card.done"))
}

func TestByKeyboardAlone(t *testing.T) {
	b := openLevel(t, "wrong-lock")
	b.Press("a", "b", "u", "a", "a")
	for presses := 0; !tab.Eval[bool](b, `document.activeElement.matches(%q)`, button("stall a")); presses++ {
		require.Less(t, presses, 20)
		b.Press(kb.Tab)
	}
	b.Press(kb.Enter)
	assert.True(t, tab.Eval[bool](b, `document.activeElement.matches(%q)`, button("stall a")), "a move keeps the focus")
	b.Press("t", kb.ArrowUp, kb.ArrowDown, "b", "a")
	assert.Contains(t, awaitEnd(b), "You did it")
}

func TestAGameIsALink(t *testing.T) {
	b := openLevel(t, "wrong-lock")
	click(b, "a,a,a,stall a,wait")
	board := b.Text(".board")
	assert.Equal(t, "#game=a,a,a,stall-a,wait", hash(b))
	b.Click(".restart")
	assert.NotEqual(t, board, b.Text(".board"))
	b.Click(".undo")
	assert.Equal(t, board, b.Text(".board"))

	base := host()
	friend := tab.Open(t, tab.Projector, base, "levels/wrong-lock.html#game=a,a,a,stall-a,wait")
	assert.Equal(t, board, friend.Text(".board"))
	for link, want := range map[string]string{"a,<b>x</b>": `Move 2 of this link, "<b>x</b>"`, "a,a,a,wait,b,a": "This game wins"} {
		pasteLink(friend, "game="+link)
		assert.Contains(t, friend.Text(".message"), want)
	}
	friend.Do(chromedp.Navigate(base + "levels/"))
	assert.Zero(t, friend.Count(".card.done"), "someone else's win is not one's own")
}

func TestHintsLeadToAWin(t *testing.T) {
	b := openLevel(t, "fast-clock")
	click(b, "a,a")
	b.Press("h", "h")
	for moves := 0; b.Count(".message[data-kind=end]") == 0; moves++ {
		require.Less(t, moves, 15)
		b.Press("h")
		b.Await(`!!document.querySelector(".hinted")`)
		b.Click(".hinted")
	}
}

func TestShowMe(t *testing.T) {
	b := openLevel(t, "dead-holder")
	b.Click(".show")
	assert.Contains(t, awaitEnd(b), "That is how")
	follow(b, ".message .primary")
	assert.Contains(t, b.Text("#level-dead-holder"), "answer seen")
}

// timeMoves returns how many milliseconds pass from each click until its
// result has been laid out.
func timeMoves(b *tab.Tab, actions string) []float64 {
	return tab.Eval[[]float64](b, `(async () => {
		const times = [];
		for (const action of %q.split(",")) {
			const start = performance.now();
			document.querySelector("[data-action='" + action + "']").click();
			await new Promise((done) => new MutationObserver(done).observe(document.body, {attributeFilter: ["aria-busy"]}));
			document.body.getBoundingClientRect();
			times.push(performance.now() - start);
		}
		return times;
	})()`, actions)
}

func TestAMoveDoesNotWaitForASearch(t *testing.T) {
	b := openLevel(t, "check-then-delete.html#game=b,stall-a,b,b,wait") // a long search, which finds nothing
	b.Press("h", "h", "h")
	b.Await(`/\d+ games/.test(document.querySelector(".message[data-kind=busy]")?.textContent)`)
	click(b, "a")
	assert.Contains(t, b.Text(".worker.w0"), "is inside")
	assert.Zero(t, b.Count(".message[data-kind=busy]"))
}

// The times are logged and not asserted, since they depend on the machine's load.
func TestTimeOfAMove(t *testing.T) {
	var times []float64
	base := host()
	for _, l := range levels.All {
		t.Run(l.Name, func(t *testing.T) {
			b := tab.Open(t, tab.Projector, base, "levels/"+l.Name+".html")
			times = append(times, timeMoves(b, solutions[l.Name])...)
			assert.Equal(t, "#game="+strings.ReplaceAll(solutions[l.Name], " ", "-"), hash(b))
		})
	}
	slices.Sort(times)
	t.Logf("%d moves: median %.0f ms, 90%% within %.0f ms, slowest %.0f ms", len(times), times[len(times)/2], times[len(times)*9/10], times[len(times)-1])
}
