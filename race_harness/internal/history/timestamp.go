package history

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Timestamp reports whether number is a Unix time, in seconds or finer, within
// a month of start. If so, it returns how long after start that is. If start
// is zero, no number is a time.
func Timestamp(number float64, start time.Time) (time.Duration, bool) {
	unit, ok := unitOf(number, start)
	if !ok {
		return 0, false
	}
	return time.Duration(number*float64(unit) - float64(start.UnixNano())).Round(time.Microsecond), true
}

func unitOf(number float64, start time.Time) (time.Duration, bool) {
	for unit := time.Second; unit > 0 && !start.IsZero(); unit /= 1000 {
		if math.Abs(number*float64(unit)-float64(start.UnixNano())) < float64(30*24*time.Hour) {
			return unit, true
		}
	}
	return 0, false
}

// A Stamp is a time that a lock wrote out: a Unix time, or an ISO 8601 date
// and time. It may be part of a longer text.
type Stamp struct {
	Text string
	At   time.Duration // after the start of the race
}

var stampPattern = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?|\d\.\d+[eE]\+?\d\d?|\d{10,}(?:\.\d+)?`)

const isoLayout = "2006-01-02T15:04:05"

// ReplaceStamps returns text with each Stamp that lies within a month of start
// replaced by what replace makes of it.
func ReplaceStamps(text string, start time.Time, replace func(Stamp) string) string {
	if !hasDigits(text) {
		return text
	}
	return stampPattern.ReplaceAllStringFunc(text, func(match string) string {
		number, _ := strconv.ParseFloat(match, 64)
		if date, err := time.Parse(isoLayout, match); err == nil {
			number = float64(date.UnixNano())
		}
		if at, ok := Timestamp(number, start); ok {
			return replace(Stamp{match, at})
		}
		return match
	})
}

// hasDigits spares most texts the pattern, which is slow. Each form of stamp begins
// with six characters that could be part of a number or a date.
func hasDigits(text string) bool {
	run := 0
	for i := 0; i < len(text) && run < 6; i++ {
		if c := text[i]; '0' <= c && c <= '9' || run > 0 && strings.IndexByte("-.eE+", c) >= 0 {
			run++
		} else {
			run = 0
		}
	}
	return run == 6
}

// Stamps returns the times that are written in text.
func Stamps(text string, start time.Time) (times []time.Duration) {
	ReplaceStamps(text, start, func(s Stamp) string {
		times = append(times, s.At)
		return ""
	})
	return times
}

// ShiftStamps moves each Stamp in text by whole seconds, and keeps its form.
func ShiftStamps(text string, start time.Time, by time.Duration) string {
	return ReplaceStamps(text, start, func(s Stamp) string {
		whole, _, _ := strings.Cut(s.Text, ".")
		fraction := s.Text[len(whole):]
		if date, err := time.Parse(isoLayout, whole); err == nil {
			return date.Add(by).Format(isoLayout) + fraction
		}
		number, _ := strconv.ParseFloat(s.Text, 64)
		unit, _ := unitOf(number, start)
		if strings.ContainsAny(fraction, "eE") {
			return strconv.FormatFloat(number+float64(by/unit), 'e', -1, 64)
		}
		exact, _ := strconv.ParseInt(whole, 10, 64) // a float cannot hold nanoseconds
		return strconv.FormatInt(exact+int64(by/unit), 10) + fraction
	})
}
