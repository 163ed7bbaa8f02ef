package driver

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"
)

// An EvictionCheck refuses a server that may evict a lock. It serves
// [Call.RefuseEviction], and a backend keeps one for each server.
type EvictionCheck struct {
	turn   chan struct{} // so that calls that coincide ask once
	passed atomic.Int64  // the number of reconnects when the server last passed, or -1
}

// NewEvictionCheck returns the check of a server that has not been asked yet.
func NewEvictionCheck() *EvictionCheck {
	c := &EvictionCheck{turn: make(chan struct{}, 1)}
	c.passed.Store(-1)
	return c
}

// Run returns nil at once if the server has passed since the backend's count of
// reconnects last changed. Otherwise it calls info, which must send INFO memory. A
// server that will not say passes. One that fails is asked again the next time.
func (c *EvictionCheck) Run(ctx context.Context, deadline time.Time, reconnects int64, info func() (string, error)) error {
	if c.passed.Load() == reconnects {
		return nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-time.After(time.Until(deadline)):
		return context.DeadlineExceeded
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.passed.Load() == reconnects {
		return nil
	}

	text, err := info()
	var reply Error
	if err != nil && (!errors.As(err, &reply) || notYet.MatchString(string(reply))) {
		return err
	}
	limit, policy := memoryLimit.FindStringSubmatch(text), evictionPolicy.FindStringSubmatch(text)
	if limit != nil && policy != nil && policy[1] != "noeviction" {
		return fmt.Errorf("%w: Redis may evict a lock that is held, since it has maxmemory %s and maxmemory-policy %s: "+
			"set maxmemory-policy to noeviction, or accept the risk with dlock.WithEvictionRisk", errors.ErrUnsupported, limit[1], policy[1])
	}
	c.passed.Store(reconnects)
	return nil
}

var (
	notYet         = regexp.MustCompile(`^(BUSY|LOADING|NOAUTH|WRONGPASS)`) // the server may say later
	memoryLimit    = regexp.MustCompile(`(?m)^maxmemory:([1-9]\d*)`)        // 0 is no limit
	evictionPolicy = regexp.MustCompile(`(?m)^maxmemory_policy:(\S+)`)
)
