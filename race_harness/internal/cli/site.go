package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/report"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/site"
)

type siteCommand struct {
	Output  string `short:"o" placeholder:"DIR" help:"Write the site's files into this folder."`
	Serve   bool   `help:"Serve the site until Ctrl-C."`
	Address string `arg:"" optional:"" help:"Where to serve: a port, or HOST:PORT (default 127.0.0.1:7379)."`
}

// The port is always the same, because a browser keeps progress by address.
const siteHost, sitePort = "127.0.0.1", "7379"

func (c siteCommand) Run(a *app) error {
	switch {
	case c.Address != "" && !c.Serve:
		return sim.Settingf("%q is neither after -o nor after --serve: use site -o DIR, or site --serve [ADDRESS]", c.Address)
	case c.Output == "" && !c.Serve:
		return sim.Settingf("say where the site goes: site --serve to open it now, or site -o DIR for its files")
	}
	checkout, err := site.FindCheckout(a.ctx)
	if err != nil {
		return err
	}
	// A wrong folder or address is refused at once, before the build.
	if c.Output != "" {
		if err := site.MakeFolder(c.Output); err != nil {
			return err
		}
	}
	var listener net.Listener
	if c.Serve {
		if listener, err = c.listen(); err != nil {
			return err
		}
		defer listener.Close()
	}

	files, err := a.buildSite(checkout)
	if err != nil {
		return err
	}
	if c.Output != "" {
		if err := files.Save(c.Output); err != nil {
			return err
		}
		if err := a.print(fmt.Sprintf("Wrote %d files. Open %s in a browser, or copy the folder to any web server.\n",
			len(files), filepath.Join(c.Output, "index.html"))); err != nil {
			return err
		}
	}
	if !c.Serve {
		return nil
	}
	return a.serve(listener, http.FileServerFS(files.FS()))
}

func (a *app) buildSite(checkout string) (site.Files, error) {
	lessons := catalog.Where(func(e catalog.Entry) bool { return e.Main })
	table, err := a.renderReport(race.Standard(), lessons, func(p *report.Page) {
		p.Home, p.Room = "index.html", 420_000 // the engine takes most of the site's size
	})
	if err != nil {
		return nil, err
	}
	stop := a.showProgress(func() string { return "compiling the engine, which is slow the first time" })
	files, warnings, err := site.Build(a.ctx, a.simulated, checkout, table)
	stop()
	for _, warning := range warnings {
		fmt.Fprintln(a.Err, "race_harness:", warning)
	}
	return files, err
}

func (c siteCommand) listen() (net.Listener, error) {
	address := strings.TrimSuffix(strings.TrimPrefix(c.Address, "http://"), "/")
	host, port, err := net.SplitHostPort(address)
	if _, notNumber := strconv.Atoi(address); address == "" || notNumber == nil {
		host, port = siteHost, cmp.Or(address, sitePort)
	} else if err != nil {
		host, port = strings.Trim(address, "[]"), sitePort
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; give another address, as in site --serve 8080", err)
	}
	return listener, nil
}

// serve serves until the user interrupts it, which is no error.
func (a *app) serve(listener net.Listener, handler http.Handler) error {
	address, reach := listener.Addr().String(), ""
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		address, reach = fmt.Sprint("localhost:", tcp.Port), " Others on your network can reach it too."
	}
	if err := a.print("The course is at http://", address, "/\nPress Ctrl-C to stop.", reach, "\n"); err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(a.ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
