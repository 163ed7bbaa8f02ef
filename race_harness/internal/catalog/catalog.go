// Package catalog names the locks that the command line can race.
package catalog

import (
	"context"
	"embed"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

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
	Alias         string // its package's folder
}

// A File is one source file: its path from the top of the repository, and its text.
type File = struct{ Name, Text string }

// Scratch is the name of the lock that learners edit. Nothing may depend on
// what it does.
const Scratch = "scratch"

// All lists the locks in the order of the table.
var All = []Entry{
	{Lock: sim.Lock{Name: "none", New: newNoLock}, Summary: "no lock: the control", Main: true},
	entry("v1-bare", "SETNX and DEL, with no expiry", pooled(v1.NewBare), inV1("bare.go")...),
	entry("v1-unchecked", "v1, ignoring GETSET's reply", func(e sim.Env) sim.Locker {
		m := v1.NewUnchecked(e.Pool, e.Key, e.Lease)
		m.Now = e.Now
		return m
	}, inV1("unchecked.go")...),
	lesson("v1", "SETNX a deadline; take over with GETSET", func(e sim.Env) sim.Locker {
		m := v1.New(e.Pool, e.Key, e.Lease)
		m.Now = e.Now
		return m
	}, inV1("lock.go")),
	lesson("v2", "SET EX NX; plain DEL", pooled(v2.New), inV2("lock.go")),
	lesson("v3", "a token; GET, compare, DEL", pooled(v3.New), folder(v3.Source, "v3_token_owner")("lock.go")),
	lesson("v4", "compare and DEL in one script", pooled(v4.New), folder(v4.Source, "v4_lua_release")("lock.go")),
	entry("v5-lease", "v5 with an explicit lease, so no watchdog", newFixedLease, inV5("lock.go", "watchdog.go", "lease.go")...),
	lesson("v5", "a watchdog renews the lease", pooled(v5.New), inV5("lock.go", "watchdog.go")),
	{
		Lock: sim.Lock{Name: "v5-fenced", New: pooled(v5.NewFenced)}, Summary: "v5 with a fence that the store checks",
		Main: true, Files: inV5("lock.go", "watchdog.go", "fence.go"),
	},
	entry("dlock", "the lock for services: fair, woken, renewed", func(e sim.Env) sim.Locker { return Dlock(e) }),
	entry("dlock-fenced", "dlock with a fence that the store checks", newFencedDlock),
	{Lock: sim.Lock{Name: "redlock", New: newRedlock, Servers: 3}, Summary: "dlock's quorum lock, over three servers"},
	entry(Scratch, "a copy of v4 for you to edit", pooled(scratch.New), folder(scratch.Source, "race_harness/scratch")("lock.go")...),
}

var inV1, inV2, inV5 = folder(v1.Source, "v1_setnx_getset"), folder(v2.Source, "v2_set_ex_nx"), folder(v5.Source, "v5_watchdog")

// Incr is no lock, and needs none: its workers use INCR.
var Incr = Entry{Lock: sim.Lock{Name: "incr", New: newNoLock, Workload: workload.Workload{Atomic: true}}, Summary: "no lock, but one atomic INCR"}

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
		if plain(name) == e.Name || e.Alias != "" && plain(name) == plain(e.Alias) {
			return e, nil
		}
	}
	return Entry{}, sim.Settingf("unknown lock %q: choose from %s; or from the later chapters' examples: %s; or give a file NAME.star",
		name, Names(Every()), Names(Examples))
}

// Names lists the names of entries, for a message.
func Names(entries []Entry) string {
	var names []string
	for _, e := range entries {
		names = append(names, e.Name)
	}
	return strings.Join(names, ", ")
}

// Where returns those of All that keep accepts.
func Where(keep func(Entry) bool) []Entry {
	return slices.DeleteFunc(slices.Clone(All), func(e Entry) bool { return !keep(e) })
}

// Locks returns the locks of the entries that keep accepts.
func Locks(keep func(Entry) bool) []sim.Lock { return LocksOf(Where(keep)) }

// LocksOf returns the locks of entries.
func LocksOf(entries []Entry) (locks []sim.Lock) {
	for _, e := range entries {
		locks = append(locks, e.Lock)
	}
	return locks
}

func entry(name, summary string, build func(sim.Env) sim.Locker, files ...File) Entry {
	return Entry{Lock: sim.Lock{Name: name, New: build}, Summary: summary, Files: files}
}

func lesson(name, summary string, build func(sim.Env) sim.Locker, files []File) Entry {
	return Entry{Lock: sim.Lock{Name: name, New: build}, Summary: summary, Files: files, Main: true, Alias: path.Dir(files[0].Name)}
}

// pooled adapts a constructor like the lessons'.
func pooled[L sim.Locker](build func(*redis.Pool, string, time.Duration) L) func(sim.Env) sim.Locker {
	return func(e sim.Env) sim.Locker { return build(e.Pool, e.Key, e.Lease) }
}

// folder returns a function that reads files from a package's embedded source.
func folder(source embed.FS, name string) func(names ...string) []File {
	return func(names ...string) (files []File) {
		for _, file := range names {
			files = append(files, File{Name: name + "/" + file, Text: string(must(source.ReadFile(file)))})
		}
		return files
	}
}

// must is for what fails only if this package is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type noLock struct{}

func newNoLock(sim.Env) sim.Locker          { return noLock{} }
func (noLock) Lock(context.Context) error   { return nil }
func (noLock) Unlock(context.Context) error { return nil }

// fixedLease calls v5 the way that turns its watchdog off.
type fixedLease struct {
	*v5.Mutex
	lease time.Duration
}

func newFixedLease(e sim.Env) sim.Locker {
	return fixedLease{v5.New(e.Pool, e.Key, v5.DefaultLease), e.Lease}
}

func (f fixedLease) Lock(ctx context.Context) error {
	for {
		if ok, err := f.TryLockFor(ctx, 10*f.lease, f.lease); ok || err != nil {
			return err
		}
	}
}
