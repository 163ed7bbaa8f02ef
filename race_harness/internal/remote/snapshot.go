package remote

import (
	"cmp"
	_ "embed"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/store"
)

//go:embed snapshot.lua
var snapshotScript string

// The race's clock is a key that starts with this TTL.
const clockSpan = 7 * 24 * time.Hour

// parseSnapshot reads the script's reply: the keys, by the names that the lock
// knows them by, and the age of the race.
func (s *Server) parseSnapshot(r reply) (keys store.Snapshot, now time.Duration, err error) {
	if len(r.Items) == 0 {
		return nil, 0, s.target.explain(errorReply(r.Text))
	}
	clock := r.Items[0].Int()
	if clock < 0 {
		return nil, 0, errors.New("the race's keys are gone from Redis: they were flushed or evicted")
	}
	age := func(clock int) time.Duration { return clockSpan - time.Duration(clock)*time.Millisecond }
	for _, row := range r.Items[1:] {
		name, kind, ttl, at, content := row.Items[0], row.Items[1], row.Items[2], row.Items[3], row.Items[4]
		key := history.Key{Name: strings.TrimPrefix(name.Text, s.namespace), Type: kind.Text, Items: items(kind.Text, content.Items)}
		if ttl.Int() > 0 {
			key.Expires = age(at.Int() - ttl.Int())
		}
		keys = append(keys, key)
	}
	return keys, age(clock), nil
}

func items(kind string, content []reply) (items []history.Item) {
	if kind == "hash" || kind == "zset" {
		for pair := range slices.Chunk(content, 2) {
			items = append(items, history.Item{Field: pair[0].Text, Value: pair[1].Text})
		}
	} else {
		for _, value := range content {
			items = append(items, history.Item{Value: value.Text})
		}
	}
	if kind == "hash" || kind == "set" { // Redis keeps these in no fixed order
		slices.SortFunc(items, func(a, b history.Item) int {
			return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Value, b.Value))
		})
	}
	return items
}
