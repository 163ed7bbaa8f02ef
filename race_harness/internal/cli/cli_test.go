package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockrace/lockrace/race_harness/internal/cli"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func execute(ctx context.Context, t *testing.T, line string) (status int, out, errors string) {
	var stdout, stderr bytes.Buffer
	status = cli.Main(ctx, sim.Simulated(t), strings.Fields(line), cli.Streams{In: strings.NewReader(""), Out: &stdout, Err: &stderr})
	return status, stdout.String(), stderr.String()
}

func output(t *testing.T, line string) string {
	status, out, errors := execute(t.Context(), t, line)
	require.Zero(t, status, "%s: %s", line, errors)
	require.Empty(t, errors, line)
	return out
}

func TestBadInputGetsOneLine(t *testing.T) {
	for line, want := range map[string]string{
		"rnu v2 calm":                     `unknown command "rnu": choose from table, run`,
		"run v9 calm":                     `unknown lock "v9": choose from none, v1-bare`,
		"run v2 storm":                    `unknown scenario "storm": choose from calm, crash`,
		"run v2":                          "usage: run LOCK SCENARIO",
		"run v2 calm --work -1s":          "work: got -1s",
		"run v2 calm --work 2h":           "to 100 leases",
		"run v2 calm --lease 1500ms":      "lease 1.5s: need whole seconds",
		"run v2 calm --json --full":       "--json",
		"--lease 500ms":                   "v1: lease 500ms: need whole seconds",
		"--lease 30":                      `"30" is not a duration: give a number and a unit`,
		"--lease 0s":                      "lease: got 0s",
		"--workers 0":                     "workers: got 0, want 1 to 100",
		"--workers -3":                    "workers: got -3, want 1 to 100",
		"--workers 101":                   "workers: got 101, want 1 to 100",
		"--workers many":                  "--workers",
		"--increments 1001":               "increments: got 1001, want 1 to 1000",
		"--workload pizza":                "choose from counter, waybill",
		"--wrokers 3":                     `did you mean "--workers"`,
		"--nope":                          "usage: table [LOCKS ...] [--all] [--json] [--workers]",
		"diff v3 none":                    "none has no lesson code",
		"diff v3 v4 --width 3":            "want 40 to 400",
		"explore v3 --workers 9":          "workers: got 9, want 1 to 8",
		"explore v3 --preemptions -1":     "preemptions: got -1",
		"explore v3 --faults 11":          "faults: got 11",
		"explore v3 --timeout 0s":         "timeout: got 0s",
		"explore v3 --lease 100ms":        "need whole seconds",
		"explore v3 --fault-kinds=":       `unknown fault kind ""`,
		"explore v3 --fault-kinds fire":   "choose from stall, crash",
		"replay s1:v3:2x1:1s:5Sa21Wa1":    "copy it whole",
		"replay s1:v3:2x1:1s:5:afeeec4b":  "fails its checksum",
		"run \x1b[2Jv2 calm":              `"\x1b[2Jv2"`,
		"--redis redis://u:hunter2@h":     "unknown flag --redis",
		"redis://u:hunter2@h":             "unknown command",
		"run v2 calm redis://u:hunter2@h": "unexpected argument",
	} {
		status, out, errors := execute(t.Context(), t, line)
		assert.Equal(t, 2, status, line)
		assert.Empty(t, out, line)
		assert.Contains(t, errors, want, line)
		assert.NotContains(t, errors, "hunter2", line)
		assert.Equal(t, 1, strings.Count(errors, "\n"), errors)
	}
}

func TestInputAsPeopleTypeIt(t *testing.T) {
	want := output(t, "run v3 slow-release --workers 2")
	for _, line := range []string{
		"RUN V3 Slow_Release --workers=2", "run ./v3_token_owner/ slow-release -workers 2", "--workers 2 run v3 slow-release --lease 1000MS",
	} {
		assert.Equal(t, want, output(t, line), line)
	}
	for _, line := range []string{"help", "-h", "-help", "help run", "explore --help"} {
		assert.Contains(t, output(t, line), "Usage: race_harness", line)
	}
}

func TestJSONNames(t *testing.T) {
	assert.JSONEq(t, `{"results": [{"lock": "v4", "scenario": "pause", "writes": 2, "counter": 1, "lost_updates": 1,
		"foreign_deletes": 0, "overlaps": 1, "failed_unlocks": 1, "deadlocked": false, "simulated_ms": 0,
		"tried": true, "causes": ["paused-holder"]}]}`,
		regexp.MustCompile(`_ms": 1\d{3}\b`).ReplaceAllString(output(t, "run v4 pause --json --workers 2 --increments 1"), `_ms": 0`))
	const deadlock = `{"kind": "deadlock", "schedule": "s2:v1-bare:2x1:1s:2Ca100:1b6f294e", "replays": true, "causes": ["no-expiry"], "story": 0}`
	assert.JSONEq(t, `{"schedules": 0, "complete": true, "reasons": [], "sampled": false, "findings": [`+deadlock+`], "bugs": [`+deadlock+`]}`,
		regexp.MustCompile(`("schedules": )[1-9]\d*|("story": )".*✗ deadlock.*"`).ReplaceAllString(output(t, "explore v1-bare --json --fault-kinds crash"), `${1}${2}0`))
	assert.Regexp(t, `"findings": \[\],\s+"bugs": \[\]`, output(t, "explore v4 --json --faults 0"))
}

func TestWaybillsAreDuplicatedByLocksButNotByINCR(t *testing.T) {
	var got struct {
		Results []struct {
			Lock        string
			LostUpdates int `json:"lost_updates"`
			Duplicates  []string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(output(t, "--workload waybill --workers 3 --increments 1 --json")), &got))
	require.Len(t, got.Results, 8*9)
	for _, r := range got.Results {
		assert.Equal(t, r.LostUpdates > 0, len(r.Duplicates) > 0, r.Lock)
		assert.False(t, r.Lock == "incr" && r.LostUpdates > 0)
	}
	assert.Regexp(t, `WB0422025031400001 was issued by \w, \w\n`, output(t, "run v4 pause --workload waybill --workers 2"))
}

func TestTableFitsTheScreen(t *testing.T) {
	for _, line := range []string{"--increments 1", "--workload waybill --workers 4 --increments 2"} {
		for row := range strings.Lines(output(t, line)) {
			assert.True(t, ansi.StringWidth(row) <= 80 || strings.Contains(row, "--workers"), row) // a command stays whole
		}
	}
}

func TestColourOnlyWhereWanted(t *testing.T) {
	const line = "run v2 pause --workers 2"
	t.Setenv("NO_COLOR", "")
	t.Setenv("CLICOLOR_FORCE", "")
	piped := output(t, line)
	assert.NotContains(t, piped, "\x1b")

	t.Setenv("CLICOLOR_FORCE", "1")
	coloured := output(t, line)
	assert.Contains(t, coloured, "\x1b")
	assert.Equal(t, piped, ansi.Strip(coloured))

	t.Setenv("NO_COLOR", "yes")
	assert.Equal(t, piped, output(t, line))
}

func TestFullPrintsEveryEvent(t *testing.T) {
	assert.Equal(t, 4, strings.Count(output(t, "run v2 calm --full --workers 2 --increments 2"), "DEL lock → 1"))
}

func TestReplayTellsWhatExploreTold(t *testing.T) {
	explored := output(t, "explore v3")
	schedules := regexp.MustCompile(`replay (\S+)`).FindAllStringSubmatch(explored, -1)
	require.Len(t, schedules, 3)
	for _, s := range schedules {
		assert.Contains(t, explored, output(t, "replay "+s[1]))
	}
}

func TestInterruption(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, line := range []string{"--workers 100", "run v5 slow-work --workers 100", "explore v5 --workers 8"} {
		status, out, errors := execute(ctx, t, line)
		assert.Equal(t, 130, status)
		assert.Equal(t, "race_harness: interrupted\n", out+errors)
	}
}

func TestAFaultThatNeverStruckIsNotTried(t *testing.T) {
	const alone = " --workers 1 --increments 1"
	assert.Regexp(t, `(?m)^v4 +ok +not +not +not +ok .*\n +tried +tried`, output(t, alone))
	assert.Regexp(t, `(?m)^v4 +ok +not +not +not +ok .*\n +tried +tried`, output(t, "--workload waybill"+alone))
	assert.Contains(t, output(t, "run v4 clock-skew"+alone), "v4 in clock-skew: not tried")
	assert.Regexp(t, `"tried": false,\s+"causes": \[\]`, output(t, "run v4 clock-skew --json"+alone))
	assert.Contains(t, output(t, "run none slow-work --json"+alone), `"tried": true`)
}
