package strangers_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// locks is how many are made. The sweep makes three with each flaw.
var locks = 2

// sound draws a lock with no mistake. A stall still gets two workers inside, as
// with any lease, and only a fence then saves the update.
func sound(random *rand.Rand) design {
	return design{
		acquire: pick(random, setNX, scriptAcquire),
		token:   pick(random, longToken, shortToken, countedToken, nameToken, deadlineToken, drawnToken),
		leases:  pick(random, 1, 1, 2, 3),
		renew:   pick(random, noRenewal, noRenewal, checkedRenewal),
		release: pick(random, scriptRelease, unlinkRelease, watchRelease),
		wait:    pick(random, polling, polling, seldom, jitter, blpop, pick(random, blocking...)),
		fenced:  random.IntN(3) == 0,
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// flaws has each mistake, what the search must find in a lock that has it and no
// fence, and the scenario that must show it as a kind of failure.
var flaws = []struct {
	add             func(*design)
	search          string
	scenario, shows string
}{
	{func(*design) {}, "LO", "pause", "O"},
	{func(*design) {}, "LO", "failover", "O"},
	{func(d *design) { d.acquire = setNXThenExpire }, "LXO", "stale-takeover", "X"},
	{func(d *design) { d.acquire = existsThenSet }, "L!D!O!", "stale-takeover", "O"},
	{func(d *design) { d.acquire = overwriteAfter(4) }, "L!D!O!", "calm", "O"},
	{func(d *design) { d.token, d.release = constant, scriptRelease }, "LDO", "slow-release", "D"},
	{func(d *design) { d.leases, d.renew, d.wait = 1000, noRenewal, blpop }, "X", "crash", "X"},
	{func(d *design) { d.renew = msAsSeconds }, "LXO", "crash", "X"},
	{func(d *design) { d.renew = renewBySet }, "LDO", "pause", "D"},
	{func(d *design) { d.release = plainDelete }, "LDO", "slow-release", "D"},
	{func(d *design) { d.release = splitRelease }, "LDO", "slow-release", "D"},
	{func(d *design) { d.release = extendedRelease }, "LDO", "slow-release", "D"},
}

func TestNoBrokenLockPassesAndNoSoundOneIsAccused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range locks {
		flaw := flaws[i%len(flaws)]
		d := sound(random)
		flaw.add(&d)
		t.Run(d.String(), func(t *testing.T) {
			t.Parallel()
			want := flaw.search
			if d.fenced {
				want = strings.TrimLeft(want, "L!")
			}
			found, r := explore(t, d.lock())
			assert.Equal(t, want, found)
			assert.True(t, r.Complete || r.Sampled && d.wait == jitter, "%v", r.Reasons)

			shown, _ := run(t, d.lock(), flaw.scenario)
			assert.Contains(t, shown, flaw.shows, flaw.scenario)
			if flaw.search == "LO" {
				assertSound(t, d)
			}
		})
	}
}

func assertSound(t *testing.T, d design) {
	for _, name := range []string{"calm", "crash", "stale-takeover", "clock-skew", "slow-release"} {
		shown, _ := run(t, d.lock(), name)
		assert.Empty(t, shown, name)
	}
}
