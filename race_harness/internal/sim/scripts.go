package sim

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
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

type script struct{ sha, name string }

var (
	described sync.Map // source → script
	titleLine = regexp.MustCompile(`^\s*--\s*([\w-]+):`)
)

// describe names a script after its first line, if that is like "-- release:",
// or else after a checksum that leaves out any token in its text.
func describe(source string) script {
	if known, ok := described.Load(source); ok {
		return known.(script)
	}
	sum, plain := sha1.Sum([]byte(source)), newNames("", time.Time{}, &profile{})
	text := plain.replace(source, func(string) string { return "" })
	s := script{hex.EncodeToString(sum[:]), fmt.Sprintf("%s%04x", history.Untitled, uint16(crc32.ChecksumIEEE([]byte(text))))}
	if title := titleLine.FindStringSubmatch(source); title != nil {
		s.name = title[1]
	}
	described.Store(source, s)
	return s
}
