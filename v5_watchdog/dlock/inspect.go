package dlock

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
)

// A State is a lock as Redis had it at one moment. Holders and waiters are
// given by the ids that [Hold.Owner] returns. An id has ":min-hold" added while
// [WithMinHold] keeps the lock after its Unlock. Another library's lock is held
// by "foreign".
type State struct {
	Holder  string        // who has it exclusively, if anybody
	Count   int           // how many holds Holder has: 1, and 1 for each re-entry
	Readers []string      // who has it for reading
	TTL     time.Duration // until it expires; 0 if it is free, negative if it never does
	Waiters []string      // next in line first, without those that Redis can tell are gone
}

// Inspect returns the lock's state, for people and dashboards: it may have
// changed by the time Inspect returns.
func (m *Mutex) Inspect(ctx context.Context) (State, error) {
	reply, err := m.client.request(ctx, m.name, driver.Call{Script: script.Inspect, Keys: m.scriptKeys("")})
	var state State
	for pair := range slices.Chunk(reply.Values, 2) {
		switch value := pair[1]; pair[0] {
		case "ttl":
			if ms, _ := strconv.ParseInt(value, 10, 64); ms != -2 { // PTTL of a missing key
				state.TTL = time.Duration(ms) * time.Millisecond
			}
		case "writer":
			state.Holder = value
		case "count":
			state.Count, _ = strconv.Atoi(value)
		case "reader":
			state.Readers = append(state.Readers, value)
		case "waiter":
			state.Waiters = append(state.Waiters, value)
		}
	}
	return state, err
}

// ForceUnlock takes the lock from whoever holds it, passes it to the next in
// line, and reports whether it was held. The old holder works on until its next
// renewal tells it, so this breaks exclusion unless that holder is gone for
// good or the data is fenced. The request is never sent twice.
func (m *Mutex) ForceUnlock(ctx context.Context) (bool, error) {
	reply, err := m.client.request(ctx, m.name, driver.Call{Script: script.ForceUnlock, Keys: m.scriptKeys(""), Once: true})
	return err == nil && reply.Values[0] == "1", err
}
