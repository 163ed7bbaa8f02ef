// Package driver is the interface through which dlock reaches Redis. Implement
// [Backend] to run the locks on another Redis client, and give it to
// dlock.NewClient. Programs that only take locks do not need this package.
//
// A backend is dumb. It runs a script and it subscribes; dlock decides what
// an error means, sends requests again, and reopens subscriptions.
package driver

import (
	"context"
	"time"
)

// A Backend reaches one Redis: a server, whichever server is master now, or a
// cluster. It is safe for concurrent use.
//
// An error reply from the server, also to AUTH or SELECT while connecting, is
// returned as an [Error], bare or wrapped. One that matches
// errors.ErrUnsupported is a fault of the set-up, and is not retried. Any other
// error means that the request may or may not have run, and may still run
// later.
type Backend interface {
	// Run runs a script on the master: EVALSHA, then EVAL if the server answers
	// NOSCRIPT. It returns when call.Timeout has passed or ctx has ended, if not
	// before. It never reuses a connection that failed or whose error reply
	// contained READONLY.
	Run(ctx context.Context, call Call) (Reply, error)

	// Subscribe opens a connection and sends SUBSCRIBE for channel, or
	// SSUBSCRIBE if sharded. It need not wait for the server's confirmation.
	// The connection must not use up one that Run needs. ctx bounds only this
	// call, not the Subscription. A server before Redis 7 does not know
	// SSUBSCRIBE. That is no error: the Subscription just stays silent.
	Subscribe(ctx context.Context, channel string, sharded bool) (Subscription, error)

	// Cluster reports whether all keys of a Call must share a hash slot.
	Cluster() bool

	// Close frees what the backend itself opened and waits for its goroutines.
	// It is called once, after every other call has returned.
	Close() error
}

// A Script is a Lua script.
type Script struct {
	Source string
	SHA1   string // of Source, in hexadecimal
}

// A Call is one run of a script.
type Call struct {
	Script *Script
	Keys   []string // at least one
	Args   []string

	// Timeout is positive and bounds the whole call, including the wait for a
	// connection and for replicas.
	Timeout time.Duration

	// If Replicas is positive, a script that succeeded is followed on the same
	// connection by WAIT Replicas ReplicaTimeout. The latter is at least 1 ms.
	Replicas       int
	ReplicaTimeout time.Duration

	// Once says that dlock will not send the call again if it fails. A backend
	// whose idle connections may have been closed should check the one it uses.
	Once bool

	// RefuseEviction says that the call takes a lock, and must fail if its server
	// fails an [EvictionCheck]. The script may have run: dlock gives the lock back.
	RefuseEviction bool
}

// A Reply is the outcome of a Call.
type Reply struct {
	// Values is what the script returned, which is a string, an integer, or a
	// flat array of them, and never nil. Integers are written in decimal.
	Values []string

	// Replicas is the reply to WAIT. Too few replicas is not an error here.
	Replicas int
}

// A Subscription is one connection in subscriber mode. One goroutine calls
// Receive while another calls Add, Remove and Close.
type Subscription interface {
	// Add sends SUBSCRIBE without waiting for the confirmation. dlock also adds a
	// channel that it has already, to see whether the server still answers.
	// Neither Add nor Remove is called on a sharded subscription.
	Add(channel string) error

	// Remove sends UNSUBSCRIBE without waiting for the confirmation.
	Remove(channel string) error

	// Receive waits, with no time limit, for a message or the confirmation of a
	// subscription; it skips other replies. It fails once messages may be
	// missed: the connection broke or was closed, its server is no longer the
	// master, or the server ended a sharded subscription. dlock then closes the
	// Subscription and opens another.
	Receive() (Message, error)

	// Close closes the connection, which interrupts Receive.
	Close() error
}

// A Message is something published on a channel, or a confirmation.
type Message struct {
	Channel    string
	Text       string
	Subscribed bool // the server confirms the subscription to Channel; no Text
}

// An Error is an error reply from the server, such as "NOAUTH Authentication
// required.", without the protocol's leading minus sign.
type Error string

// Error returns the server's text.
func (e Error) Error() string { return string(e) }
