package site

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/peers/internal/tab"
)

var (
	harness string // the path of the program
	built   string // the folder that it wrote the site to
	said    []byte // as it did so
)

func TestMain(m *testing.M) {
	if err := withSite(m); err != nil {
		log.Fatal(err)
	}
}

func withSite(m *testing.M) error {
	dir, err := os.MkdirTemp("", "lockrace-site")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	harness, built = filepath.Join(dir, "race_harness"), filepath.Join(dir, "my course")
	for _, args := range [][]string{{"go", "build", "-o", harness, "./race_harness"}, {harness, "site", "-o", built}} {
		command := exec.Command(args[0], args[1:]...)
		command.Dir = filepath.Join("..", "..", "..")
		if said, err = command.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w: %s", args, err, said)
		}
	}
	return tab.Main(m)
}

// host serves the site from a sub-path, as a plain static host does, without
// the files named. Each has its own port, and so its own progress. It is never
// closed, for a later test could then get that port, with what was saved for it.
func host(without ...string) (base string) {
	const subPath = "/people/some one/course/"
	mux := http.NewServeMux()
	mux.Handle("/", http.StripPrefix(subPath[:len(subPath)-1], http.FileServer(http.Dir(built))))
	for _, name := range without {
		mux.Handle("/people/{who}/course/"+name, http.NotFoundHandler())
	}
	return httptest.NewServer(mux).URL + (&url.URL{Path: subPath}).EscapedPath()
}

// pages returns the text of each page but the table, by its path.
func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(built), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(name) == ".html" && name != "table.html" {
			var text []byte
			text, err = os.ReadFile(filepath.Join(built, name))
			all[name] = string(text)
		}
		return err
	}))
	return all
}

func TestTheSiteIsSmallWhenCompressed(t *testing.T) {
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	require.NoError(t, zipped.AddFS(os.DirFS(built)))
	require.NoError(t, zipped.Close())
	t.Logf("%.2f MB as a zip file", float64(archive.Len())/1e6)
	assert.Less(t, archive.Len(), 5_400_000)
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	assert.NotContains(t, string(said), "leads nowhere")
	all := pages(t)
	link := regexp.MustCompile(`<\w+ [^>]*?\b(?:href|src)="([^"]*)"`)
	for name, text := range all {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			to, err := url.Parse(match[1])
			require.NoError(t, err)
			if to.IsAbs() {
				continue
			}
			target := name
			if to.Path != "" {
				target = path.Join(path.Dir(name), to.Path)
			}
			assert.FileExists(t, filepath.Join(built, target), "%s links to %s", name, to)
			if to.Fragment != "" && target != "table.html" && target != "playground.html" {
				assert.True(t, strings.Contains(all[target], ` id="`+to.Fragment+`"`), "%s links to %s", name, to)
			}
		}
	}
}

func TestEveryPageOfTheDocsIsThere(t *testing.T) {
	var titles []string
	for _, text := range pages(t) {
		titles = append(titles, html.UnescapeString(regexp.MustCompile(`<title>(.*) · lockrace`).FindStringSubmatch(text)[1]))
	}
	docs := os.DirFS("../../../docs")
	require.NoError(t, fs.WalkDir(docs, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{"node_modules", ".venv", "target"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		text, err := fs.ReadFile(docs, name)
		heading, _, _ := strings.Cut(strings.ReplaceAll(string(text), "`", ""), "\n")
		assert.True(t, slices.Contains(titles, strings.TrimPrefix(heading, "# ")), "no page links to %s", name)
		return err
	}))
}

// follow clicks a link, and waits for the page that it leads to.
func follow(b *tab.Tab, selector string) {
	b.T.Helper()
	from := b.Text("h1")
	ctx, cancel := context.WithTimeout(b.Ctx, time.Minute)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector)))
	require.NoError(b.T, err, "following %s from %s", selector, from)
	b.Settle()
}

func TestNextLeadsThroughTheCourseOnAPhone(t *testing.T) {
	b := tab.Open(t, tab.Phone, host(), "")
	follow(b, ".hero .primary")
	var titles []string
	races, levels := 0, 0
	for {
		title := b.Text("h1")
		titles, races, levels = append(titles, title), races+b.Count(".live .viewer"), levels+b.Count(".card")
		assert.Equal(t, b.Count(".live"), b.Count(".live .viewer"), title)
		assert.LessOrEqual(t, tab.Eval[int64](b, "document.documentElement.scrollWidth"), tab.Phone.Width, title)
		if b.Count("[rel=next]") == 0 {
			break
		}
		follow(b, "[rel=next]")
	}
	for i, title := range titles[:10] {
		assert.True(t, strings.HasPrefix(title, fmt.Sprint(i, ". ")), title)
	}
	assert.Contains(t, titles, "Glossary", "Next leads to its page, and not to its dialog")
	assert.Greater(t, races, 10)
	assert.GreaterOrEqual(t, levels, len(solutions))
}

func TestAChaptersRaceStepsThroughTheSource(t *testing.T) {
	b := tab.Open(t, tab.Projector, host("engine.js"), "03-token-owner.html")
	tab.Eval[bool](b, `document.querySelector(".live .timelines").focus(), true`)
	before := b.Text(".live .line:has(.cursor)")
	b.Press(kb.ArrowRight, kb.ArrowRight, kb.ArrowRight, kb.ArrowRight)
	assert.NotEqual(t, before, b.Text(".live .line:has(.cursor)"))
	b.Press("n")
	assert.Contains(t, b.Text(".live .line:has(.cursor)"), `"DEL"`)
}

func TestTheTextNeedsNoScript(t *testing.T) {
	base := host()
	b := tab.Open(t, tab.Projector, base, "")
	_, err := chromedp.Call(b.Ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(t, err)
	b.Do(chromedp.Navigate(base + "03-token-owner.html"))
	assert.Contains(t, b.Text("main"), "token")
	assert.Positive(t, b.Count(".live img"), "the picture stands in for the race")
}

func TestWithoutTheEngine(t *testing.T) {
	base := host("engine.js")
	b := tab.Open(t, tab.Projector, base, "levels/wrong-lock.html")
	b.ExpectsComplaints = true
	assert.Contains(t, b.Text(".goal"), "delete the other's lock")
	assert.Contains(t, b.Text(".board"), "SET lock")
	b.Click(button("a"))
	assert.Contains(t, b.Text(".message"), "The engine cannot run")

	b.Do(chromedp.Navigate(base + "04-lua-release.html"))
	assert.Contains(t, b.Text(firstSliders+" .outcome"), "lost update")
	slide(b, "lease", 2000)
	assert.Contains(t, b.Text(firstSliders+" .outcome"), "The engine cannot run")
}

const firstSliders = ".sliders:not(.sliders ~ *)"

func slide(b *tab.Tab, name string, value int) {
	tab.Eval[bool](b, `Object.assign(document.querySelector("input[name=%s]"), {value: %d}).dispatchEvent(new Event("input", {bubbles: true}))`, name, value)
	b.Await(`!document.querySelector(".sliders").ariaBusy`)
}

func TestALongerLeaseOnlyMovesTheProblem(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "04-lua-release.html")
	outcome := func() string { return b.Text(firstSliders + " .outcome") }
	assert.Contains(t, outcome(), "lost update")
	slide(b, "lease", 5000)
	assert.Regexp(t, `no failure.* waiting 5\.\d s`, outcome())
	slide(b, "work", 6000)
	assert.Contains(t, outcome(), "lost update")
	slide(b, "workers", 8)
	assert.Contains(t, outcome(), "8 writes")
}

func TestTheTableOpensWithItsVerdictsHidden(t *testing.T) {
	b := tab.Open(t, tab.Projector, host(), "")
	follow(b, `.bar a[href*="table"]`)
	assert.Greater(t, b.Count(".verdict.unknown"), 50)
	follow(b, `a[href="index.html"]`)
	assert.Equal(t, 1, b.Count(".hero"))
}

func TestALevelIsWonFromADisk(t *testing.T) {
	b := tab.Open(t, tab.Projector, (&url.URL{Scheme: "file", Path: filepath.ToSlash(built)}).String(), "/levels/lost-update.html")
	click(b, solutions["lost-update"])
	assert.Contains(t, b.Text(".message"), "You did it")
}

func TestServe(t *testing.T) {
	serve := exec.CommandContext(t.Context(), harness, "site", "--serve", "0") // any free port
	out, err := serve.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, serve.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(line)
	require.NotEmpty(t, address, line)

	response, err := http.Get(address)
	require.NoError(t, err)
	defer response.Body.Close()
	home, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, pages(t)["index.html"], string(home))

	require.NoError(t, serve.Process.Signal(os.Interrupt))
	assert.NoError(t, serve.Wait())
}
