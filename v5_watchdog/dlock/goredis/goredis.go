// Package goredis runs dlock on the go-redis client that a service already has.
// It is also the way to a Redis Cluster, whose routing is left to go-redis.
//
// These locks and those made by dlock.Open or dlock.New exclude and wake each other.
package goredis

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/lockrace/lockrace/v5_watchdog/dlock"
	"github.com/lockrace/lockrace/v5_watchdog/dlock/driver"
)

// New returns a dlock Client that works through client, which stays the caller's
// to close. It may come from [redis.NewClient], [redis.NewFailoverClient] or
// [redis.NewClusterClient]. A Ring is refused: it would move a lock to another
// shard, where it is free, whenever one fails.
//
// The client's retry settings do not apply, because dlock knows which requests are
// safe to repeat. A request that dlock has given up on keeps its connection until
// the client's ReadTimeout, unless the client has ContextTimeoutEnabled.
//
// Renewals queue for the client's pool like any command. If other work can fill
// that pool for a third of a lease, give dlock a client of its own.
func New(client redis.UniversalClient, opts ...dlock.Option) (*dlock.Client, error) {
	b := &backend{client: client}
	switch client := client.(type) {
	case *redis.Client:
		b.single = client
	case *redis.ClusterClient:
		b.cluster = client
	}
	if b.single == nil && b.cluster == nil {
		return nil, fmt.Errorf("goredis: need a *redis.Client or *redis.ClusterClient that is not nil, got %T", client)
	}
	return dlock.NewClient(b, opts...)
}

// A backend has its client twice: once more as either single or cluster.
type backend struct {
	client  redis.UniversalClient
	single  *redis.Client
	cluster *redis.ClusterClient

	evictionChecks sync.Map // a server's address → its *driver.EvictionCheck
}

func (b *backend) Cluster() bool { return b.cluster != nil }

func (b *backend) Close() error { return nil }

func (b *backend) Run(ctx context.Context, call driver.Call) (driver.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	var reply driver.Reply
	err := await(ctx, func() (err error) {
		if err := b.checkEviction(ctx, call); err != nil {
			return err
		}
		if call.Replicas > 0 {
			reply, err = b.evalAndWait(ctx, call)
		} else {
			reply, err = eval(ctx, b.client.Process, call)
		}
		if err == nil {
			err = b.checkEviction(ctx, call) // go-redis may have reconnected for this very request
		}
		return err
	})
	if err != nil {
		return driver.Reply{}, b.failed(err)
	}
	return reply, nil
}

// master returns the client of the server that has call's keys.
func (b *backend) master(ctx context.Context, call driver.Call) (*redis.Client, error) {
	if b.cluster == nil {
		return b.single, nil
	}
	return b.cluster.MasterForKey(ctx, call.Keys[0])
}

func (b *backend) checkEviction(ctx context.Context, call driver.Call) error {
	if !call.RefuseEviction {
		return nil
	}
	master, err := b.master(ctx, call)
	if err != nil {
		return err
	}
	check, _ := b.evictionChecks.LoadOrStore(master.Options().Addr, driver.NewEvictionCheck())
	deadline, _ := ctx.Deadline()
	// go-redis reconnects without a word, but counts the connections that it has dropped.
	return check.(*driver.EvictionCheck).Run(ctx, deadline, int64(master.PoolStats().StaleConns), func() (string, error) {
		text, err := master.Info(ctx, "memory").Result()
		if err != nil {
			return "", b.failed(err)
		}
		return text, nil
	})
}

// evalAndWait pins a connection, because WAIT covers only the writes of its own.
func (b *backend) evalAndWait(ctx context.Context, call driver.Call) (reply driver.Reply, err error) {
	master, err := b.master(ctx, call)
	if err != nil {
		return reply, err
	}
	conn := master.Conn()
	defer conn.Close()
	if reply, err = eval(ctx, conn.Process, call); err != nil {
		return reply, err
	}
	replicas, err := conn.Wait(ctx, call.Replicas, call.ReplicaTimeout).Result()
	reply.Replicas = int(replicas)
	return reply, err
}

func eval(ctx context.Context, process func(context.Context, redis.Cmder) error, call driver.Call) (driver.Reply, error) {
	send := func(command, script string) (any, error) {
		first := &sendOnce{text: script}
		args := append(make([]any, 0, 3+len(call.Keys)+len(call.Args)), command, first, len(call.Keys))
		for _, key := range call.Keys {
			args = append(args, key)
		}
		for _, arg := range call.Args {
			args = append(args, arg)
		}
		first.cmd = redis.NewCmd(ctx, args...)
		err := process(ctx, noRetry{first.cmd})
		return first.cmd.Val(), err
	}
	result, err := send("evalsha", call.Script.SHA1)
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		result, err = send("eval", call.Script.Source)
	}
	if err != nil {
		return driver.Reply{}, err
	}

	list, isList := result.([]any)
	if !isList {
		list = []any{result}
	}
	var reply driver.Reply
	for _, value := range list {
		reply.Values = append(reply.Values, fmt.Sprint(value))
	}
	return reply, nil
}

// noRetry is a command that go-redis may redirect, but not send again after a
// failure. Versions before 9.19 ignore it, and are stopped by sendOnce.
type noRetry struct{ *redis.Cmd }

func (noRetry) NoRetry() bool { return true }

// sendOnce is an argument of cmd. go-redis marshals it each time it sends cmd,
// so an error here stops it from repeating a request that may have run.
type sendOnce struct {
	text string
	cmd  *redis.Cmd
	sent bool
}

var errNotResent = errors.New("the connection broke, or the server cannot take writes")

func (a *sendOnce) MarshalBinary() ([]byte, error) {
	if a.sent && !isRedirect(a.cmd.Err()) {
		return nil, errNotResent
	}
	a.sent = true
	a.cmd.SetErr(nil) // one redirection allows one more request
	return []byte(a.text), nil
}

// String is what the client's hooks show.
func (a *sendOnce) String() string { return a.text }

func isRedirect(err error) bool {
	return redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "ASK ")
}

// await runs work, but returns as soon as ctx ends: go-redis does not interrupt a
// read. After an error, work may still be running.
func await(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// failed turns an error reply into a [driver.Error]. After anything else it has a
// cluster client look for a new master, which it would do only once a minute.
func (b *backend) failed(err error) error {
	var reply redis.Error
	redirected := b.cluster != nil && isRedirect(err)
	if errors.As(err, &reply) && !redirected {
		return driver.Error(reply.Error())
	}
	if b.cluster != nil && !errors.Is(err, context.Canceled) {
		b.cluster.ReloadState(context.Background()) // in the background, and not too often
	}
	return err
}
