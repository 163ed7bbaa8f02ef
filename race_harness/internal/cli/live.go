package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/lockrace/lockrace/race_harness/internal/race"
	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// liveSettings is a workload that people will sit through in real time. It
// keeps three workers, the fewest that can take over from a dead one twice.
func liveSettings(against scenario.Scenario) race.Settings {
	s := race.Standard()
	s.Workers, s.Increments = 4, 3
	if against.Work(s.Lease) > s.Lease {
		s.Workers, s.Increments = 3, 2
	}
	return s
}

// raceLive runs a race in real time on the server at url.
func (a *app) raceLive(r race.Race, url string) (race.Outcome, error) {
	target, err := parseRedisFlag(url)
	if err != nil {
		return race.Outcome{}, err
	}
	if n := r.Lock.Servers; n > 1 {
		return race.Outcome{}, sim.Settingf(
			"%s needs %d independent servers, and --redis names one: leave it out to race in simulated time", r.Lock.Name, n)
	}

	// A lock that refuses these settings would take five real leases to say so.
	trial := r
	trial.Scenario, trial.Workers, trial.Increments, trial.Observe = scenario.All[0], 1, 1, nil
	if _, err := trial.Run(a.ctx, a.simulated); err != nil {
		return race.Outcome{}, err
	}
	if r, err = r.Aim(a.ctx, a.simulated); err != nil {
		return race.Outcome{}, err
	}

	ctx, stop := a.untilHangUp(syscall.SIGPIPE)
	defer stop()
	server, err := remote.Open(ctx, target)
	if err != nil {
		return race.Outcome{}, err
	}
	fmt.Fprintf(a.Err, "In real time on %s: %d workers x %d increments, keys %s*\n",
		target.Addr(), r.Workers, r.Increments, server.Prefix())

	outcome, err := r.Run(ctx, server.Run)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if leftBehind := server.Close(); leftBehind != nil {
		if err == nil {
			return outcome, leftBehind
		}
		fmt.Fprintln(a.Err, "race_harness:", leftBehind)
	}
	return outcome, err
}

func parseRedisFlag(url string) (remote.Target, error) {
	target, err := remote.ParseURL(url)
	if err != nil {
		return target, sim.Settingf("--redis: %w", err)
	}
	return target, nil
}

// untilHangUp returns a context that also ends when the terminal is closed, or
// on more signals. They would otherwise end the program before it tidies up.
func (a *app) untilHangUp(more ...os.Signal) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(a.ctx, append(more, syscall.SIGHUP)...)
}

var (
	// On a command line, a URL ends with the word that holds the last @, if any:
	// the shell splits a password at its spaces.
	urlInLine = regexp.MustCompile(`(\S*(//|@).*@|\S*(//|@))\S*`)
	// Errors cut an argument at = and spaces, and put it among quotes and escapes.
	piece = regexp.MustCompile(`[^\s=";,\\]+`)
)

// hideURLs takes out of a message whatever it quotes of a URL among args, as it
// does of one that is misplaced or mangled. Any part may be the password.
func hideURLs(message string, args []string) string {
	if end := slices.Index(args, "--"); end >= 0 { // of an adapter's command, only the first word is ever quoted
		args = args[:min(end+2, len(args))]
	}
	secrets := piece.FindAllString(strings.Join(urlInLine.FindAllString(strings.Join(args, " "), -1), " "), -1)
	return piece.ReplaceAllStringFunc(message, func(word string) string {
		isFlag := strings.HasPrefix(word, "--") && !strings.ContainsAny(word, ":@")
		if !isFlag && slices.Contains(secrets, word) {
			return "…"
		}
		return word
	})
}
