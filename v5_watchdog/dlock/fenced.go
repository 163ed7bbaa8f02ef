package dlock

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/internal/script"
)

// A FencedValue is a string in Redis that a holder who has been overtaken
// cannot change. Get and Set both record their hold in it, after which holds
// with an earlier fence get [ErrStaleFence]. So if a hold's Get and Set both
// succeed, no other hold wrote in between, whatever became of the lock, and
// even if two holds were given the same number.
//
// It is no safer than the Redis that stores it: a failover can lose a Set, and
// that record with it. On a Client made [WithReplicas], Get and Set therefore wait
// for the replicas, and return [ErrNotReplicated] without them.
//
// Always guard a value with the same lock. The two may be on different Clients.
type FencedValue struct {
	client *Client
	name   string
}

// FencedValue returns the value stored under name, which must not also be the
// name of a lock: Get and Set refuse a key that holds anything else.
func (c *Client) FencedValue(name string) *FencedValue {
	return &FencedValue{client: c, name: name}
}

// Get records hold and returns the value, or "" if it was never set.
func (v *FencedValue) Get(ctx context.Context, hold *Hold) (string, error) {
	return v.access(ctx, hold)
}

// Set records hold and stores value. After [ErrStaleFence] nothing
// was stored: take the lock again and start over. After any other error it may
// have been; the request is never sent twice.
func (v *FencedValue) Set(ctx context.Context, hold *Hold, value string) error {
	_, err := v.access(ctx, hold, value)
	return err
}

// Peek returns the value, or "", without a lock, and records nothing.
func (v *FencedValue) Peek(ctx context.Context) (string, error) {
	reply, err := v.run(ctx, driver.Call{Script: script.Peek})
	if err != nil {
		return "", err
	}
	return reply.Values[0], nil
}

// access reads the value, or writes it if one is given.
func (v *FencedValue) access(ctx context.Context, hold *Hold, value ...string) (string, error) {
	if hold == nil || hold.Fence() == 0 {
		return "", errors.New("dlock: a FencedValue needs a hold taken with WithFence")
	}
	call := v.client.cfg.replicated(driver.Call{
		Script: script.Fenced,
		Args:   append([]string{strconv.FormatInt(hold.Fence(), 10), hold.Owner()}, value...),
		Once:   len(value) > 0,
	})
	reply, err := v.run(ctx, call)
	if err != nil {
		return "", err
	}
	if err = checkReplicas(call, reply); reply.Values[0] == "stale" {
		err = fmt.Errorf("%w: the hold has %d, and the value has seen %s", ErrStaleFence, hold.Fence(), reply.Values[1])
	}
	if err != nil {
		return "", v.client.named(v.name, err)
	}
	return reply.Values[1], nil
}

func (v *FencedValue) run(ctx context.Context, call driver.Call) (driver.Reply, error) {
	call.Keys = []string{v.client.cfg.prefix + v.name}
	return v.client.request(ctx, v.name, call)
}
