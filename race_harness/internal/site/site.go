// Package site builds the course as static files: the Markdown under docs/ as
// pages, its races live, and the levels, which run the harness as WebAssembly.
package site

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"testing/fstest" //nolint:depguard // a file system in memory, which needs no test

	"golang.org/x/sync/errgroup"

	"github.com/lockrace/lockrace/race_harness/internal/render/html"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

//go:embed web
var web embed.FS

// Files are the files of a site, by their path in it.
type Files map[string][]byte

// FS returns the files as a file system.
func (f Files) FS() fs.FS {
	all := fstest.MapFS{}
	for name, data := range f {
		all[name] = &fstest.MapFile{Data: data}
	}
	return all
}

// Build makes the site from a checkout, which [FindCheckout] finds, and the
// page of the table. Its warnings name what it had to leave out.
func Build(ctx context.Context, run sim.Runner, checkout string, table []byte) (files Files, warnings []string, err error) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()

	var compiled []byte
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		compiled, err = compileEngine(ctx, checkout)
		return err
	})
	group.Go(func() (err error) {
		files, warnings, err = buildPages(ctx, run, root.FS())
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	files["engine.js"], files["table.html"] = compiled, table
	return files, warnings, nil
}

// assets returns the files that all pages share.
func assets() (Files, error) {
	own, _ := fs.Sub(web, "web") // neither can fail on embedded files
	icon, _ := fs.ReadFile(own, "icon.svg")
	script, err := html.Bundle("site.js", own)
	return Files{"icon.svg": icon, "site.js": []byte(script), "site.css": []byte(html.Style(own))}, err
}
