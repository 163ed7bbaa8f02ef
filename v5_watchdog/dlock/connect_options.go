package dlock

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"
)

// connectionConfig holds the options that only Open can honour.
type connectionConfig struct {
	lastSet string // the name of an option that was given, if any

	poolSize         int
	poolWait         time.Duration // 0: that of a request
	dialTimeout      time.Duration // 0: that of a request
	healthCheck      time.Duration // 0: off
	tls              *tls.Config
	sentinelUser     string
	sentinelPassword string
}

// refuse returns an error if an option was given to a constructor that is
// handed its connections. Ignoring WithTLS would be worse than failing.
func (c *connectionConfig) refuse() error {
	if c.lastSet == "" {
		return nil
	}
	return fmt.Errorf("dlock: %s works only with a URL: set it on your own pool or client", c.lastSet)
}

// WithTimeout bounds each request to Redis, including the wait for a connection.
// The default is a third of the watchdog's lease, but from 1 s to 3 s.
func WithTimeout(d time.Duration) Option {
	return func(cfg *config) error {
		cfg.timeout = d
		return atLeast(time.Millisecond, "WithTimeout", d)
	}
}

// WithDialTimeout bounds the time that [Open]'s Client takes to connect and log
// in. The request that needs the connection is still bound by [WithTimeout],
// which is also the default.
func WithDialTimeout(d time.Duration) Option {
	return func(cfg *config) error {
		cfg.connection.lastSet, cfg.connection.dialTimeout = "WithDialTimeout", d
		return atLeast(time.Millisecond, "WithDialTimeout", d)
	}
}

// WithPoolSize limits [Open]'s Client to n connections for requests, 16 by
// default. Holding a lock or waiting for one uses none of them.
func WithPoolSize(n int) Option {
	return func(cfg *config) error {
		if n < 1 {
			return fmt.Errorf("dlock: WithPoolSize: %d is below the minimum of 1", n)
		}
		cfg.connection.lastSet, cfg.connection.poolSize = "WithPoolSize", n
		return nil
	}
}

// WithPoolWait bounds the time for which a request of [Open]'s Client waits when
// all connections are in use. By default only [WithTimeout] does. The request
// then fails with [ErrUnavailable], and is retried like any that does.
func WithPoolWait(d time.Duration) Option {
	return func(cfg *config) error {
		cfg.connection.lastSet, cfg.connection.poolWait = "WithPoolWait", d
		return atLeast(time.Millisecond, "WithPoolWait", d)
	}
}

// WithHealthCheck makes [Open]'s Client PING a connection that has been unused
// for idle before it relies on it. The default is 30 s; zero turns the check off.
func WithHealthCheck(idle time.Duration) Option {
	return func(cfg *config) error {
		cfg.connection.lastSet, cfg.connection.healthCheck = "WithHealthCheck", idle
		if idle == 0 {
			return nil
		}
		return atLeast(time.Millisecond, "WithHealthCheck", idle)
	}
}

// WithTLS makes [Open]'s Client use TLS with these settings, whatever the URL's
// scheme, for sentinels too. A rediss URL alone trusts the system's roots.
func WithTLS(settings *tls.Config) Option {
	return func(cfg *config) error {
		if settings == nil {
			return errors.New("dlock: WithTLS: the configuration is nil")
		}
		cfg.connection.lastSet, cfg.connection.tls = "WithTLS", settings.Clone()
		return nil
	}
}

// WithSentinelAuth gives [Open] the sentinels' own password, and their ACL user
// unless that is empty. By default they are sent neither.
func WithSentinelAuth(user, password string) Option {
	return func(cfg *config) error {
		cfg.connection.lastSet = "WithSentinelAuth"
		cfg.connection.sentinelUser, cfg.connection.sentinelPassword = user, password
		return nil
	}
}
