package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// Mini is a miniredis that follows the time package's clock. Inside a
// testing/synctest bubble, that is simulated time.
type Mini struct {
	*engine
	start, now  time.Time
	keys        Snapshot
	named       []string // by writes since the snapshot
	watchers    map[*miniSession]bool
	subscribers []*miniSession
	err         error // a script has run out of its budget
}

// An engine is the part of a Mini that costs more to make than a small race does
// to run, so that one race hands it on to the next.
type engine struct {
	redis  *miniredis.Miniredis
	server *server.Server
	client *client
	lua    *interpreter // nil until the first script
	writes int          // miniredis remembers the name of every key that it ever had
}

var idleEngines = make(chan *engine, 32)

// NewMini starts a server, with no socket, for a race that began at start.
func NewMini(start time.Time) (*Mini, error) {
	m := &Mini{start: start, now: start, watchers: map[*miniSession]bool{}}
	select {
	case m.engine = <-idleEngines:
	default:
		redis := miniredis.NewMiniRedis()
		conn, err := redis.Dial() // the one way to start miniredis without a listener
		if err != nil {
			return nil, err
		}
		conn.Close()
		m.engine = &engine{redis: redis, server: redis.Server(), client: newClient(redis.Server(), nil)}
		m.server.Close() // this only waits for that connection to end
	}
	m.redis.SetTime(start)
	return m, nil
}

// Close stops the server.
func (m *Mini) Close() {
	for _, s := range m.subscribers {
		s.Close()
	}
	if m.writes < 20_000 {
		m.redis.FlushAll()
		select {
		case idleEngines <- m.engine:
		default:
		}
	}
	m.engine = nil
}

// RestartClock has the race begin now, and returns that time.
func (m *Mini) RestartClock() (time.Time, error) {
	m.travel()
	m.start = m.now
	m.look()
	return m.start, nil
}

// travel brings miniredis up to the present: both its TTLs and its TIME.
func (m *Mini) travel() {
	now := time.Now()
	if !now.After(m.now) {
		return
	}
	m.redis.FastForward(now.Sub(m.now))
	m.redis.SetTime(now)
	m.now = now
	for _, key := range m.keys {
		if key.Expires != 0 && key.Expires <= now.Sub(m.start) {
			m.named = append(m.named, key.Name)
		}
	}
	m.look()
}

// look brings the snapshot up to date after a command. A lock may leave hundreds
// of keys behind, so it reads only those that a write has named.
func (m *Mini) look() {
	copied := false
	slices.Sort(m.named)
	for _, name := range slices.Compact(m.named) {
		key := history.Key{Name: name, Type: m.redis.Type(name)}
		i, existed := m.keys.Find(name)
		if !existed && !key.Exists() {
			continue
		}
		key.Items = m.items(name, key.Type)
		if ttl := m.redis.TTL(name); ttl > 0 {
			key.Expires = m.now.Sub(m.start) + ttl
		}
		if existed && key.Equal(m.keys[i]) {
			continue
		}
		m.touch(name)
		if !copied {
			m.keys, copied = slices.Clone(m.keys), true
		}
		switch {
		case !existed:
			m.keys = slices.Insert(m.keys, i, key)
		case key.Exists():
			m.keys[i] = key
		default:
			m.keys = slices.Delete(m.keys, i, i+1)
		}
	}
	m.named = m.named[:0]
}

// touch fails the transactions that watch one of some keys.
func (m *Mini) touch(keys ...string) {
	for s := range m.watchers {
		s.touched = s.touched || slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(s.watched, key) })
	}
}

// run runs a plain command, and makes up for where miniredis is not as Redis.
func (m *Mini) run(args []string, resp3 bool) (reply []byte) {
	m.client.peer.Resp3 = resp3
	name := strings.ToUpper(args[0])
	c, known := commands[name]
	if name == "SPOP" || strings.Contains(name, "RAND") {
		m.redis.Seed(len(m.keys) + m.now.Nanosecond()) // the same race draws the same
	}
	switch {
	case name == "TTL" && len(args) == 2: // Redis rounds, and miniredis truncates
		left := resp.Parse(m.client.do([]string{"PTTL", args[1]})).Int()
		if left > 0 {
			left = (left + 500) / 1000
		}
		return resp.AppendNumber(nil, ':', left)
	case name == "BLMPOP" && len(args) > 2: // miniredis lacks it
		reply = m.client.do(append([]string{"LMPOP"}, args[2:]...))
	case c.traits&blocks != 0: // in a transaction, it answers nil instead
		reply = m.client.inTransaction(args, "EXEC")
	default:
		reply = m.client.do(args)
	}

	if resp3 && resp.IsNil(reply) {
		reply = []byte("_\r\n")
	}

	call := Call{args, reply}
	if len(m.watchers) > 0 {
		m.touch(call.Writes()...)
	}
	if c.traits&(writes|writesIfDone) != 0 {
		m.named = append(m.named, call.keys()...)
		m.writes++
	} else if !known { // any key may have changed
		for _, key := range m.keys {
			m.named = append(m.named, key.Name)
		}
		m.named = append(m.named, m.redis.Keys()...)
	}
	return reply
}

// items reads a key. The reads cannot fail: the key exists and has this type.
func (m *Mini) items(name, kind string) (items []history.Item) {
	var values []string
	switch kind {
	case "string":
		value, _ := m.redis.Get(name)
		values = []string{value}
	case "list":
		values, _ = m.redis.List(name)
	case "set":
		values, _ = m.redis.Members(name)
	case "hash":
		fields, _ := m.redis.HKeys(name)
		for _, field := range fields {
			items = append(items, history.Item{Field: field, Value: m.redis.HGet(name, field)})
		}
	case "stream":
		entries, _ := m.redis.Stream(name)
		for _, entry := range entries {
			items = append(items, history.Item{Field: entry.ID, Value: strings.Join(entry.Values, " ")})
		}
	case "zset":
		members, _ := m.redis.ZMembers(name)
		for _, member := range members {
			score, _ := m.redis.ZScore(name, member)
			items = append(items, history.Item{Field: member, Value: strconv.FormatFloat(score, 'f', -1, 64)})
		}
	}
	for _, value := range values {
		items = append(items, history.Item{Value: value})
	}
	return items
}

// Keys implements [Server].
func (m *Mini) Keys() (Snapshot, error) {
	m.travel()
	return m.keys, nil
}

// Put implements [Server].
func (m *Mini) Put(key history.Key) error {
	m.travel()
	for _, args := range Rebuild(key, m.now.Sub(m.start)) {
		m.run(args, false)
	}
	m.look()
	return nil
}

// Connect implements [Server].
func (m *Mini) Connect(push func([]byte)) (Session, error) {
	return &miniSession{Greeter: Greeter{Version: Version}, mini: m, push: push}, nil
}

// Rebuild returns the commands that make a key exactly as given, when the
// race is now old.
func Rebuild(key history.Key, now time.Duration) [][]string {
	commands := [][]string{{"DEL", key.Name}}
	for _, item := range key.Items {
		commands = append(commands, map[string][]string{
			"string": {"SET", key.Name, item.Value},
			"list":   {"RPUSH", key.Name, item.Value},
			"set":    {"SADD", key.Name, item.Value},
			"hash":   {"HSET", key.Name, item.Field, item.Value},
			"zset":   {"ZADD", key.Name, item.Value, item.Field},
			"stream": append([]string{"XADD", key.Name, item.Field}, strings.Fields(item.Value)...),
		}[key.Type])
	}
	if key.Expires != 0 {
		commands = append(commands, []string{"PEXPIRE", key.Name, fmt.Sprint((key.Expires - now).Milliseconds())})
	}
	return commands
}
