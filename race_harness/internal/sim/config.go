// Package sim runs workers against Redis through a gate that holds every
// command until a driver lets it pass. The driver, a scenario or a schedule,
// decides the order and injects the faults; sim records the history.
package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Config describes a race.
type Config struct {
	Lock       Lock
	Workers    int
	Increments int // per worker
	Lease      time.Duration
	Work       time.Duration // between a holder's read and its write

	// Prefix goes before every key, and is left out of the history.
	Prefix string
	// HangLimit is how much real time lock code may take without yielding.
	// Zero means DefaultHangLimit.
	HangLimit time.Duration
	// SkipSources saves the time that it takes to find each command's line.
	SkipSources bool
	// Observe receives the history as it happens.
	Observe func(history.Setup, history.Event)
}

// The limits of a race.
const (
	MaxWorkers    = 100
	MaxIncrements = 1000
	MaxServers    = 9
	MinLease      = 100 * time.Millisecond // a command takes up to 3 ms
	MaxLease      = time.Hour
	MaxWorkLeases = 100

	DefaultHangLimit = 10 * time.Second
)

// A SettingError is a race that cannot be run as asked.
type SettingError struct{ error }

// Settingf returns a SettingError.
func Settingf(format string, args ...any) error { return SettingError{fmt.Errorf(format, args...)} }

func (e SettingError) Unwrap() error { return e.error }

// Check returns a SettingError if c is outside the limits.
func (c Config) Check() error {
	switch {
	case c.Workers < 1 || c.Workers > MaxWorkers:
		return Settingf("workers: got %d, want 1 to %d", c.Workers, MaxWorkers)
	case c.Increments < 1 || c.Increments > MaxIncrements:
		return Settingf("increments: got %d, want 1 to %d", c.Increments, MaxIncrements)
	case c.Lease < MinLease || c.Lease > MaxLease || c.Lease%time.Millisecond != 0:
		return Settingf("lease: got %v, want whole milliseconds from %v to 1h", c.Lease, MinLease)
	case c.Work < 0 || c.Work > MaxWorkLeases*c.Lease:
		return Settingf("work: got %v, want 0s to %d leases (%v)", c.Work, MaxWorkLeases, MaxWorkLeases*c.Lease)
	case c.Lock.Servers < 0 || c.Lock.Servers > MaxServers:
		return Settingf("servers: got %d, want 1 to %d", c.Lock.Servers, MaxServers)
	}
	return nil
}

const lockKey = "lock"

func (c Config) setup(start time.Time) history.Setup {
	return history.Setup{
		Workers: c.Workers, Increments: c.Increments, Servers: cmp.Or(c.Lock.Servers, 1),
		Lease: c.Lease, Work: c.Work,
		LockKey: lockKey, DataKey: c.Lock.Workload.Key(start), Atomic: c.Lock.Workload.Atomic, Commits: c.Lock.Workload.Commits, Start: start,
	}
}
