package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"
	xterm "github.com/charmbracelet/x/term"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
)

// columns returns the width of the terminal that w is, or 0 if it is none.
func columns(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, _ := xterm.GetSize(file.Fd())
	return width
}

// showProgress keeps status on the terminal's last line, once a job has taken
// a second, until stop is called. status is called from another goroutine.
func (a *app) showProgress(status func() string) (stop func()) {
	var running sync.WaitGroup
	done, start := make(chan struct{}), time.Now()
	running.Go(func() {
		for wait := time.Second; columns(a.Err) > 0; wait = time.Second / 5 {
			select {
			case <-done:
				fmt.Fprint(a.Err, "\r", ansi.EraseLineRight)
				return
			case <-time.After(wait):
				line := fmt.Sprintf("%.0fs: %s", time.Since(start).Seconds(), status())
				fmt.Fprint(a.Err, "\r", ansi.Truncate(line, columns(a.Err)-1, "…"), ansi.EraseLineRight)
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
}

// A tally follows the progress of races. A race takes real time in proportion to
// its simulated time, for waiters poll all along, so that is what it adds up.
type tally struct {
	start        time.Time
	total        time.Duration
	done, writes atomic.Int64
}

// overhead is about what an increment takes beside its work.
const overhead = 10 * time.Millisecond

// tallyRows shows the progress of so many rows of the table, until stop is called.
func (a *app) tallyRows(settings *race.Settings, rows int) (stop func()) {
	t := &tally{start: time.Now()}
	for _, s := range scenario.All {
		t.total += time.Duration(rows*settings.Workers*settings.Increments) * (s.Work(settings.Lease) + overhead)
	}
	settings.Observe = t.observe
	return a.showProgress(t.String)
}

func (t *tally) observe(setup history.Setup, e history.Event) {
	if e.Wrote() {
		t.writes.Add(1)
		t.done.Add(int64(setup.Work + overhead))
	}
}

func (t *tally) String() string {
	status := fmt.Sprintf("%d increments so far", t.writes.Load())
	if done, total := float64(t.done.Load()), float64(t.total); 0 < done && done < total {
		left := time.Duration(float64(time.Since(t.start)) * (total - done) / done)
		status += fmt.Sprintf("; about %v left", max(left.Round(time.Second), time.Second))
	}
	return status
}
