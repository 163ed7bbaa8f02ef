// Package script holds dlock's Lua. Each script lists its keys, arguments and
// reply on top. calls.lua, holders.lua, grant.lua and queue.lua are libraries,
// put before the scripts that use them. The two that run for every lock have a fast
// path before that, for speed alone: a test holds them to the same result without it.
package script

import (
	"crypto/sha1"
	"embed"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

//go:embed *.lua
var files embed.FS

// The scripts, each named after its last file.
var (
	Acquire     = join("calls", "acquire_fast", "holders", "grant", "queue", "acquire")
	Release     = join("calls", "release_fast", "holders", "grant", "queue", "release")
	Downgrade   = join("calls", "holders", "grant", "queue", "downgrade")
	ForceUnlock = join("calls", "holders", "grant", "queue", "force_unlock")
	Inspect     = join("calls", "holders", "grant", "queue", "inspect")
	Renew       = join("calls", "holders", "renew")
	Recount     = join("calls", "holders", "recount")
	Fenced      = join("fenced")
	Peek        = join("peek")

	// These run on every server of a quorum.
	QuorumAcquire = join("calls", "quorum_acquire")
	QuorumRenew   = join("calls", "quorum_renew")
	QuorumRelease = join("calls", "quorum_release")
)

func join(names ...string) *driver.Script {
	var source strings.Builder
	// The first line names the script, for those who read a trace.
	fmt.Fprintf(&source, "-- %s: %s.lua\n", strings.TrimPrefix(names[len(names)-1], "quorum_"), strings.Join(names, ".lua, "))
	for _, name := range names {
		text, err := files.ReadFile(name + ".lua")
		if err != nil {
			panic(err)
		}
		source.Write(text)
	}
	sum := sha1.Sum([]byte(source.String()))
	return &driver.Script{Source: source.String(), SHA1: hex.EncodeToString(sum[:])}
}
