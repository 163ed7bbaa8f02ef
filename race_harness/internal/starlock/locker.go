package starlock

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// maxSteps is how much a script may compute between two commands.
const maxSteps = 200_000

// A locker is one worker's copy of a script, with globals of its own.
type locker struct {
	program *starlark.Program
	env     sim.Env
	globals starlark.StringDict
	me      object
	fence   int64
	born    time.Time

	// running is held by the one thread of this worker that runs Starlark. It is
	// let go for each wait: simulated time stands still while a mutex is waited for.
	running    sync.Mutex
	background sync.WaitGroup
	open       context.Context // until Close
	close      context.CancelFunc
}

func newLocker(program *starlark.Program, env sim.Env) *locker {
	l := &locker{program: program, env: env, born: time.Now(), me: newObject("me", starlark.StringDict{})}
	l.open, l.close = context.WithCancel(context.Background())
	return l
}

// load runs the script's top level, once.
func (l *locker) load(ctx context.Context) (err error) {
	if l.globals == nil {
		_, err = l.call(ctx, builtin{body: func(t *starlark.Thread, _ starlark.Tuple) (_ starlark.Value, err error) {
			l.globals, err = l.program.Init(t, l.predeclared())
			return starlark.None, err
		}}.value())
	}
	return err
}

// A call is what a thread has beside its stack.
type call struct {
	ctx   context.Context
	conn  redis.Conn // one for the whole call, as WATCH and MULTI need
	items float64    // counted since the latest command
}

func callOf(t *starlark.Thread) *call { return t.Local("call").(*call) }

// call runs a function in a thread of its own. It returns an exception's cause.
// Any other error is a mistake in the script, and ends the race.
func (l *locker) call(ctx context.Context, function starlark.Value, args ...starlark.Value) (starlark.Value, error) {
	c := &call{ctx: ctx}
	defer func() {
		if c.conn != nil {
			c.conn.Close()
		}
	}()
	t := &starlark.Thread{Print: func(*starlark.Thread, string) {}}
	t.SetLocal("call", c)
	t.SetMaxExecutionSteps(maxSteps)

	l.running.Lock()
	defer l.running.Unlock()
	result, err := starlark.Call(t, function, args, nil)
	if raised := (exception{}); errors.As(err, &raised) && l.globals != nil && !errors.As(err, new(redis.Error)) {
		return nil, raised.error
	}
	if failed := new(starlark.EvalError); errors.As(err, &failed) {
		message, _, _ := strings.Cut(failed.Msg, "\n")
		err = sim.Abort(ctx, mistake(l.program.Filename(), lineOf(failed.CallStack), "%.300s", reword(messages, message, message)))
	}
	return result, err
}

// wait lets the worker's other threads run while this one blocks.
func (l *locker) wait(block func()) {
	l.running.Unlock()
	defer l.running.Lock()
	block()
}

// An exception is an error that attempt can catch: a command failed, or the
// script called fail.
type exception struct{ error }

func (e exception) Unwrap() error { return e.error }

// An object takes any attribute.
type object struct{ *starlarkstruct.Module }

func newObject(name string, attributes starlark.StringDict) object {
	return object{&starlarkstruct.Module{Name: name, Members: attributes}}
}

func (o object) Type() string { return o.Name }

func (o object) SetField(name string, value starlark.Value) error {
	o.Members[name] = value
	return nil
}
