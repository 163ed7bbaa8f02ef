// Package remote runs a race on a real Redis that is someone else's. It keeps
// to keys under a prefix of its own, and removes them afterwards.
package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

// A Server is one race's share of a real Redis. It implements [store.Server].
type Server struct {
	target  Target
	conn    *conn // the gate serves one command at a time, so one is enough
	resp3   bool  // conn speaks it now
	version string
	prefix  string
	// namespace, if any, goes before each key and channel on its way to Redis.
	namespace string
	start     time.Time
	// names are the keys that may exist. Every command declares its own, so the
	// server is never searched.
	names map[string]bool
}

// Open connects and starts the race's clock. Close the Server when done.
func Open(ctx context.Context, target Target) (*Server, error) {
	conn, err := target.dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{
		target: target, conn: conn, names: map[string]bool{},
		prefix: KeyPrefix + strings.ToLower(rand.Text()[:12]) + ":",
	}
	// This turns away a user who could not tidy up, and, since the two keys lie
	// in different slots, a cluster.
	replies, err := s.exchange([]string{"DEL", s.clock(), s.prefix}, hello(false))
	if err == nil {
		if about := replies[1].Items; len(about) > 3 {
			s.version = about[3].Text
		}
		_, err = s.RestartClock()
	}
	if err != nil {
		conn.Close()
		if target.tls == nil && errors.As(err, new(connectionError)) {
			err = fmt.Errorf("%w (if it uses TLS, say rediss://)", err)
		}
		return nil, err
	}
	return s, nil
}

// KeyPrefix is what the prefix of every race begins with.
const KeyPrefix = "lockrace:"

// RestartClock has the race begin now, and returns that time.
func (s *Server) RestartClock() (time.Time, error) {
	s.start = time.Now() // a little early, so that no TTL reads longer than it is
	_, err := s.exchange([]string{"SET", s.clock(), "", "PX", fmt.Sprint(clockSpan.Milliseconds())})
	return s.start, err
}

// UseNamespace lets a lock name its keys and channels as it likes. Each name
// is put under the race's prefix on its way to Redis, and the lock never sees
// that. A command that the server lacks, or that is not sent to it, is then
// answered as unknown, for the lock may have a fallback. Call it straight after Open.
func (s *Server) UseNamespace() { s.namespace = s.prefix + "adapter:" }

// Prefix returns what all of the race's keys begin with.
func (s *Server) Prefix() string { return s.prefix }

func (s *Server) clock() string { return s.prefix + "clock" }

// Run is the sim.Runner for one race in real time. Call it once, straight after Open.
func (s *Server) Run(ctx context.Context, cfg sim.Config, drive func(*sim.World)) error {
	cfg.Prefix = s.prefix
	return sim.Live(ctx, cfg, s.start, s, drive)
}

// ErrKeysLeft is in the error of a Close that could not reach the server.
var ErrKeysLeft = errors.New("could not remove the keys")

// Close removes the race's keys, over a new connection if the old one is broken.
func (s *Server) Close() error {
	remove := func(conn *conn) bool {
		defer conn.Close()
		return conn.do(append([]string{"DEL"}, s.keys()...)...) == nil
	}
	if remove(s.conn) {
		return nil
	}
	if conn, err := s.target.dial(context.Background()); err == nil && remove(conn) {
		return nil
	}
	return fmt.Errorf("%w that begin with %s", ErrKeysLeft, s.prefix)
}

// keys returns the clock, then the other keys that may exist.
func (s *Server) keys() []string {
	return append([]string{s.clock()}, slices.Sorted(maps.Keys(s.names))...)
}

// Keys implements [store.Server].
func (s *Server) Keys() (store.Snapshot, error) {
	replies, err := s.exchange(s.snapshot())
	if err != nil {
		return nil, err
	}
	keys, _, err := s.parseSnapshot(replies[0])
	return keys, err
}

// Put implements [store.Server].
func (s *Server) Put(key history.Key) error {
	commands := store.Rebuild(key, time.Since(s.start))
	for i, args := range commands {
		safe, keys, err := s.confine(args)
		if err != nil {
			return err
		}
		commands[i] = safe
		s.track(keys)
	}
	_, err := s.exchange(commands...)
	return err
}

// track adds keys to those that may exist.
func (s *Server) track(keys []string) {
	for _, key := range keys {
		s.names[key] = true
	}
}

func (s *Server) snapshot() []string {
	keys := s.keys()
	return append([]string{"EVAL", snapshotScript, fmt.Sprint(len(keys))}, keys...)
}

// result makes a Result of a command's replies and the two snapshots around
// them, and forgets the keys that are gone.
func (s *Server) result(earlier reply, args []string, queued [][]string, replies []reply, later reply) (store.Result, error) {
	before, _, err := s.parseSnapshot(earlier)
	if err != nil {
		return store.Result{}, err
	}
	after, now, err := s.parseSnapshot(later)
	if err != nil {
		return store.Result{}, err
	}
	clear(s.names)
	for _, key := range after {
		s.names[s.namespace+key.Name] = true
	}
	// Not even MULTI stops the clock before Redis 7.2. A key whose time ran out
	// between the two snapshots counts as expired just before the command.
	before = slices.DeleteFunc(before, func(k history.Key) bool {
		return k.Expires != 0 && k.Expires <= now && !slices.ContainsFunc(after, func(later history.Key) bool {
			return later.Name == k.Name && later.Expires == k.Expires
		})
	})
	result := store.Result{Before: before, After: after}
	for _, r := range replies {
		result.Reply = append(result.Reply, s.wire(s.unwrap(args, queued, r, &result.Calls))...)
	}
	if len(replies) > 1 { // of one SUBSCRIBE
		result.Calls = []store.Call{{Args: args, Reply: result.Reply}}
	}
	return result, nil
}

// unwrap adds the plain commands that ran to calls, and returns the reply as the
// lock expects it: a guarded script answers with its calls and then its own reply.
func (s *Server) unwrap(args []string, queued [][]string, r reply, calls *[]store.Call) reply {
	switch name := strings.ToUpper(args[0]); {
	case r.Kind == '+' && r.Text == "QUEUED":
	case name == "EXEC":
		for i := range min(len(r.Items), len(queued)) {
			r.Items[i] = s.unwrap(queued[i], nil, r.Items[i], calls)
		}
	case !strings.HasPrefix(name, "EVAL"):
		*calls = append(*calls, store.Call{Args: args, Reply: s.wire(r)})
	case len(r.Items) == 2:
		for _, call := range r.Items[0].Items {
			called, _, _ := resp.CutCommand(s.wire(call.Items[0]))
			*calls = append(*calls, store.Call{Args: called, Reply: s.wire(call.Items[1])})
		}
		return r.Items[1]
	}
	return r
}

// wire puts a reply back as it was sent, but for the namespace, which it takes
// off the names of keys and channels.
func (s *Server) wire(r reply) []byte {
	return r.Append(nil, func(text string, _ bool) string { return strings.TrimPrefix(text, s.namespace) })
}

// exchange sends commands in one round trip, and returns their replies.
func (s *Server) exchange(commands ...[]string) ([]reply, error) {
	replies, err := s.conn.pipeline(commands...)
	if err != nil {
		return nil, s.target.explain(err)
	}
	return replies, s.refusal(replies...)
}

var (
	// Before Redis 7, a script's error wraps that of the command which failed.
	unfitServer = regexp.MustCompile(`\b(NOPERM|NOAUTH|READONLY|OOM|MISCONF|LOADING|BUSY|MASTERDOWN|NOREPLICAS|MOVED|CROSSSLOT|CLUSTERDOWN)\b|` +
		`ACL failure|user executing the script`)
	unknown    = regexp.MustCompile(`(?i)unknown (redis )?command`)
	guardError = regexp.MustCompile(`lockrace: (the script .*(KEYS|real server))`)
)

// refusal returns the first error reply that is not the lock's business. Passed
// on to the lock, it would end in a verdict on the wrong thing.
func (s *Server) refusal(replies ...reply) error {
	for _, r := range replies {
		if err := s.refusal(r.Items...); err != nil { // of EXEC
			return err
		}
		if !r.IsError() {
			continue
		}
		if match := guardError.FindStringSubmatch(r.Text); match != nil {
			return fmt.Errorf("the lock is stopped: %s", match[1])
		}
		if unfitServer.MatchString(r.Text) || s.namespace == "" && unknown.MatchString(r.Text) {
			return s.target.explain(errorReply(r.Text))
		}
	}
	return nil
}
