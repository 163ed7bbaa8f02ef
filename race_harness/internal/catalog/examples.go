package catalog

import (
	"slices"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"

	"github.com/lockrace/lockrace/docs/examples/starlark"
	"github.com/lockrace/lockrace/race_harness/internal/examples/redlock"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

const examplesFolder = "race_harness/internal/examples/"

// Examples are what the later chapters race. Find knows them by name, but they
// are in no table.
var Examples = slices.Concat([]Entry{smallRedlock, dlockMaxHold}, CallSites, WhatIfs)

var dlockMaxHold = Entry{
	Lock:    sim.Lock{Name: "dlock-max-hold", New: func(e sim.Env) sim.Locker { return Dlock(e, dlock.WithMaxHold(3*e.Lease)) }},
	Summary: "dlock, ending each hold after three leases", Scenario: "hung-holder",
}

var smallRedlock = Entry{
	Lock: sim.Lock{
		Name: "small-redlock", Servers: 3,
		New: func(e sim.Env) sim.Locker { return redlock.New(e.Pools, e.Key, e.Lease) },
	},
	Summary: "v4 on a majority of three servers", Scenario: "failover",
	Files: folder(redlock.Source, examplesFolder+"redlock")("lock.go"),
}

// WhatIfs are the objections of docs/11-what-if.md.
var WhatIfs = []Entry{
	whatIf("longer-ttl", "v4 with a TTL of three leases", "pause"),
	whatIf("check-ttl", "v4, asking Redis for the TTL before the write", "pause"),
	whatIf("local-deadline", "v4, asking its own clock before the write", "pause"),
	whatIf("extend-first", "v3, extending the lease before it deletes", "slow-release"),
	whatIf("watch-multi", "v4 with WATCH and MULTI in place of Lua", "slow-release"),
	whatIf("heartbeat", "v4, writing its key again each third of a lease", "pause"),
	whatIf("delex", "v4 with Redis 8.4's DELEX in place of Lua", "slow-release"),
}

func whatIf(name, summary, scenario string) Entry {
	e := must(Script(folder(starlark.Source, ScriptsFolder)(name + ".star")[0]))
	e.Name, e.Summary, e.Scenario = name, summary, scenario
	return e
}
