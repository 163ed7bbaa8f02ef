package site

// What a level says to a player who leaves its intended route.

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/game/levels"
	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
)

func TestALostGameSaysSo(t *testing.T) {
	b := openLevel(t, "failover")
	click(b, "a,b,forget a")
	for _, refused := range []string{"b", "wait"} {
		b.Click(button(refused))
		assert.Regexp(t, "A has.* command.*No moves can win", b.Text(".message"))
	}
	b.Press("h", "h", "h")
	b.Await(`document.querySelector(".message").dataset.kind === "hint"`)
	assert.Contains(t, b.Text(".message"), "No moves can win")

	pasteLink(b, "game=a,b,a,slow-a,wait,wait,a,forget-a,wait,b,b,b,b,wait,wake-a,a")
	assert.Contains(t, awaitEnd(b), "This game wins")
	assert.NotContains(t, b.Text(".message"), "no worker was late")
	assert.Zero(t, b.Count(".slow"))
}

func TestAfterASlowCommand(t *testing.T) {
	b := openLevel(t, "silence-the-watchdog.html#game=a,a,slow-a,stall-a,wait,b,b,b")
	shown := b.Text(button("a") + " code")
	b.Click(button("a"))
	assert.Contains(t, b.Text(".timelines [aria-current]"), shown, "a Run button runs what it shows")

	pasteLink(b, "game=a,slow-a")
	b.Press("h", "h", "h")
	b.Await(`!!document.querySelector(".hinted")`)
}

func copiedLink(b *tab.Tab) string {
	tab.Eval[bool](b, `navigator.clipboard.writeText = async (text) => { window.copied = text; }, document.querySelector(".share").click(), true`)
	return tab.Eval[string](b, "new URL(copied).hash")
}

func TestTheAddressAndTheBoardAgree(t *testing.T) {
	b := openLevel(t, "wrong-lock")
	agree := func(game, command string) {
		t.Helper()
		assert.Equal(t, []string{game, game}, []string{hash(b), copiedLink(b)})
		assert.Contains(t, b.Text(button("a")), command)
	}
	pasteLink(b, "game=a,a,a")
	agree("#game=a,a,a", "DEL")
	changeHash(b, "history.back()")
	agree("", "SET lock")
	click(b, "a")
	changeHash(b, `document.querySelector(".skip").click()`)
	agree("#game=a", "GET")
	pasteLink(b, "game=a,a,fly")
	agree("#game=a,a", "SET test")
}

func TestALinkOutlastsAnEngineThatLoadsLate(t *testing.T) {
	var isUp atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/engine.js" && !isUp.Load() {
			http.NotFound(w, r)
			return
		}
		http.FileServer(http.Dir(built)).ServeHTTP(w, r)
	}))
	defer server.Close()
	b := tab.Open(t, tab.Projector, server.URL, "/levels/wrong-lock.html#game=a,a,a")
	b.ExpectsComplaints = true
	changeHash(b, `document.querySelector(".skip").click()`)
	assert.Contains(t, b.Text(".message"), "The engine cannot run")
	assert.Equal(t, "#game=a,a,a", copiedLink(b))
	assert.Equal(t, "hidden", tab.Eval[string](b, `getComputedStyle(document.querySelector(".board")).visibility`), "it has another game")

	isUp.Store(true)
	b.Press("a") // is no move, on a board that nobody has seen
	assert.Equal(t, "#game=a,a,a", hash(b))
	assert.Contains(t, b.Text(button("a")), "DEL")
}

func progressOf(b *tab.Tab, level string) string {
	return tab.Eval[string](b, `localStorage.getItem("lockrace-level-%s") ?? ""`, level)
}

func TestOnlyAGameOfOnesOwnCounts(t *testing.T) {
	b := openLevel(t, "dead-holder.html#game=a,crash-a")
	click(b, "wait")
	assert.Contains(t, awaitEnd(b), "must begin with a restart")
	assert.Empty(t, progressOf(b, "dead-holder"))

	b.Click(".restart")
	b.Click(".show")
	assert.Contains(t, awaitEnd(b), "That is how")
	b.Click(".undo")
	b.Reload()
	click(b, "wait")
	assert.Equal(t, "shown", progressOf(b, "dead-holder"))

	b.Click(".restart")
	click(b, "a,crash a")
	b.Reload()
	click(b, "wait")
	assert.Contains(t, awaitEnd(b), "You did it")
	assert.Equal(t, "done", progressOf(b, "dead-holder"))
}

func TestTheFenceGivesItsReasonAtOnceAndKeepsIt(t *testing.T) {
	b := openLevel(t, "beat-the-fence")
	b.Click(".show")
	awaitEnd(b)
	require.Equal(t, "shown", progressOf(b, "beat-the-fence"))

	b.Click(".restart")
	click(b, solutions["beat-the-fence"])
	assert.Regexp(t, "The store refuses A's write.*This level cannot be won", b.Text(".message"))
	assert.Equal(t, "done", progressOf(b, "beat-the-fence"))
	click(b, "b")
	assert.Contains(t, b.Text(".message"), "This level cannot be won")
}

// The keys and values are those of the first release.
func TestSavedProgressIsShown(t *testing.T) {
	base := host()
	b := tab.Open(t, tab.Projector, base, "levels/")
	tab.Eval[bool](b, `Object.assign(localStorage, {"lockrace-level-wrong-lock": "done", "lockrace-level-failover": "shown"}), true`)
	b.Reload()
	assert.Contains(t, b.Text("#level-wrong-lock"), "done")
	assert.Contains(t, b.Text("#level-failover"), "answer seen")
}

func TestEachMoveAndButtonIsExplained(t *testing.T) {
	b := openLevel(t, "fast-clock")
	assert.Contains(t, b.Text(".meanings"), "Skew clock sets a worker's clock ahead")
	b.Press("h", "h")
	click(b, "a,skew b")
	assert.Regexp(t, "^B's clock", b.Text(".message"))
	level, _ := levels.Find("fast-clock")
	assert.Equal(t, strings.Join(level.Hints, " "), b.Text(".hints ol"), "hints stay")

	pasteLink(b, "game=a,a,b,b,a,a,a,a")
	click(b, "tick")
	assert.Regexp(t, "^Time passes, until 0.100s", b.Text(".message"))
}

func TestTheFirstLevelNeedsOnlyGetAndSet(t *testing.T) {
	b := openLevel(t, "lost-update")
	for _, game := range []string{"a,a", "a,b,a,b"} {
		b.Click(".restart")
		click(b, game)
		b.Press("h", "h", "h")
		b.Await(`document.querySelector(".message").dataset.kind !== "busy"`)
		assert.NotRegexp(t, "preemption|fault|overlap|inside|'s Lock", b.Text(".board, .message, .hints, .timelines, .why"))
	}
}

func TestFreePlayLeavesThePageAlone(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "levels/")
	tab.Eval[bool](b, `window.stop = modules["level.js"].startFreePlay(Object.assign(document.querySelector(".cards"), {className: "game"}), {lock: "v2"}), true`)
	b.Settle()
	click(b, solutions["wrong-lock"])
	assert.Regexp(t, "You did it.*without checking", awaitEnd(b))
	assert.Empty(t, hash(b))
	assert.Zero(t, tab.Eval[int](b, "localStorage.length"))
}
