package game_test

import (
	"context"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// The rules are also tested through the terminal, in package terminal.

// A setLock takes its key with SET NX, and waits between tries as it is told.
type setLock struct {
	sim.Env
	wait func(redis.Conn)
}

func (l setLock) Lock(ctx context.Context) error {
	conn := l.Pool.Get()
	defer conn.Close()
	for ctx.Err() == nil {
		if reply, err := conn.Do("SET", l.Key, "1", "EX", 3, "NX"); reply != nil || err != nil {
			return err
		}
		l.wait(conn)
	}
	return ctx.Err()
}

func (l setLock) Unlock(context.Context) error {
	conn := l.Pool.Get()
	defer conn.Close()
	_, err := conn.Do("DEL", l.Key)
	return err
}

var (
	runA = game.Action{Verb: game.Run, Worker: 0}
	runB = game.Action{Verb: game.Run, Worker: 1}
	wait = game.Action{Verb: game.Wait, Worker: history.Nobody}
)

func play(t *testing.T, between func(redis.Conn), actions ...game.Action) (game.Position, error) {
	g := &game.Game{Rules: game.FreePlay(2), Run: sim.Simulated(t), Lock: sim.Lock{
		Name: "mine", New: func(e sim.Env) sim.Locker { return setLock{e, between} },
	}}
	p, err := g.Start(t.Context())
	require.NoError(t, err)
	for i := 0; i < len(actions) && err == nil; i++ {
		p, err = g.Do(t.Context(), p, actions[i])
	}
	return p, err
}

func TestAStallOutlastsALongTTL(t *testing.T) {
	for name, between := range map[string]func(redis.Conn){
		"polling":  func(redis.Conn) { time.Sleep(100 * time.Millisecond) },
		"blocking": func(conn redis.Conn) { _, _ = conn.Do("BLPOP", "released", 1) },
	} {
		p, err := play(t, between, runA, runA, runA, wait, wait, runB, runA)
		require.NoError(t, err, name)
		assert.EqualValues(t, "foreign_delete", p.Win(), name)
		assert.GreaterOrEqual(t, p.Now, 3*time.Second, name)
	}
}

func TestALockThatActsByChanceIsRefusedWithTheReason(t *testing.T) {
	delay := 50 * time.Millisecond
	p, err := play(t, func(redis.Conn) {
		delay += time.Millisecond // never the same twice
		time.Sleep(delay)
	}, runA, wait, runB)
	assert.ErrorAs(t, err, new(game.Refusal))
	assert.ErrorContains(t, err, "acts by chance")
	assert.NotEmpty(t, p.Actions, "the game so far stands")
}
