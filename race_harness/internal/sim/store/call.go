package store

import (
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// A Call is one plain command that Redis ran, and its raw reply.
type Call struct {
	Args  []string
	Reply []byte
}

// Reads returns the keys whose content the call returned or tested. A command
// that acts on one named member, such as HDEL, tests for that member. EXISTS,
// PTTL and DEL do not look at the content.
func (c Call) Reads() []string {
	read := has(c.Args[0], reads)
	switch strings.ToUpper(c.Args[0]) {
	case "SET":
		read = c.hasOption("GET", "IFEQ", "IFNE", "IFDEQ", "IFDNE")
	case "DELEX":
		read = len(c.Args) > 2
	case "ZADD":
		read = c.hasOption("XX")
	}
	if !read || resp.IsError(c.Reply) {
		return nil
	}
	return c.keys()
}

// Writes returns the keys that the call wrote, even if they end up as they were.
// Where the reply does not tell, it returns none, and only the keys before and
// after show the write: a DEL that found some of its keys, a ZADD XX without CH.
func (c Call) Writes() []string {
	if resp.IsError(c.Reply) || !has(c.Args[0], writes|writesIfDone) {
		return nil
	}
	wrote := has(c.Args[0], writes) || !resp.IsNil(c.Reply) && !slices.Contains(nothingDone, string(c.Reply))
	keys := c.keys()
	switch name := strings.ToUpper(c.Args[0]); {
	case name == "SET" && c.hasOption("GET"): // it answers with the old value, whether or not it wrote
		wrote = c.conditionHeld()
	case name == "GETEX":
		wrote = wrote && len(c.Args) > 2
	case name == "ZADD": // it counts only new members
		wrote = wrote || !c.hasOption("NX", "XX", "GT", "LT")
	case name == "DEL", name == "UNLINK":
		wrote = resp.Parse(c.Reply).Int() == len(keys)
	case wrote && len(keys) > 1 && c.Reply[0] == '*': // a pop names the key that it took from
		keys = []string{resp.Parse(c.Reply).Items[0].Text}
	}
	if !wrote {
		return nil
	}
	return keys
}

var nothingDone = []string{":0\r\n", ":-1\r\n", "*0\r\n", "~0\r\n", "*1\r\n:0\r\n", "*1\r\n:-2\r\n"}

// conditionHeld reports whether a SET … GET wrote.
func (c Call) conditionHeld() bool {
	existed := !resp.IsNil(c.Reply)
	if at := option(c.options(), "IFEQ", "IFNE"); at >= 0 && at+1 < len(c.options()) {
		equal := existed && resp.Text(c.Reply) == c.options()[at+1]
		return equal == c.hasOption("IFEQ")
	}
	return existed && !c.hasOption("NX") || !existed && !c.hasOption("XX")
}

// options returns the arguments of a SET or a ZADD that can be options.
func (c Call) options() []string {
	if strings.EqualFold(c.Args[0], "SET") {
		return c.Args[min(3, len(c.Args)):]
	}
	return c.Args[min(2, len(c.Args)-1) : len(c.Args)-1]
}

func (c Call) hasOption(words ...string) bool { return option(c.options(), words...) >= 0 }

func (c Call) keys() (keys []string) {
	l, ok := LayoutOf(c.Args)
	for i := l.First; ok && !l.Channels && i <= l.Last; i += l.Step {
		keys = append(keys, c.Args[i])
	}
	return keys
}
