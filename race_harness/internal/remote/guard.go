package remote

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

var errNotSent = errors.New("which a race does not send to a real server")

// confine returns a command as it may be sent, and the keys that it can touch.
// It refuses one that could reach a key outside the prefix.
func (s *Server) confine(args []string) (safe, keys []string, err error) {
	safe = append([]string{strings.ToUpper(args[0])}, args[1:]...)
	names, ok := store.LayoutOf(safe)
	switch {
	case !ok && names.Step > 0:
		return nil, nil, fmt.Errorf("the lock sent %s with a wrong number of keys", safe[0])
	case !ok:
		return nil, nil, fmt.Errorf("the lock uses %q, %w", safe[0], errNotSent)
	}
	for i := names.First; i <= names.Last; i += names.Step {
		safe[i] = s.namespace + safe[i]
		if names.Channels {
			continue
		}
		if !strings.HasPrefix(safe[i], s.prefix) {
			return nil, nil, fmt.Errorf("the lock uses the key %q, which is not the race's: "+
				"on a real server, each of its keys must begin with the one that it was given", safe[i])
		}
		keys = append(keys, safe[i])
	}
	if strings.HasPrefix(safe[0], "EVAL") {
		safe[1] = guarded(safe[1], s.namespace)
	}
	return safe, keys, nil
}

//go:embed guard.lua
var guardTemplate string

// guard holds a script's calls to the commands whose keys can be told, and to its
// declared keys, and reports them. It takes no line of its own, so that the line
// numbers in a script's errors stay true.
var guard = func() string {
	var table strings.Builder
	layouts := store.Layouts()
	for _, name := range slices.Sorted(maps.Keys(layouts)) {
		if l := layouts[name]; l.CountAt == 0 {
			fmt.Fprintf(&table, "%s='%d %d %d %t',", name, l.First, l.Last, l.Step, l.Channels)
		}
	}
	return strings.Join(strings.Fields(strings.Replace(guardTemplate, "LAYOUTS", table.String(), 1)), " ")
}()

// guarded puts the guard around a script's code, after its line of flags.
func guarded(script, namespace string) string {
	flags := ""
	if strings.HasPrefix(script, "#!") {
		flags, script, _ = strings.Cut(script, "\n")
		flags += "\n"
	}
	return flags + strings.NewReplacer("NAMESPACE", namespace, "SCRIPT", script+"\n").Replace(guard)
}
