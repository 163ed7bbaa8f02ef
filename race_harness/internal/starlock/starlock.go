// Package starlock turns a script in Starlark into a lock that the harness can
// race. docs/reference/starlark.md describes the language.
package starlock

import (
	"context"
	"strings"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/sim/workload"
)

// MaxBytes is the size of the largest script.
const MaxBytes = 64 << 10

// Compile returns the lock that a script defines. name is the lock's name, and
// the file that stories point at. A mistake in the script is a [*sim.Mistake]: from
// here, or else from the race that reaches it.
func Compile(name, text string) (sim.Lock, error) {
	if len(text) > MaxBytes {
		return sim.Lock{}, mistake(name, 0, "the script is longer than the limit of 64 KB")
	}
	if before, _, found := strings.Cut(text, "\x00"); found { // Starlark would take it for the end
		return sim.Lock{}, mistake(name, strings.Count(before, "\n")+1, "there is a NUL character here: save the script as text in UTF-8")
	}
	text = strings.TrimPrefix(text, "\ufeff")
	options := syntax.FileOptions{While: true, Set: true, TopLevelControl: true, GlobalReassign: true}
	file, err := options.Parse(name, text, 0)
	if err != nil {
		return sim.Lock{}, explainSyntax(name, text, err)
	}
	countItems(file)
	program, err := starlark.FileProgram(file, newLocker(nil, sim.Env{}).predeclared().Has)
	if err != nil {
		return sim.Lock{}, explainSyntax(name, text, err)
	}
	trial := newLocker(program, sim.Env{Key: "lock", Lease: time.Second, Now: time.Now})
	if err := trial.load(context.Background()); err != nil {
		return sim.Lock{}, err
	}
	for _, function := range []string{"lock", "unlock", "fence", "still_held"} {
		f, isFunction := trial.globals[function].(*starlark.Function)
		switch {
		case isFunction && f.NumParams() != 1:
			return sim.Lock{}, mistake(name, f.Position().Line, "%s takes one parameter: write def %[1]s(me):", function)
		case !isFunction && strings.HasSuffix(function, "lock"):
			return sim.Lock{}, mistake(name, strings.Count(strings.TrimRight(text, "\r\n"), "\n")+1, "the script ends without a function %s: add def %[1]s(me):", function)
		}
	}
	_, hasFence := trial.globals["fence"].(*starlark.Function)
	read, _ := starlark.AsString(trial.globals["STORE_READ"])
	write, _ := starlark.AsString(trial.globals["STORE_WRITE"])
	return sim.Lock{Name: name, Workload: workload.Workload{ReadScript: read, WriteScript: write}, New: func(env sim.Env) sim.Locker {
		if hasFence {
			return fenced{newLocker(program, env)}
		}
		return newLocker(program, env)
	}}, nil
}

// Lock calls the script's lock, and then its fence, if it has one.
func (l *locker) Lock(ctx context.Context) error {
	if err := l.load(ctx); err != nil {
		return err
	}
	err := l.expect(ctx, "lock", sim.ErrBusy)
	fence, hasFence := l.globals["fence"].(*starlark.Function)
	if err != nil || !hasFence {
		return err
	}
	number, err := l.call(ctx, fence, l.me)
	if err == nil && starlark.AsInt(number, &l.fence) != nil {
		return sim.Abort(ctx, mistake(l.program.Filename(), fence.Position().Line, "fence must return an int, not %s", number.Type()))
	}
	return err
}

// Unlock calls the script's unlock.
func (l *locker) Unlock(ctx context.Context) error { return l.expect(ctx, "unlock", sim.ErrNotHeld) }

// StillHeld calls the script's still_held, if it has one.
func (l *locker) StillHeld(ctx context.Context) (held bool, err error) {
	check, ok := l.globals["still_held"].(*starlark.Function)
	if !ok {
		return true, nil
	}
	answer, err := l.call(ctx, check, l.me)
	return err == nil && bool(answer.Truth()), err
}

// Close stops all that every has started.
func (l *locker) Close() error {
	l.close()
	l.background.Wait()
	return nil
}

// expect calls lock or unlock, and returns refusal if that says no.
func (l *locker) expect(ctx context.Context, function string, refusal error) error {
	answer, err := l.call(ctx, l.globals[function], l.me)
	if err == nil && answer != starlark.None && !answer.Truth() {
		return refusal
	}
	return err
}

type fenced struct{ *locker }

func (f fenced) Fence() int64 { return f.fence }
