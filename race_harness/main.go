// Command race_harness races Redis locks against faults, in simulated time,
// and shows how each one fails. Run it with --help for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"charm.land/lipgloss/v2"

	"github.com/lockrace/lockrace/race_harness/internal/cli"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func main() {
	debug.SetGCPercent(400)         // races make much garbage and keep little
	debug.SetMemoryLimit(750 << 20) // but a search keeps much
	lipgloss.EnableLegacyWindowsANSI(os.Stdout)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for tidying up
	sim.Main(func(simulated sim.Runner) int {
		return cli.Main(ctx, simulated, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	})
}
