package site

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
)

// The pages are the project's own, so their HTML, such as <details>, passes.
var github = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))

// markdown fills in a page from a Markdown file.
func (b *builder) markdown(p *page, source string, md []byte) error {
	p.Kind = "chapter"
	doc := github.Parser().Parse(text.NewReader(md))
	var nodes []ast.Node // listed first, since the loop changes the tree
	_ = ast.Walk(doc, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			nodes = append(nodes, n)
		}
		return ast.WalkContinue, nil
	})

	anchors := map[string]int{}
	for _, node := range nodes {
		switch n := node.(type) {
		case *ast.Heading:
			title := plain(n, md)
			n.SetAttributeString("id", []byte(anchor(title, anchors)))
			if n.Level == 1 {
				p.Title = title
			} else if source == index {
				b.contents = append(b.contents, section{Title: title})
			}
		case *ast.Image:
			n.Destination = []byte(b.resolve(p, source, string(n.Destination)))
		case *ast.Link:
			to := b.resolve(p, source, string(n.Destination))
			n.Destination = []byte(to)
			if source == index && len(b.contents) > 0 && n.PreviousSibling() == nil && !strings.Contains(to, ":") {
				last := &b.contents[len(b.contents)-1]
				last.Links = append(last.Links, link{to, plain(n, md)})
			}
		case *ast.HTMLBlock:
			widget, err := b.expand(p, string(n.Lines().Value(md)))
			if err != nil {
				return err
			}
			if widget != "" {
				raw := ast.NewString([]byte(widget))
				raw.SetCode(true)
				n.Parent().ReplaceChild(n.Parent(), n, raw)
			}
		}
	}
	var out bytes.Buffer
	err := github.Renderer().Render(&out, md, doc)
	// What is wide scrolls in a box of its own, which the keyboard can reach.
	p.Body = template.HTML(strings.NewReplacer("<pre>", `<pre tabindex="0">`,
		"<table>", `<div class="scroll" tabindex="0"><table>`, "</table>", "</table></div>").Replace(out.String()))
	for _, view := range b.pages {
		if view.Kind == "present" && view.Body == "" { // its script cuts this page into screens
			view.Body = p.Body
		}
	}
	return err
}

// resolve turns a link within the checkout into one within the site.
func (b *builder) resolve(p *page, source, destination string) string {
	to, err := url.Parse(destination)
	if err != nil || to.IsAbs() || to.Path == "" {
		return destination
	}
	target := path.Join(path.Dir(source), to.Path)
	if readme := path.Join(target, "README.md"); exists(b.checkout, readme) {
		target = readme
	}
	if !exists(b.checkout, target) {
		b.warnings = append(b.warnings, fmt.Sprintf("%s: the link to %s leads nowhere", source, destination))
		return "#"
	}
	if folder, file := path.Split(target); folder == catalog.ScriptsFolder+"/" && catalog.IsScript(file) {
		return p.Top() + playground + "#start=" + strings.TrimSuffix(file, ".star")
	}
	to.Path = p.Top() + b.need(target)
	return to.String()
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}

// plain returns a node's text without its markup.
func plain(n ast.Node, md []byte) (words string) {
	if t, ok := n.(*ast.Text); ok {
		return string(t.Value(md))
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		words += plain(child, md)
	}
	return words
}

// anchor names a heading as GitHub does, so that one link works in both places.
func anchor(title string, used map[string]int) string {
	name := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, title)
	used[name]++
	if used[name] > 1 {
		return fmt.Sprintf("%s-%d", name, used[name]-1)
	}
	return name
}
