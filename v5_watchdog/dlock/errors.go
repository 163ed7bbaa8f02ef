package dlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

// Errors are wrapped with detail, such as the lock's key, so test for these with
// [errors.Is]. A call that stops because its context ended returns that context's
// error.
var (
	// ErrNotAcquired means that Redis answered and the lock was busy.
	ErrNotAcquired = errors.New("dlock: lock is busy")

	// ErrNotHeld means that a hold was lost, may have been lost, or had
	// already been unlocked.
	ErrNotHeld = errors.New("dlock: lock is not held")

	// ErrReleased is the cause with which Unlock ends a hold's context.
	ErrReleased = errors.New("dlock: lock was released")

	// ErrUnavailable means that Redis could not be reached, did not answer in
	// time, or cannot take writes just now. Trying again later may succeed.
	ErrUnavailable = errors.New("dlock: Redis is unavailable")

	// ErrDenied means that Redis refused the password, or that the user's ACL
	// forbids a command, key or channel.
	ErrDenied = errors.New("dlock: Redis denied access")

	// ErrNotReplicated means that fewer replicas acknowledged a write than
	// [WithReplicas] asks for. A lock has then been given back; a [FencedValue]
	// may or may not keep what was set.
	ErrNotReplicated = errors.New("dlock: too few replicas acknowledged")

	// ErrStaleFence means that a later holder has used a [FencedValue].
	ErrStaleFence = errors.New("dlock: fence is stale")

	// ErrClosed means that the Client was closed.
	ErrClosed = errors.New("dlock: client is closed")

	// ErrNotRun is matched, beside its cause, by an error of [Guard.Do] if and
	// only if the work was not called.
	ErrNotRun = errors.New("dlock: the work did not run")
)

// errClosing is the cause with which Close ends the calls in progress.
var errClosing = errors.New("closing")

// A keyError says which lock or value an error is about.
type keyError struct {
	err error
	key string
}

func (e keyError) Error() string { return fmt.Sprintf("%v (key %q)", e.err, e.key) }
func (e keyError) Unwrap() error { return e.err }

// named adds the key of name to err, unless that is nil, has a key, or is a context's.
func (b *base) named(name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.As(err, new(keyError)) {
		return err
	}
	return keyError{err, b.cfg.prefix + name}
}

// unconfirmed reports whether err leaves open what became of a release.
func unconfirmed(err error) bool { return err != nil && !errors.Is(err, ErrNotHeld) }

// Words that give away the kind of an error reply. They are looked for anywhere
// in it, because a command that fails inside a script has its error wrapped.
var (
	deniedWords = []string{
		"NOAUTH", "WRONGPASS", "NOPERM", "ERR AUTH", "invalid password",
		"ACL failure", "The user executing the script",
		"unauthenticated", // in place of NOAUTH, to a command of more than ten words
	}
	temporaryWords = []string{
		"READONLY", "LOADING", "BUSY ", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN",
		"NOREPLICAS", "UNBLOCKED", "OOM command", "MISCONF", "max number of clients",
		"cluster is down", // in several wordings, none with CLUSTERDOWN inside a script
	}
)

// classify turns a backend's error into one of this package's. An error reply
// of no known kind, such as WRONGTYPE, matches none of them.
func classify(ctx context.Context, err error) error {
	var reply driver.Error
	switch {
	case ctx.Err() != nil:
		return contextError(ctx)
	case errors.Is(err, errors.ErrUnsupported): // a fault of the set-up, which trying again cannot cure
		return fmt.Errorf("dlock: %w", err)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		// The backend's own timeout must not pass for the end of the caller's ctx.
		return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
	case !errors.As(err, &reply), containsAny(string(reply), temporaryWords):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case containsAny(string(reply), deniedWords):
		return fmt.Errorf("%w: %w", ErrDenied, err)
	case strings.HasPrefix(string(reply), "MOVED "):
		return fmt.Errorf("dlock: this is one node of a Redis Cluster, so give package goredis a ClusterClient: %w", err)
	default:
		return fmt.Errorf("dlock: Redis answered: %w", err)
	}
}

// contextError returns the error of an ended ctx, with its cause if it has one.
func contextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	switch {
	case errors.Is(cause, errClosing):
		return ErrClosed
	case errors.Is(cause, err):
		return cause
	default:
		return fmt.Errorf("%w: %w", err, cause)
	}
}

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
