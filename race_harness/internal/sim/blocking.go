package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// A blocked request is a command such as BLPOP that has found nothing yet.
//
// The gate serves one command at a time, so it cannot let one block inside
// Redis. It does what Redis would: it tries the command again after each write,
// the longest waiting first, until there is a reply or the timeout is over.
type blocked struct {
	*Request
	until time.Duration
}

func (w *World) serveBlocking(r *Request, timeout time.Duration) {
	w.pinStreamIDs(r)
	result, ok := w.do(r.conn, r.args...)
	switch {
	case !ok:
	case !resp.IsNil(result.Reply):
		w.complete(r, result)
	default:
		until := Never
		if timeout > 0 {
			until = w.Now() + timeout
		}
		w.blocked = append(w.blocked, blocked{r, until})
		w.recordAbout(r, history.Blocked)
		w.retire(r.conn)
	}
}

// pinStreamIDs replaces each $ in an XREAD, which means "newer than what is
// there now", by the ID that is the last now.
func (w *World) pinStreamIDs(r *Request) {
	start := slices.IndexFunc(r.args, func(arg string) bool { return strings.EqualFold(arg, "STREAMS") })
	if start < 0 {
		return
	}
	streams := r.args[start+1:]
	keys, ids := streams[:len(streams)/2], streams[len(streams)/2:]
	for i, key := range keys {
		if ids[i] != "$" {
			continue
		}
		last, _ := w.do(r.conn, "XREVRANGE", key, "+", "-", "COUNT", "1")
		ids[i] = "0-0"
		if words := strings.Fields(strings.Trim(resp.Text(last.Reply), "[]")); len(words) > 0 {
			ids[i] = words[0]
		}
	}
}

func (w *World) retryBlocked(s *server) {
	for i := 0; i < len(w.blocked); i++ {
		if b := w.blocked[i]; b.conn.server == s {
			result, ok := w.do(b.conn, b.args...)
			if ok && !resp.IsNil(result.Reply) {
				w.blocked = slices.Delete(w.blocked, i, i+1)
				w.complete(b.Request, result)
				i = -1 // BLMOVE may have fed an earlier one
			}
		}
	}
}

// timeOutBlocked answers the blocked requests whose time is up.
func (w *World) timeOutBlocked() {
	for _, b := range slices.Clone(w.blocked) {
		if b.until <= w.Now() {
			w.blocked = slices.DeleteFunc(w.blocked, func(other blocked) bool { return other == b })
			result, ok := w.do(b.conn, b.args...)
			if ok {
				w.complete(b.Request, result)
			}
		}
	}
}

// cancelBlocked forgets the command that a lost connection is blocked in.
func (w *World) cancelBlocked(c *conn) {
	if i := slices.IndexFunc(w.blocked, func(b blocked) bool { return b.conn == c }); i >= 0 {
		w.blocked, c.queue = slices.Delete(w.blocked, i, i+1), nil
	}
}
