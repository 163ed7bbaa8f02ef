package sim

import (
	"crypto/sha1"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

// scripts are the Lua sources that one worker has sent, by SHA-1. The gate
// plays the script cache itself, so that who happened to load a script first
// is no part of a race.
type scripts map[string]string

// resolve turns EVALSHA into EVAL, in place, or answers a question about the cache.
func (s scripts) resolve(args []string) (resolved []string, answer []byte) {
	name := strings.ToUpper(args[0])
	switch {
	case len(args) < 3:
	case name == "EVAL" || name == "EVAL_RO":
		s[describe(args[1]).sha] = args[1]
	case name == "SCRIPT" && strings.EqualFold(args[1], "LOAD"):
		sha := describe(args[2]).sha
		s[sha] = args[2]
		return args, resp.AppendBulk(nil, sha)
	case name == "SCRIPT" && strings.EqualFold(args[1], "EXISTS"):
		answer = resp.AppendNumber(nil, '*', len(args)-2)
		for _, sha := range args[2:] {
			answer = resp.AppendNumber(answer, ':', min(len(s[strings.ToLower(sha)]), 1))
		}
	case name == "EVALSHA" || name == "EVALSHA_RO":
		source, ok := s[strings.ToLower(args[1])]
		if !ok {
			return args, []byte("-NOSCRIPT No matching script. Please use EVAL.\r\n")
		}
		args[0], args[1] = strings.Replace(name, "SHA", "", 1), source
	}
	return args, answer
}

// isScript reports whether a command is an EVAL, with its script and number of keys.
func isScript(args []string) bool {
	return len(args) >= 3 && strings.HasPrefix(strings.ToUpper(args[0]), "EVAL")
}

// inspects is [history.Event.Inspects] for a command.
func inspects(args []string) bool {
	if isScript(args) {
		return describe(args[1]).inspects
	}
	return store.Inspects(args[0])
}

type script struct {
	sha, name string
	inspects  bool
}

var (
	described   sync.Map // source → script
	titleLine   = regexp.MustCompile(`^\s*--\s*([\w-]+):`)
	callsInside = regexp.MustCompile(`(?:redis|server)\.p?call\s*\(\s*["'](\w+)`)
)

// describe names a script after its first line, if that is like "-- release:",
// or else after the commands in it, as in {GET,DEL}.
func describe(source string) script {
	if known, ok := described.Load(source); ok {
		return known.(script)
	}
	sum := sha1.Sum([]byte(source))
	var calls []string
	for _, call := range callsInside.FindAllStringSubmatch(source, -1) {
		if name := strings.ToUpper(call[1]); !slices.Contains(calls, name) {
			calls = append(calls, name)
		}
	}
	s := script{sha: hex.EncodeToString(sum[:]), inspects: slices.ContainsFunc(calls, store.Inspects)}
	if len(calls) > 3 {
		calls = append(calls[:2], "…")
	}
	s.name = "{" + strings.Join(calls, ",") + "}"
	if title := titleLine.FindStringSubmatch(source); title != nil {
		s.name = title[1]
	}
	described.Store(source, s)
	return s
}
