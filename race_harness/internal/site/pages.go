package site

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
)

const index = "docs/README.md"

// A builder turns the files of a checkout into pages, following their links.
type builder struct {
	ctx      context.Context
	run      sim.Runner
	engine   *engine.Engine
	checkout fs.FS

	queue    []string // files and folders of the checkout that need a page
	pages    []*page
	contents []section
	chapters map[string]*page // the page that offers each level
	inRace   bool             // between a race's mark and its end
	files    Files
	warnings []string
}

// A page is one HTML file. Paths count from the top of the site.
type page struct {
	Path, Title string
	Kind        string // its CSS class
	Body        template.HTML

	Previous, Next *page
}

// A section is a heading of the index, and the pages that it lists.
type section struct {
	Title string
	Links []link
}

type link struct{ Path, Title string }

// Top returns the relative address of the top of the site.
func (p *page) Top() string { return strings.Repeat("../", strings.Count(p.Path, "/")) }

var templates = template.Must(template.ParseFS(web, "web/*.html"))

func execute[T any](name string, data T) (template.HTML, error) {
	var out bytes.Buffer
	err := templates.ExecuteTemplate(&out, name, data)
	return template.HTML(out.String()), err
}

// buildPages returns all of the site but the engine and the table.
func buildPages(ctx context.Context, run sim.Runner, checkout fs.FS) (Files, []string, error) {
	files, err := assets()
	if err != nil {
		return nil, nil, err
	}
	b := &builder{
		ctx: ctx, run: run, engine: engine.New(run), checkout: checkout,
		queue: []string{index}, chapters: map[string]*page{}, files: files,
	}
	for added := 0; added < len(b.queue); added++ { //nolint:intrange // a page queues those that it links to
		if err := b.add(b.queue[added]); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", b.queue[added], err)
		}
	}
	b.chain()
	if err := b.makeHome(); err != nil {
		return nil, nil, err
	}
	if err := errors.Join(b.addLevels(), b.addPlayground()); err != nil {
		return nil, nil, err
	}
	for _, p := range b.pages {
		text, err := execute("page", struct {
			Page     *page
			Contents []section
		}{p, b.contents})
		if err != nil {
			return nil, nil, err
		}
		b.files[p.Path] = []byte(text)
	}
	return b.files, b.warnings, nil
}

// pathOf returns where a file or folder of the checkout is on the site.
func pathOf(source string) string {
	name, inDocs := strings.CutPrefix(source, "docs/")
	switch {
	case exerciseTask.MatchString(source):
		return exerciseTask.ReplaceAllString(source, "exercise-$1$2.html")
	case isPicture(name):
		return name
	case inDocs && path.Base(name) == "README.md":
		return path.Join(path.Dir(name), "index.html")
	case inDocs && path.Ext(name) == ".md":
		return strings.TrimSuffix(name, ".md") + ".html"
	}
	return "source/" + strings.ReplaceAll("/"+source, "/.", "/dot-")[1:] + ".html" // hosts hide dotfiles
}

func isPicture(name string) bool { return path.Ext(name) == ".svg" || path.Ext(name) == ".png" }

// need sees to it that a file or folder gets a page, and returns that page's path.
func (b *builder) need(source string) string {
	if !slices.Contains(b.queue, source) {
		b.queue = append(b.queue, source)
	}
	return pathOf(source)
}

func (b *builder) add(source string) error {
	p := &page{Path: pathOf(source), Title: source, Kind: "source"}
	if info, err := fs.Stat(b.checkout, source); err == nil && info.IsDir() {
		b.pages = append(b.pages, p)
		return b.folder(p, source)
	}
	text, err := fs.ReadFile(b.checkout, source)
	switch {
	case err != nil:
		return err
	case isPicture(source):
		b.files[p.Path] = text
		return nil
	case exerciseTask.MatchString(source):
		err = errors.Join(b.markdown(p, source, text), b.exercise(p, source))
	case path.Ext(source) == ".md":
		err = b.markdown(p, source, text)
	default:
		p.Body, err = execute("source", html.File{Name: source, Text: string(text)})
	}
	b.pages = append(b.pages, p)
	return err
}

// folder lists a folder's source code, and nothing else that a checkout may have
// gathered. An example under docs/ is listed whole: with its tests and subfolders.
func (b *builder) folder(p *page, source string) (err error) {
	patterns, isExample := []string{"*"}, strings.HasPrefix(source, "docs/")
	if isExample {
		patterns = append(patterns, "*/*")
	}
	var links []link
	for _, pattern := range patterns {
		names, _ := fs.Glob(b.checkout, path.Join(source, pattern)) // the patterns are well formed
		for _, name := range names {
			if listed.MatchString(name) && (isExample || !strings.HasSuffix(name, "_test.go")) {
				links = append(links, link{p.Top() + b.need(name), strings.TrimPrefix(name, source+"/")})
			}
		}
	}
	p.Body, err = execute("folder", section{source, links})
	return err
}

var listed = regexp.MustCompile(`/README\.md$|\.(go|lua|py|m?js|java|star|sql)$`)

// chain gives each page that the index lists its previous and next.
func (b *builder) chain() {
	previous := b.pages[0]
	for _, s := range b.contents {
		for _, l := range s.Links {
			if i := slices.IndexFunc(b.pages, func(p *page) bool { return p.Path == l.Path }); i > 0 && b.pages[i].Previous == nil {
				previous.Next, b.pages[i].Previous, previous = b.pages[i], previous, b.pages[i]
			}
		}
	}
}

var afterLink = regexp.MustCompile(`</a>: .`)

// makeHome puts a welcome in the place of the index's title.
func (b *builder) makeHome() (err error) {
	home := b.pages[0]
	if home.Next == nil {
		return fmt.Errorf("%s lists no chapter", index)
	}
	_, rest, _ := strings.Cut(string(home.Body), "</h1>")
	// Each entry becomes a card, in which the words after the link stand alone.
	rest = afterLink.ReplaceAllStringFunc(rest, func(match string) string { return "</a> " + strings.ToUpper(match[len("</a>: "):]) })
	home.Kind = "home"
	home.Body, err = execute("home", struct {
		First string
		Index template.HTML
	}{home.Next.Path, template.HTML(rest)})
	return err
}
