// Package catalog names the locks that the command line can race.
package catalog

import (
	"context"
	"embed"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
	"github.com/lockrace/lockrace/race_harness/scratch"
	v1 "github.com/lockrace/lockrace/v1_setnx_getset"
	v2 "github.com/lockrace/lockrace/v2_set_ex_nx"
	v3 "github.com/lockrace/lockrace/v3_token_owner"
	v4 "github.com/lockrace/lockrace/v4_lua_release"
	v5 "github.com/lockrace/lockrace/v5_watchdog"
)

// An Entry is a lock, and what there is to show of it.
type Entry struct {
	sim.Lock
	Summary string
	Main    bool   // it is in the table without --all
	Files   []File // its source, if it is short enough to compare
	// An example has the Scenario that shows its point and, if it is a mistake, a Fix.
	Scenario, Fix string
	alias         string // its package's folder
}

// A File is one source file: its path from the top of the repository, and its text.
type File = struct{ Name, Text string }

// Scratch is the name of the lock that learners edit. Nothing may depend on
// what it does.
const Scratch = "scratch"

// All lists the locks in the order of the table.
var All = []Entry{
	{
		Lock: lock("none", func(sim.Env) sim.Locker { return noLock{} }), Main: true,
		Summary: "no lock: the control",
	},
	{
		Lock:    lock("v1-bare", func(e sim.Env) sim.Locker { return v1.NewBare(e.Pool, e.Key, e.Lease) }),
		Summary: "SETNX and DEL, with no expiry", Files: files(v1.Source, "v1_setnx_getset", "bare.go"),
	},
	{
		Lock: lock("v1-unchecked", func(e sim.Env) sim.Locker {
			m := v1.NewUnchecked(e.Pool, e.Key, e.Lease)
			m.Now = e.Now
			return m
		}),
		Summary: "v1, ignoring GETSET's reply", Files: files(v1.Source, "v1_setnx_getset", "unchecked.go"),
	},
	lesson("v1", "v1_setnx_getset", "SETNX a deadline; take over with GETSET", v1.Source, func(e sim.Env) sim.Locker {
		m := v1.New(e.Pool, e.Key, e.Lease)
		m.Now = e.Now
		return m
	}),
	lesson("v2", "v2_set_ex_nx", "SET EX NX; plain DEL", v2.Source,
		func(e sim.Env) sim.Locker { return v2.New(e.Pool, e.Key, e.Lease) }),
	lesson("v3", "v3_token_owner", "a token; GET, compare, DEL", v3.Source,
		func(e sim.Env) sim.Locker { return v3.New(e.Pool, e.Key, e.Lease) }),
	lesson("v4", "v4_lua_release", "compare and DEL in one script", v4.Source,
		func(e sim.Env) sim.Locker { return v4.New(e.Pool, e.Key, e.Lease) }),
	{
		Lock:    lock("v5-lease", func(e sim.Env) sim.Locker { return fixedLease{v5.New(e.Pool, e.Key, v5.DefaultLease), e.Lease} }),
		Summary: "v5 with an explicit lease, so no watchdog",
		Files:   files(v5.Source, "v5_watchdog", "lock.go", "watchdog.go", "lease.go"),
	},
	lesson("v5", "v5_watchdog", "a watchdog renews the lease", v5.Source,
		func(e sim.Env) sim.Locker { return v5.New(e.Pool, e.Key, e.Lease) }, "watchdog.go"),
	{
		Lock: lock("v5-fenced", func(e sim.Env) sim.Locker { return v5.NewFenced(e.Pool, e.Key, e.Lease) }), Main: true,
		Summary: "v5 with a fence that the store checks",
		Files:   files(v5.Source, "v5_watchdog", "lock.go", "watchdog.go", "fence.go"),
	},
	{Lock: lock("dlock", newDlock), Summary: "the lock for services: fair, woken, renewed"},
	{Lock: lock("dlock-fenced", newFencedDlock), Summary: "dlock with a fence that the store checks"},
	{Lock: sim.Lock{Name: "redlock", New: newRedlock, Servers: 3}, Summary: "dlock's quorum lock, over three servers"},
	{
		Lock:    lock(Scratch, func(e sim.Env) sim.Locker { return scratch.New(e.Pool, e.Key, e.Lease) }),
		Summary: "a copy of v4 for you to edit", Files: files(scratch.Source, "race_harness/scratch", "lock.go"),
	},
}

// Incr is no lock, and needs none: its workers use INCR.
var Incr = Entry{Summary: "no lock, but one atomic INCR", Lock: sim.Lock{
	Name: "incr", New: func(sim.Env) sim.Locker { return noLock{} }, Workload: workload.Workload{Atomic: true},
}}

// Every returns All and Incr.
func Every() []Entry { return append(slices.Clip(All), Incr) }

// Find returns the lock of this name, or of this package. Letter case does not
// matter, nor _ for -, nor the slashes that a shell completes a folder with.
// NAME.star is the script in that file.
func Find(name string) (Entry, error) {
	if IsScript(name) {
		return readScript(name)
	}
	plain := func(s string) string {
		return strings.ReplaceAll(strings.ToLower(strings.Trim(s, `./\ `)), "_", "-")
	}
	for _, e := range slices.Concat(Every(), Examples) {
		if plain(name) == e.Name || e.alias != "" && plain(name) == plain(e.alias) {
			return e, nil
		}
	}
	return Entry{}, sim.Settingf("unknown lock %q: choose from %s; or from the later chapters' examples: %s; or give a file NAME.star",
		name, names(Every()), names(Examples))
}

func names(entries []Entry) string {
	var names []string
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return strings.Join(names, ", ")
}

// Locks returns the locks of the entries that keep accepts.
func Locks(keep func(Entry) bool) (locks []sim.Lock) {
	for _, e := range All {
		if keep(e) {
			locks = append(locks, e.Lock)
		}
	}
	return locks
}

func lock(name string, build func(sim.Env) sim.Locker) sim.Lock {
	return sim.Lock{Name: name, New: build}
}

func lesson(name, folder, summary string, source embed.FS, build func(sim.Env) sim.Locker, more ...string) Entry {
	return Entry{
		Lock: lock(name, build), Summary: summary, Main: true, alias: folder,
		Files: files(source, folder, append([]string{"lock.go"}, more...)...),
	}
}

func files(source embed.FS, folder string, names ...string) (files []File) {
	for _, name := range names {
		text, err := source.ReadFile(name)
		if err != nil {
			panic(err) // it is not listed in the lesson's source.go
		}
		files = append(files, File{Name: folder + "/" + name, Text: string(text)})
	}
	return files
}

type noLock struct{}

func (noLock) Lock(context.Context) error   { return nil }
func (noLock) Unlock(context.Context) error { return nil }

// fixedLease calls v5 the way that turns its watchdog off.
type fixedLease struct {
	*v5.Mutex
	lease time.Duration
}

func (f fixedLease) Lock(ctx context.Context) error {
	for {
		if ok, err := f.TryLockFor(ctx, 10*f.lease, f.lease); ok || err != nil {
			return err
		}
	}
}
