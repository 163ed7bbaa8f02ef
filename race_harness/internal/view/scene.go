package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// readKeys takes the lock and the other keys from the analysis.
func (f *follower) readKeys() {
	f.lock = f.Analysis.Lock()
	all := f.Analysis.Keys()
	keys := slices.Clone(f.lock)
	counter := analysis.Holding{Key: history.Key{Name: f.setup.DataKey, Type: "string", Items: []history.Item{{Value: "0"}}}}
	var rest []analysis.Holding
	for _, key := range all {
		switch key.Name {
		case f.setup.DataKey:
			counter = key
		case f.lock[key.Server].Name:
		default:
			rest = append(rest, key)
		}
	}
	slices.SortStableFunc(rest, func(a, b analysis.Holding) int {
		return cmp.Compare(cmp.Or(b.Expires, forever), cmp.Or(a.Expires, forever))
	})
	f.moreKeys = max(len(keys)+1+len(rest)-MaxKeys, 0)
	f.keys = slices.Concat(keys, []analysis.Holding{counter}, rest[:len(rest)-f.moreKeys])
}

const forever = time.Duration(1<<63 - 1)

// scene shows the state at a time. by is the step that brought it about, if any.
func (s state) scene(setup history.Setup, now time.Duration, by *step) Scene {
	scene := Scene{At: now.Milliseconds(), Clock: Clock(now), Lock: lockAt(s.lock, now), MoreKeys: s.moreKeys}
	scene.Workers, scene.Keys = make([]Worker, len(s.workers)), make([]Key, len(s.keys))
	for w, state := range s.workers {
		scene.Workers[w] = workerOf(state, s.cursors[w])
	}
	for i, key := range s.keys {
		shown := keyOf(setup, key, now)
		shown.Main = i <= len(s.lock)
		if i < len(s.lock) {
			shown.Owner = int(key.Owner)
		}
		shown.Changed = by != nil && slices.Contains(by.servers, key.Server) &&
			slices.ContainsFunc(by.Changes, func(c history.Change) bool { return c.After.Name == key.Name })
		scene.Keys[i] = shown
	}
	return scene
}

var phases = [...]Worker{
	history.Outside:   {State: Outside, Words: "is outside"},
	history.Locking:   {State: Locking, Words: "wants the lock"},
	history.Holding:   {State: Inside, Words: "is inside"},
	history.Unlocking: {State: Unlocking, Words: "is unlocking"},
	history.Done:      {State: Done, Words: "is done"},
	history.Dead:      {State: Dead, Words: "is dead"},
}

func workerOf(s history.State, cursor *Source) Worker {
	w := phases[s.Phase]
	w.Stuck = s.Hung || s.HeldUp()
	if cursor != nil && s.Phase != history.Done && s.Phase != history.Dead {
		w.Cursor = *cursor
	}
	switch {
	case s.Hung:
		w.Words += ", hung"
	case s.Stalled:
		w.Words += ", cut off"
	case s.Delayed:
		w.Words += ", held up"
	case s.Skewed:
		w.Words += ", clock ahead"
	case s.Lagged:
		w.Words += ", clock behind"
	}
	return w
}

func lockAt(l []analysis.Holding, now time.Duration) (shown []Lock) {
	for _, key := range l {
		text := cmp.Or(key.Owner.String(), "?")
		switch {
		case len(l) > 1 && !key.Exists():
			text = "-"
		case len(l) > 1:
		case !key.Exists():
			text = "free"
		case key.Lapsed(now):
			text += " lapsed"
		case key.Expires == 0:
			text += " no TTL"
		default:
			text += " " + Duration(key.TTL(now))
		}
		shown = append(shown, Lock{int(key.Owner), text})
	}
	return shown
}

// LockText is the lock on all servers, in a few letters.
func (s Scene) LockText() string {
	var texts []string
	for _, lock := range s.Lock {
		texts = append(texts, lock.Text)
	}
	return strings.Join(texts, " ")
}

func keyOf(setup history.Setup, key analysis.Holding, now time.Duration) Key {
	// A name keeps the number of each token: <A1> and <A2> are different keys.
	shown := Key{Name: printable(key.Name), Value: plain(setup, content(key.Key)), TTL: "no TTL", Owner: Nobody}
	if setup.Servers > 1 {
		shown.Name = "#" + serverNumbers([]int{key.Server}, "") + " " + shown.Name
	}
	switch {
	case !key.Exists():
		shown.Value, shown.TTL, shown.Absent = "free", "", true
	case key.Expires != 0:
		shown.TTL = "TTL " + Duration(key.TTL(now))
	}
	return shown
}

func content(key history.Key) string {
	var items []string
	for _, item := range key.Items {
		if item.Field != "" {
			item.Value = item.Field + "=" + item.Value
		}
		items = append(items, item.Value)
	}
	switch all := strings.Join(items, ", "); key.Type {
	case "string":
		return all
	case "list":
		return "[" + all + "]"
	default:
		return "{" + all + "}"
	}
}

// band follows the lock from a row to the time of the next. Time is not to
// scale: each change on the way gets an equal part.
func (r *row) band(lease, until time.Duration) (band []Slice) {
	steps := append([]*step{r.step}, r.later...)
	for i, s := range steps {
		end := until
		if i+1 < len(steps) {
			end = min(steps[i+1].At, until)
		}
		if i == maxChanges && len(steps) > i+1 { // more changes came between these two
			end = s.At + (s.At - steps[i-1].At)
		}
		for server, key := range s.lock {
			width := func(at time.Duration) int {
				if key.Expires == 0 {
					return 100
				}
				return int(100 * min(key.TTL(at), lease) / lease)
			}
			if key.Exists() {
				band = append(band, Slice{server, int(key.Owner), 1000 * i / len(steps), 1000 * (i + 1) / len(steps), width(s.At), width(end)})
			}
		}
	}
	return band
}
