package starlock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"
	"go.starlark.net/starlark"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// predeclared returns the names that a script has beside Starlark's own.
func (l *locker) predeclared() starlark.StringDict {
	names := starlark.StringDict{"KEY": starlark.String(l.env.Key), "LEASE_MS": starlark.MakeInt64(l.env.Lease.Milliseconds())}
	const many = 1000
	for _, b := range []builtin{
		{"redis", `"GET", KEY`, 1, many, l.redis},
		{"sleep", "100", 1, 1, l.sleep},
		{"every", "300, renew", 2, many, l.every},
		{"attempt", `redis, "GET", KEY`, 1, many, attempt},
		{"fail", `"why"`, 1, 1, fail},
		{"random_token", "", 0, 0, returning(func() starlark.Value { return starlark.String(rand.Text()) })},
		{"now_ms", "", 0, 0, returning(func() starlark.Value { return starlark.MakeInt64(l.env.Now().UnixMilli()) })},
		{"monotonic_ms", "", 0, 0, returning(func() starlark.Value { return starlark.MakeInt64(time.Since(l.born).Milliseconds()) })},
		{"<count>", "", 1, 1, count},
		{"<times>", "", 2, 2, times},
	} {
		names[b.name] = b.value()
	}
	return names
}

type builtin struct {
	name, example string // of its arguments
	least, most   int
	body          body
}

type body func(*starlark.Thread, starlark.Tuple) (starlark.Value, error)

func (b builtin) value() starlark.Value {
	return starlark.NewBuiltin(b.name, func(t *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		if len(args) < b.least || len(args) > b.most || len(named) > 0 {
			return nil, fmt.Errorf("wrong arguments for %s: give them by position, as in %[1]s(%s)", b.name, b.example)
		}
		return b.body(t, args)
	})
}

func returning(value func() starlark.Value) body {
	return func(*starlark.Thread, starlark.Tuple) (starlark.Value, error) { return value(), nil }
}

var errTopLevel = errors.New("redis, sleep and every work only inside lock and unlock: indent this line, or move it there")

func (l *locker) redis(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	if l.globals == nil {
		return nil, errTopLevel
	}
	words := make([]string, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case starlark.String:
			words[i] = string(arg)
		case starlark.Int:
			words[i] = arg.String()
		case starlark.Float:
			words[i] = strconv.FormatFloat(float64(arg), 'f', -1, 64)
		default:
			return nil, fmt.Errorf("argument %d of redis must be a string or a number, not %.40s", i+1, arg)
		}
	}
	c, line := callOf(t), history.Source{File: l.program.Filename(), Line: lineOf(t.CallStack())}
	var reply any
	var err error
	l.wait(func() {
		if c.conn == nil {
			c.conn = l.env.Pool.Get()
		}
		reply, err = redis.DoContext(c.conn, sim.WithSource(c.ctx, line), words[0], redis.Args{}.AddFlat(words[1:])...)
		if c.conn.Err() != nil { // the script may catch that, and go on
			c.conn.Close()
			c.conn = nil
		}
	})
	t.Steps, c.items = 0, 0
	if errors.As(err, new(redis.Error)) {
		err = fmt.Errorf("Redis refused %.40s: %w", words[0], err) //nolint:staticcheck // it is a name
	}
	if err != nil {
		return nil, exception{err}
	}
	return valueOf(reply), nil
}

func valueOf(reply any) starlark.Value {
	switch reply := reply.(type) {
	case nil:
		return starlark.None
	case int64:
		return starlark.MakeInt64(reply)
	case []any:
		values := make([]starlark.Value, len(reply))
		for i, element := range reply {
			values[i] = valueOf(element)
		}
		return starlark.NewList(values)
	default:
		return starlark.String(fmt.Sprintf("%s", reply))
	}
}

// duration reads the first argument of sleep or every.
func (l *locker) duration(value starlark.Value) (time.Duration, error) {
	if l.globals == nil {
		return 0, errTopLevel
	}
	ms, ok := starlark.AsFloat(value)
	if !ok || !(ms >= 1 && ms <= 1e12) {
		return 0, fmt.Errorf("a time is a number of milliseconds, at least 1, not %.40s", value)
	}
	return time.Duration(ms * float64(time.Millisecond)), nil
}

func (l *locker) sleep(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	d, err := l.duration(args[0])
	if err != nil {
		return nil, err
	}
	ctx := callOf(t).ctx
	l.wait(func() { receive(ctx, time.After(d)) })
	if ctx.Err() != nil {
		return nil, exception{ctx.Err()}
	}
	return starlark.None, nil
}

// receive reports whether c delivered before ctx ended.
func receive[T any](ctx context.Context, c <-chan T) bool {
	select {
	case <-ctx.Done():
	case <-c:
	}
	return ctx.Err() == nil
}

func (l *locker) every(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	period, err := l.duration(args[0])
	if err != nil {
		return nil, err
	}
	function, ok := args[1].(*starlark.Function)
	if !ok {
		return nil, errors.New("every takes a function, not its result: write every(300, renew) or every(300, lambda: redis(...))")
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(callOf(t).ctx))
	ticker, done, last := time.NewTicker(period), make(chan struct{}), false
	l.background.Go(func() {
		defer close(done)
		defer context.AfterFunc(l.open, cancel)()
		defer ticker.Stop()
		for !last && receive(ctx, ticker.C) {
			_, _ = l.call(ctx, function, args[2:]...) // an exception skips this one call
		}
	})
	stop := builtin{name: "stop", body: func(t *starlark.Thread, _ starlark.Tuple) (starlark.Value, error) {
		if caller := callOf(t).ctx; caller == ctx {
			last = true // the function stops itself, and may finish
		} else {
			cancel()
			l.wait(func() { receive(caller, done) })
		}
		return starlark.None, nil
	}}
	return newObject("every", starlark.StringDict{"stop": stop.value()}), nil
}

func attempt(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	if _, ok := args[0].(starlark.Callable); !ok {
		return nil, errors.New(`attempt takes a function, not its result: write attempt(redis, "GET", KEY)`)
	}
	result, err := starlark.Call(t, args[0], args[1:], nil)
	// A call that has been cancelled must end, whatever it catches.
	if raised := (exception{}); errors.As(err, &raised) && callOf(t).ctx.Err() == nil {
		return starlark.Tuple{starlark.None, starlark.String(raised.Error())}, nil
	}
	return starlark.Tuple{result, starlark.None}, err
}

func fail(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	why, _ := starlark.AsString(args[0])
	return nil, exception{errors.New(cmp.Or(why, args[0].String()))}
}
