package check

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/remote"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

// A server is the Redis of one race, embedded or real.
type server struct {
	backend
	start    time.Time
	close    func() error
	embedded bool
	slowest  time.Duration // of its commands in the race
	refused  error         // why it last could not run a command
}

type backend interface {
	store.Server
	RestartClock() (time.Time, error)
}

func openServer(ctx context.Context, target *remote.Target) (*server, error) {
	s := &server{start: time.Now(), embedded: target == nil}
	if s.embedded {
		mini, err := store.NewMini(s.start)
		s.backend, s.close = mini, func() error { mini.Close(); return nil }
		return s, err
	}
	share, err := remote.Open(ctx, *target)
	if err != nil {
		return nil, err
	}
	share.UseNamespace()
	s.backend, s.close = share, share.Close
	return s, nil
}

// restore puts the keys back as they were.
func (s *server) restore(before store.Snapshot) error {
	now, err := s.Keys()
	for _, key := range slices.Concat(now, before) {
		was := history.Key{Name: key.Name}
		if i, ok := before.Find(key.Name); ok {
			was = before[i]
		}
		if i, ok := now.Find(key.Name); err == nil && (!ok || !slices.Equal(now[i].Items, was.Items)) {
			err = s.Put(was)
		}
	}
	return err
}

// Connect implements [store.Server].
func (s *server) Connect(push func([]byte)) (store.Session, error) {
	inner, err := s.backend.Connect(push)
	return session{inner, s}, err
}

type session struct {
	store.Session
	server *server
}

func (s session) Do(args []string) (store.Result, error) {
	if store.Subscribes(args[0]) && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "__key") }) {
		return store.Result{}, fmt.Errorf("the lock waits for keyspace notifications, which no race passes on; %s", noVerdict)
	}
	sent := time.Now()
	result, err := s.Session.Do(args)
	s.server.slowest = max(s.server.slowest, time.Since(sent)) // the gate serves nobody else meanwhile
	if reply := resp.Text(result.Reply); !store.Handshake(args[0]) || reply == store.NoTracking {
		s.server.refused = cmp.Or(s.server.lacks(args[0], reply), s.server.refused)
	}
	return result, err
}

const noVerdict = "that is no verdict on the lock"

var lacking = regexp.MustCompile(`ERR .*((?i:unknown (redis |sub)?command)|syntax error|unsupported|nonexistent global variable|non-function object|client-side caching).*`)

// lacks returns an error if a reply shows that the server cannot do what it was asked.
func (s *server) lacks(command, reply string) error {
	reason, _, _ := strings.Cut(printable(lacking.FindString(reply)), ", with args")
	command = printable(strings.ToUpper(command))
	switch {
	case reason == "":
		return nil
	case s.embedded && reply != store.NoTracking:
		return fmt.Errorf("the embedded Redis cannot run the lock's %s (%s); %s: if a real server can, check it there, with --redis URL",
			command, reason, noVerdict)
	}
	return fmt.Errorf("the lock's %s cannot be run (%s); %s", command, reason, noVerdict)
}

// demandFallbacks ends a race in which the server lacks a command, unless the
// lock at once sends another in its place. The verdict would be on the wrong thing.
func (s *server) demandFallbacks(w *sim.World) {
	type refusal struct {
		err error
		at  time.Duration
	}
	pending := map[history.Worker]*refusal{}
	w.Watch(func(e history.Event) {
		switch r := pending[e.Worker]; {
		case r == nil && e.Kind == history.LockCalled:
			pending[e.Worker] = &refusal{}
		case r == nil: // left over from the warm-up, as a renewal that its unlock cancelled too late
		case e.Kind.IsFault(): // which may well keep the fallback away
			*r = refusal{}
		case r.err != nil && (e.At-r.at > w.Lease/2 || e.Kind == history.Unlocked || e.Kind == history.UnlockFailed):
			w.Fail(r.err)
		case e.Kind == history.Served:
			if err := s.lacks(e.Command[0], e.Reply); err == nil || r.err == nil {
				*r = refusal{err, e.At}
			}
		}
	})
}
