// Package tab drives headless Chromium for the browser tests. It needs chromium
// on PATH.
package tab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var chromium context.Context

// Main runs a package's tests with one Chromium for them all.
func Main(m *testing.M) error {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return err
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.StartTimeout(time.Minute),
		chromedp.DisableGPU, chromedp.Flag("disable-smooth-scrolling", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Each tab would otherwise load the address bar's own pages, which cost more than ours.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI"),
		chromedp.Flag("disable-back-forward-cache", true), // chromedp loses a page that comes back out of it
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	defer stop()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(chromium); err != nil {
		return err
	}
	m.Run()
	return chromedp.Cancel(chromium)
}

// A Screen is a size in CSS pixels.
type Screen struct{ Width, Height int64 }

// The screens that every page must suit.
var (
	Projector    = Screen{1280, 720}
	OldProjector = Screen{1024, 768}
	Phone        = Screen{390, 844}
)

// A Tab fails its test if the page logs anything, throws, or asks for anything
// outside its base address. Tabs share localStorage, but not sessionStorage.
type Tab struct {
	T   *testing.T
	Ctx context.Context
	// ExpectsComplaints lets the page do all that.
	ExpectsComplaints bool

	base       string
	mu         sync.Mutex
	complaints []string
}

// Open shows base+rest, in the light theme, and waits for it to settle.
func Open(t *testing.T, screen Screen, base, rest string) *Tab {
	b := &Tab{T: t, base: base}
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithListener(b.listen))
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	b.Ctx = ctx
	t.Cleanup(func() {
		closeTab()
		cancel()
		if !b.ExpectsComplaints {
			assert.Empty(t, b.Complaints())
		}
	})
	b.Resize(screen)
	b.Prefer("light")
	b.Do(chromedp.Navigate(base + rest))
	b.Settle()
	return b
}

func (b *Tab) listen(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, b.base) && !strings.HasPrefix(e.Request.URL, "data:") && !strings.HasPrefix(e.Request.URL, "blob:") {
			b.complaints = append(b.complaints, "request: "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, fmt.Sprintf("exception: %+v", e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, fmt.Sprint("console.", e.Type))
	case *cdplog.EventEntryAdded:
		b.complaints = append(b.complaints, "log: "+e.Entry.Text)
	}
}

// Complaints returns what the page has done so far that it should not.
func (b *Tab) Complaints() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.complaints)
}

// Do runs actions that must succeed.
func (b *Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	require.NoError(b.T, chromedp.Do(b.Ctx, actions...))
}

// Eval returns the value of a script, or of the promise that it makes.
func Eval[T any](b *Tab, format string, args ...any) T {
	b.T.Helper()
	value, err := chromedp.Run(b.Ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	require.NoError(b.T, err)
	return value
}

// Await waits for a script to be true, for half a minute. It asks anew each time,
// since one page may replace another meanwhile.
func (b *Tab) Await(format string, args ...any) {
	b.T.Helper()
	condition := fmt.Sprintf(format, args...)
	for end := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		isTrue, err := chromedp.Run(b.Ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if isTrue {
			return
		}
		if time.Now().After(end) {
			b.T.Fatalf("waited in vain for %s at %s (error: %v)", condition, Eval[string](b, "location.href"), err)
		}
	}
}

// Settle waits until the page's body is no longer aria-busy.
func (b *Tab) Settle() {
	b.T.Helper()
	b.Await(`document.readyState === "complete" && !document.body.ariaBusy`)
}

// Reload loads the page again.
func (b *Tab) Reload() {
	b.T.Helper()
	Eval[bool](b, "window.isOld = true")
	b.Do(chromedp.Reload())
	b.Await("!window.isOld") // a change of the address can pass for the end of the reload
	b.Settle()
}

// Click clicks the middle of an element with the mouse.
func (b *Tab) Click(selector string) {
	b.T.Helper()
	b.Do(chromedp.Click(chromedp.CSS(selector)))
	b.Settle()
}

// Press presses keys, one after the other.
func (b *Tab) Press(keys ...string) {
	b.T.Helper()
	for _, key := range keys {
		b.Do(chromedp.KeyEvent(key))
		b.Settle()
	}
}

// Text returns what can be read in the elements that match.
func (b *Tab) Text(selector string) string {
	b.T.Helper()
	return Eval[string](b, `[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())
		.map((e) => e.innerText).join(" ").replace(/\s+/g, " ").trim()`, selector)
}

// Count returns how many of the elements that match are displayed.
func (b *Tab) Count(selector string) int {
	b.T.Helper()
	return Eval[int](b, `[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).length`, selector)
}

// Resize changes the screen, and waits for the page to be laid out again.
func (b *Tab) Resize(screen Screen) {
	b.T.Helper()
	b.Do(chromedp.EmulateViewport(screen.Width, screen.Height))
	Eval[bool](b, `new Promise((done) => requestAnimationFrame(() => setTimeout(done, 0, true)))`)
}

// Prefer sets the system's colour scheme: light or dark.
func (b *Tab) Prefer(scheme string) {
	_, err := chromedp.Call(b.Ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.T, err)
}
