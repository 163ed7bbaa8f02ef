package schedule

import (
	"fmt"
	"hash/crc32"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

// The limits of a game.
const (
	MaxWorkers    = 8
	MaxIncrements = 10
	MaxRepeats    = 10 // of one command by one worker, with no time passing
	maxMoves      = 50_000
)

// A Schedule is one game. As a string:
//
//	s2:v3:2x1:1s:5Sa22Wa1:9f3c1b2a
//
// That is the format's version, the lock, workers x increments, the lease, the
// moves, and two checksums. A number is so many default moves; any other move
// is its Kind's letter, its worker in lower case, and one _ for each older
// command that it passes over. The first checksum is the Trace; the second
// covers the text before it. People keep these strings: never change what
// the moves of a version mean.
type Schedule struct {
	Lock       string
	Workers    int
	Increments int
	Lease      time.Duration
	Moves      []Move
	// Trace sums up who sent which commands, to notice a lock that has changed.
	Trace uint16

	// s1 says that the string was of that version, in which a stall lasts at most
	// two leases, a skew reaches only Env.Now, a worker rests after three
	// repeats, and there is no Slow.
	s1 bool
}

// Check returns a sim.SettingError if s is outside the limits.
func (s Schedule) Check() error {
	switch {
	case s.Workers < 1 || s.Workers > MaxWorkers:
		return sim.Settingf("workers: got %d, want 1 to %d", s.Workers, MaxWorkers)
	case s.Increments < 1 || s.Increments > MaxIncrements:
		return sim.Settingf("increments: got %d, want 1 to %d", s.Increments, MaxIncrements)
	}
	return sim.Config{Workers: s.Workers, Increments: s.Increments, Lease: s.Lease}.Check()
}

// trace adds a command to a Trace. It leaves out the arguments, so that
// renaming a key or rewording a script keeps old schedules valid.
func trace(sum uint16, e history.Event) uint16 {
	return uint16(crc32.Update(uint32(sum), crc32.IEEETable, []byte(e.Worker.String()+e.Command[0])))
}

func checksum(text string) string {
	return fmt.Sprintf("%04x", uint16(crc32.ChecksumIEEE([]byte(text))))
}

func (s Schedule) String() string {
	var moves strings.Builder
	defaults := 0
	for _, m := range s.Moves {
		if m.Kind == Default {
			defaults++
			continue
		}
		if defaults > 0 {
			moves.WriteString(strconv.Itoa(defaults))
		}
		defaults = 0
		moves.WriteString(string(rune(m.Kind)) + strings.ToLower(m.Worker.String()) + strings.Repeat("_", m.Nth))
	}
	if defaults > 0 || len(s.Moves) == 0 {
		moves.WriteString(strconv.Itoa(defaults))
	}
	version := "s2"
	if s.s1 {
		version = "s1"
	}
	lock := strings.ReplaceAll(url.QueryEscape(s.Lock), "%2F", "/") // it may be the path of a script
	text := fmt.Sprintf("%s:%s:%dx%d:%v:%s:%04x", version, lock, s.Workers, s.Increments, s.Lease, &moves, s.Trace)
	return text + checksum(text)
}

var (
	layout = regexp.MustCompile(`^s[12]:((?:[\w./+~-]|%[0-9A-F]{2})+):(\d)x(\d\d?):([\w.]+):((?:\d+|[BT]|[A-Z][a-h]_*)+):([0-9a-f]{4})([0-9a-f]{4})$`)
	move   = regexp.MustCompile(`(\d+)|([A-Z])([a-h]?)(_*)`)
	future = regexp.MustCompile(`^s(?:[3-9]|\d\d+):`)
)

// Parse reads a schedule string. Its error is a sim.SettingError.
func Parse(text string) (Schedule, error) {
	text = strings.Trim(text, " \t\r\n\"'`.,") // as pasted from a chat or the end of a sentence
	bad := func(why string) (Schedule, error) {
		return Schedule{}, sim.Settingf("schedule %.80q %s", text, why)
	}
	parts := layout.FindStringSubmatch(text)
	switch {
	case future.MatchString(text):
		return bad("comes from a newer lockrace: update this one")
	case parts == nil:
		return bad("is not like s2:v3:2x1:1s:5Sa22Wa1:9f3c1b2a: copy it whole from explore or play")
	case parts[7] != checksum(text[:len(text)-4]):
		return bad("fails its checksum: a character was lost or changed")
	}

	// The layout has vouched for these numbers.
	s := Schedule{s1: strings.HasPrefix(text, "s1")}
	s.Lock, _ = url.QueryUnescape(parts[1])
	s.Workers, _ = strconv.Atoi(parts[2])
	s.Increments, _ = strconv.Atoi(parts[3])
	sum, _ := strconv.ParseUint(parts[6], 16, 16)
	s.Trace = uint16(sum)
	var err error
	if s.Lease, err = time.ParseDuration(parts[4]); err != nil {
		return bad("has no valid lease")
	}
	for _, m := range move.FindAllStringSubmatch(parts[5], -1) {
		next, times := Move{}, 1
		if m[1] != "" {
			times, _ = strconv.Atoi(m[1]) // on overflow, the largest int
		} else {
			next = Move{Kind: Kind(m[2][0]), Worker: history.Nobody, Nth: len(m[4])}
		}
		if m[3] != "" {
			next.Worker = history.Worker(m[3][0] - 'a')
		}
		if next.Kind.String() == "" {
			return bad("has a move that this lockrace does not know: " + m[0])
		}
		if times > maxMoves-len(s.Moves) {
			return bad(fmt.Sprintf("has more than %d moves", maxMoves))
		}
		for range times {
			s.Moves = append(s.Moves, next)
		}
	}
	return s, s.Check()
}
