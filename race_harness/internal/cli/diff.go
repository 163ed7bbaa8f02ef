package cli

import (
	"cmp"
	"math"

	"github.com/lockrace/lockrace/race_harness/internal/catalog"
	"github.com/lockrace/lockrace/race_harness/internal/code"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

type diffCommand struct {
	From  string `arg:"" help:"A lock, such as v3."`
	To    string `arg:"" help:"Another, such as v4."`
	Full  bool   `help:"Show the unchanged lines too."`
	Width *int   `placeholder:"N" help:"Columns, 40 to 400 (default: the terminal's, or 120)."`
}

func (c diffCommand) Run(a *app) error {
	from, fromErr := sourceOf(c.From)
	to, toErr := sourceOf(c.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	width, context := min(max(cmp.Or(columns(a.Out), 120), 40), 200), 3
	if override(&width, c.Width); width < 40 || width > 400 {
		return sim.Settingf("width: got %d, want 40 to 400", width)
	}
	if c.Full {
		context = math.MaxInt16
	}
	return a.print(cmp.Or(sideBySide(code.Compare(from, to), width, context), "The code is the same.\n"))
}

func sourceOf(name string) ([]code.File, error) {
	lock, err := catalog.Find(name)
	if err != nil || lock.Files != nil {
		return lock.Files, err
	}
	withCode := catalog.Where(func(e catalog.Entry) bool { return e.Files != nil })
	return nil, sim.Settingf("%s has no lesson code to compare: choose from %s", lock.Name, catalog.Names(withCode))
}
