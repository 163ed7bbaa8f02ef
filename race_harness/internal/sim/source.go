package sim

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// Functions that only carry a command: this package and check, the standard library's
// I/O, Redis clients, and the adapters that are named after them.
var carrier = regexp.MustCompile(
	`/race_harness/internal/(sim|check|judge|starlock)\.|^(bufio|io|net|runtime|sync|testing)[./]|/(redigo|go-redis|goredis|rueidis|valkey-go|radix)[./]`)

type sourceKey struct{}

// WithSource names the line that sends a command through Env.Pool with this
// context. It is for a lock that is not written in Go.
func WithSource(ctx context.Context, line history.Source) context.Context {
	return context.WithValue(ctx, sourceKey{}, line)
}

// A Mistake is an error at such a line.
type Mistake struct {
	File    string
	Line    int    // from 1, or 0 if it has none
	Message string // one sentence, without its capital and full stop
}

func (m *Mistake) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d", m.File, m.Line), ":0") + ": " + m.Message
}

type stack struct {
	calls [32]uintptr
	focus string // see Lock.Focus
}

var sources = struct {
	sync.RWMutex
	of map[stack]history.Source
}{of: map[stack]history.Source{}}

// callerSource returns the line of lock code that is sending a command.
func callerSource(focus string) history.Source {
	s := stack{focus: focus}
	runtime.Callers(3, s.calls[:]) // without Callers, this function and conn.Write
	sources.RLock()
	source, known := sources.of[s]
	sources.RUnlock()
	if !known {
		source = s.source()
		sources.Lock()
		sources.of[s] = source
		sources.Unlock()
	}
	return source
}

// source returns the nearest frame in the focus, or else outside the Redis
// client. A function named do or Do counts as part of the client: it sends
// whatever it is given, and its one line would stand beside every command.
func (s stack) source() history.Source {
	var sender, helper history.Source
	frames := runtime.CallersFrames(s.calls[:])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		here := history.Source{File: frame.File, Line: frame.Line}
		switch {
		case frame.Function == "" || carrier.MatchString(frame.Function) || strings.HasSuffix(frame.File, "/exercises/internal/judge/judge.go"):
		case s.focus != "" && strings.HasSuffix(frame.File, "/"+s.focus):
			return here
		case strings.HasSuffix(strings.ToLower(frame.Function), ".do"):
			helper = cmp.Or(helper, here)
		default:
			sender = cmp.Or(sender, here)
		}
	}
	return cmp.Or(sender, helper)
}
