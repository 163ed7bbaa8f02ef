package analysis_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/scenario"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// A spelling is a lock written as commands, with the placeholders $key, $token,
// $ms and $now. Each step is a command or, if it begins with "lua ", a script
// that gets them as KEYS[1] and ARGV[1] to ARGV[3]. A sequence goes on while its
// replies are neither nil nor 0. A step that ends in " =" must return the token.
type spelling struct {
	take, release, renew []string
	token                string // for all workers; or empty, for random ones
	force                string // what Lock sends after four refusals
	wait                 string // what it sends between two tries, in place of a sleep
	newToken             func(sim.Env) string
}

type spelled struct {
	spelling
	sim.Env
	stop context.CancelFunc
	mine string
}

func (s spelling) lock() sim.Lock {
	return sim.Lock{Name: "custom", New: func(env sim.Env) sim.Locker { return &spelled{spelling: s, Env: env} }}
}

func (s *spelled) Lock(ctx context.Context) error {
	s.mine = cmp.Or(s.token, rand.Text())
	for try := 1; ; try++ {
		if s.newToken != nil {
			s.mine = s.newToken(s.Env)
		}
		ok, err := s.send(ctx, s.mine, s.take)
		if !ok && err == nil && s.force != "" && try == 4 {
			ok, err = s.send(ctx, s.mine, []string{s.force})
		}
		switch {
		case err != nil:
			return err
		case ok:
			ctx, s.stop = context.WithCancel(ctx)
			go s.keepAlive(ctx, s.mine)
			return nil
		case s.wait != "":
			_, _ = s.send(ctx, s.mine, steps(s.wait)) // the next try will fail too
		case s.force == "":
			time.Sleep(s.Lease / 4)
		}
	}
}

func (s *spelled) keepAlive(ctx context.Context, token string) {
	for s.renew != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.Lease / 3):
			_, _ = s.send(ctx, token, s.renew) // it tries again
		}
	}
}

func (s *spelled) Unlock(ctx context.Context) error {
	s.stop()
	_, err := s.send(ctx, s.mine, s.release)
	return err
}

func (s *spelled) send(ctx context.Context, token string, steps []string) (bool, error) {
	conn := s.Pool.Get()
	defer conn.Close()
	ms, now := fmt.Sprint(s.Lease.Milliseconds()), fmt.Sprint(time.Now().UnixMilli())
	fill := strings.NewReplacer("$key", s.Key, "$token", token, "$ms", ms, "$now", now)
	for _, step := range steps {
		step, compares := strings.CutSuffix(step, " =")
		words := strings.Fields(fill.Replace(step))
		if script, ok := strings.CutPrefix(step, "lua "); ok {
			words = []string{"EVAL", script, "1", s.Key, token, ms, now}
		}
		reply, err := conn.Do(words[0], redis.Args{}.AddFlat(words[1:])...)
		if err != nil || reply == nil || reply == int64(0) || compares && fmt.Sprintf("%s", reply) != token {
			return false, cmp.Or(err, ctx.Err())
		}
	}
	return true, nil
}

func steps(s ...string) []string { return s }

var (
	setNX    = steps("SET $key $token PX $ms NX")
	hashTake = steps(`lua if redis.call("EXISTS", KEYS[1]) == 1 then return 0 end
		redis.call("HSET", KEYS[1], ARGV[1], 1) return redis.call("PEXPIRE", KEYS[1], ARGV[2])`)
	fieldTake = steps(`lua if redis.call("HSETNX", KEYS[1], "owner", ARGV[1]) == 0 then return 0 end
		return redis.call("PEXPIRE", KEYS[1], ARGV[2])`)
	deadlineTake = steps(`lua if tonumber(redis.call("HGET", KEYS[1], "until") or 0) >= tonumber(ARGV[3]) then return 0 end
		redis.call("HSET", KEYS[1], "owner", ARGV[1], "until", string.format("%.0f", ARGV[3] + ARGV[2])) return 1`)
	stampedTake = steps(`lua local deadline = function(token) return tonumber(string.match(token, "^%d+")) end
		if deadline(redis.call("GET", KEYS[1]) or "0") >= deadline(ARGV[1]) - ARGV[2] then return 0 end
		return redis.call("SET", KEYS[1], ARGV[1])`)

	luaRelease   = steps(`lua return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("DEL", KEYS[1]) or 0`)
	hashRelease  = steps(`lua return redis.call("HEXISTS", KEYS[1], ARGV[1]) == 1 and redis.call("DEL", KEYS[1]) or 0`)
	fieldRelease = steps(`lua return redis.call("HGET", KEYS[1], "owner") == ARGV[1] and redis.call("UNLINK", KEYS[1]) or 0`)
)

func shortToken(sim.Env) string { return rand.Text()[:6] }

// stamped makes tokens that begin with a deadline by the real clock.
func stamped(separator string) func(sim.Env) string {
	return func(env sim.Env) string {
		return fmt.Sprint(time.Now().Add(env.Lease).UnixMilli(), separator, rand.Text())
	}
}

func renewWith(command string) []string {
	return steps(`lua return redis.call("GET", KEYS[1]) == ARGV[1] and redis.call("` + command + `", KEYS[1], ARGV[2]) or 0`)
}

func TestACauseDoesNotDependOnSpelling(t *testing.T) {
	for _, tt := range []struct {
		scenario, causes string
		locks            map[string]spelling
	}{
		{"slow-release", "unchecked-release", map[string]spelling{
			"UNLINK":             {take: setNX, release: steps("UNLINK $key")},
			"GETDEL":             {take: setNX, release: steps("GETDEL $key")},
			"GETDEL, a constant": {take: setNX, release: steps("GETDEL $key"), token: "1"},
			"a script":           {take: setNX, release: steps(`lua return redis.call("DEL", KEYS[1])`)},
			"EXISTS first":       {take: setNX, release: steps("EXISTS $key", "DEL $key")},
			"a TTL of 0":         {take: setNX, release: steps("PEXPIRE $key 0")},
			"a hash":             {take: hashTake, release: steps("DEL $key")},
			"a field":            {take: fieldTake, release: steps("HDEL $key owner")},
			"another name":       {take: steps("SET locks:$key $token PX $ms NX"), release: steps("DEL locks:$key")},
		}},
		{"pause", "paused-holder unchecked-release", map[string]spelling{
			"a renewal is no check": {take: setNX, release: steps("DEL $key"), renew: renewWith("PEXPIRE")},
		}},
		{"slow-release", "split-release", map[string]spelling{
			"UNLINK":       {take: setNX, release: steps("GET $key =", "UNLINK $key")},
			"GETDEL":       {take: setNX, release: steps("GET $key =", "GETDEL $key")},
			"a hash":       {take: hashTake, release: steps("HEXISTS $key $token", "DEL $key")},
			"a field":      {take: fieldTake, release: steps("HGET $key owner =", "HDEL $key owner")},
			"another name": {take: steps("SET locks:$key $token PX $ms NX"), release: steps("GET locks:$key =", "DEL locks:$key")},
		}},
		{"slow-release", "shared-token", map[string]spelling{
			"an argument": {take: setNX, release: luaRelease, token: "me"},
			"a long one":  {take: setNX, release: luaRelease, token: "9f86d081884c7d659a2feaa0c55ad015"},
			"a literal": {
				take:    steps(`lua return redis.call("SET", KEYS[1], "mine", "PX", ARGV[2], "NX")`),
				release: steps(`lua return redis.call("GET", KEYS[1]) == "mine" and redis.call("DEL", KEYS[1]) or 0`),
			},
			"a hash":  {take: hashTake, release: hashRelease, token: "me"},
			"HDEL":    {take: hashTake, release: steps("HDEL $key $token"), token: "me"},
			"a field": {take: fieldTake, release: fieldRelease, token: "me"},
		}},
		{"slow-work", "lease-too-short shared-token", map[string]spelling{
			"two commands": {take: setNX, release: steps("GET $key =", "DEL $key"), token: "me"},
		}},
		{"calm", "shared-token", map[string]spelling{
			"a reentrant lock": {token: "me", release: hashRelease, take: steps(`lua -- Its owner may take it again.
				if redis.call("EXISTS", KEYS[1]) == 1 and redis.call("HEXISTS", KEYS[1], ARGV[1]) == 0 then return 0 end
				redis.call("HINCRBY", KEYS[1], ARGV[1], 1) return redis.call("PEXPIRE", KEYS[1], ARGV[2])`)},
		}},
		{"slow-work", "lease-too-short", map[string]spelling{
			"a hash":     {take: hashTake, release: hashRelease},
			"a deadline": {take: deadlineTake, release: fieldRelease},
		}},
		{"pause", "paused-holder", map[string]spelling{
			"a hash":     {take: hashTake, release: hashRelease},
			"a deadline": {take: deadlineTake, release: fieldRelease},
		}},
		{"clock-skew", "client-clock", map[string]spelling{
			"a script": {take: deadlineTake, release: fieldRelease},
			"time.Now": {take: stampedTake, release: luaRelease, newToken: stamped(":")},
			"a dash":   {take: stampedTake, release: luaRelease, newToken: stamped("-")},
		}},
		{"slow-work", "lease-too-short", map[string]spelling{
			"a deadline in the token": {take: stampedTake, release: luaRelease, newToken: stamped(":")},
			"a dash":                  {take: stampedTake, release: luaRelease, newToken: stamped("-")},
		}},
		{"slow-release", "split-release", map[string]spelling{
			"a short token": {take: setNX, release: steps("GET $key =", "DEL $key"), newToken: shortToken},
			"BLPOP":         {take: setNX, release: steps("GET $key =", "DEL $key", "RPUSH $key:free 1"), wait: "BLPOP $key:free 1"},
		}},
		{"slow-release", "unchecked-release", map[string]spelling{
			"a short token": {take: setNX, release: steps("GETDEL $key"), newToken: shortToken},
		}},
		{"pause", "paused-holder unchecked-renewal", map[string]spelling{
			"a renewal with SET": {take: setNX, release: luaRelease, renew: steps("SET $key $token PX $ms")},
		}},
		{"crash", "lease-too-long", map[string]spelling{"a renewal with EXPIRE": {take: setNX, release: luaRelease, renew: renewWith("EXPIRE")}}},
		{"failover", "lock-forgotten", map[string]spelling{"a hash": {take: hashTake, release: hashRelease}}},
		{"crash", "no-expiry", map[string]spelling{
			"SET NX":       {take: steps("SET $key $token NX"), release: luaRelease},
			"a hash":       {take: steps("HSETNX $key owner $token"), release: fieldRelease},
			"another name": {take: steps("SETNX locks:$key 1"), release: steps("DEL locks:$key")},
		}},
		{"crash", "lease-too-long", map[string]spelling{"EX for PX": {take: steps("SET $key $token EX $ms NX"), release: luaRelease}}},
		{"crash", "unchecked-renewal endless-renewal", map[string]spelling{"by the waiters": {release: luaRelease, take: steps(
			`lua local won = redis.call("SETNX", KEYS[1], ARGV[1]) redis.call("PEXPIRE", KEYS[1], ARGV[2]) return won`)}}},
		{"hung-holder", "endless-renewal", map[string]spelling{"SET": {take: setNX, release: luaRelease, renew: steps("SET $key $token PX $ms")}}},
		{"calm", "forced-entry", map[string]spelling{
			"SET without NX": {take: steps("SET $key $token PX $ms"), release: luaRelease},
			"four tries":     {take: setNX, force: "SET $key $token PX $ms", release: luaRelease},
		}},
		{"calm", "false-grant", map[string]spelling{"gives up": {take: setNX, force: "PING", release: luaRelease}}},
		{"calm", "no-lock", map[string]spelling{"only looks": {take: steps(`lua return 1 - redis.call("EXISTS", KEYS[1])`)}}},
		{"calm", "different-keys", map[string]spelling{"a token in the name": {take: steps("SET $key:$token 1 PX $ms NX"), release: steps("DEL $key:$token")}}},
	} {
		against, err := scenario.Find(tt.scenario)
		require.NoError(t, err)
		for name, s := range tt.locks {
			t.Run(tt.causes+"/"+name, func(t *testing.T) {
				assert.Equal(t, strings.Fields(tt.causes), run(t, sized(3, 2), s.lock(), against).CauseNames())
			})
		}
	}
}
