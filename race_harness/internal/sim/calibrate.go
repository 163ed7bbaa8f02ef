package sim

import (
	"context"
	"errors"
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Calibrate returns cfg's lock, profiled by short trial races with no fault.
// The simulated Runner does that by itself; calling it first saves doing it for
// every race. A lock that breaks in a trial is left for the real race to
// explain, unless it takes real time to find that out.
func Calibrate(ctx context.Context, run Runner, cfg Config) (Lock, error) {
	lock := cfg.Lock
	if lock.profile != nil {
		return lock, nil
	}
	if err := cfg.Check(); err != nil {
		return lock, err
	}
	cfg.Workers, cfg.Increments, cfg.Work, cfg.Observe, cfg.SkipSources = 2, 1, 0, nil, true
	cfg.Lock.profile = &profile{raw: true}
	p, realTime := &profile{}, false
	var err error
	fatal := func() bool { return errors.Is(err, errSpins) || ctx.Err() != nil }

	// The work is long enough for a watchdog to renew. If the lock turns out to
	// last longer than the lease, so may its watchdog's period.
	for ttl := cfg.Lease; cfg.Work < ttl*9/10 && !fatal(); ttl = p.ttl.Round(cfg.Lease) {
		cfg.Work = ttl * 9 / 10
		err = run(ctx, cfg, func(w *World) {
			p, realTime = learn(playTrial(w)), w.realTime
			p.scripts = w.workers[0].scripts
			p.usesEnvNow = slices.ContainsFunc(w.workers, func(w *worker) bool { return w.clock.asked.Load() })
		})
	}
	// Whether a watchdog ever stops is cheaper to see with nobody waiting.
	if p.renews() && !realTime && !fatal() {
		cfg.Workers, cfg.Work = 1, history.MaxWaitLeases*cfg.Lease
		err = run(ctx, cfg, func(w *World) { p.learnLastRenewal(playTrial(w)) })
	}
	if fatal() {
		return lock, err
	}
	lock.profile = p
	return lock, nil
}

// playTrial serves the commands in the order of their arrival.
func playTrial(w *World) history.History {
	const maxEvents = 4000
	trial := history.History{Setup: w.Setup}
	w.Watch(func(e history.Event) { trial.Events = append(trial.Events, e) })
	for id := range history.Worker(w.Workers) {
		w.Launch(id)
	}
	for w.Settle(); !w.Over() && len(trial.Events) < maxEvents; w.Settle() {
		switch {
		case len(w.held) == 0:
			w.Sleep(Never)
		case w.Now() < w.held[0].Sent+w.Lease/200: // or a loop with no sleep would stop the clock
			w.Sleep(w.held[0].Sent + w.Lease/200)
		default:
			w.Serve(w.held[0])
		}
	}
	return trial
}
