package sim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

func TestTokensAreNamedAndTheRestIsLeft(t *testing.T) {
	for text, want := range map[string]string{
		"QWERTYUIOPASDFGHJKLZXCVBNM":           "<B1>", // rand.Text, by chance with no digit
		"0f8fad5b-d9cb-469f-a165-70867728950e": "<B1>",
		"dGhpcy1pcy1h/XRva2Vu+w==":             "<B1>",
		"ab_cdEFghIJklmnopqrs-t":               "<B1>",
		"5577006791947779410":                  "<B1>",
		"9f86d081884c7d65:7":                   "<B1>:7",
		"run-42:lock:{9f86d081884c7d65}":       "lock:{<B1>}",
		"redisson_lock__channel:{lock}":        "redisson_lock__channel:{lock}",
		"1741942801000":                        "1741942801000", // a second into the race, in ms
		"1741942801000000000":                  "1741942801000000000",
		"":                                     "",
	} {
		n := newNames("run-42:", epoch, &profile{})
		assert.Equal(t, want, n.text(text, 1))
	}
}

func TestANumericTokenIsNeverTakenForATime(t *testing.T) {
	const likeATime = "1741942801000000000"
	for value, want := range map[string]string{"5577006791947779410": "<A1>", "1741942800000": likeATime, "1": likeATime} {
		trial := history.History{Events: []history.Event{{Kind: history.Served, Command: history.Command{"SET", "lock", value}}}}
		trial.Start, trial.Workers = epoch, 2
		n := newNames("", epoch, learn(trial))
		assert.Equal(t, want, n.text(likeATime, 0), "after a trial that sent %s", value)
	}
}

func TestATokenInUseKeepsItsName(t *testing.T) {
	n := newNames("", epoch, &profile{})
	for i := range 3 * generation {
		n.text(fmt.Sprintf("token%016x", i), 1)
		if i%(generation/2) == 0 {
			assert.Equal(t, "<A1>", n.text("9f86d081884c7d65", 0))
		}
	}
	assert.LessOrEqual(t, len(n.recent)+len(n.older), 2*generation)
}

func TestScriptNames(t *testing.T) {
	n := newNames("", epoch, &profile{})
	assert.Equal(t, history.Command{"EVAL", "free", "lock"}, n.command([]string{"eval", "-- free: it\nreturn 1", "1", "lock"}, 0))
	untitled := func(source string) history.Command { return n.command([]string{"EVAL", source, "0"}, 0) }
	assert.Equal(t, untitled("return '9f86d081884c7d65'"), untitled("return '60303ae22b998861'"), "a token in its text is no part of its name")
	assert.NotEqual(t, untitled("return 1"), untitled("return 2"))
}
