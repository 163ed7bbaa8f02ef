package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A profile is what a trial race showed of a lock's habits: the things that no
// single command gives away.
type profile struct {
	tokenArgs     map[argument]bool // where it sends short or counted tokens
	tokenPlaces   map[place]bool    // where it stores them
	constants     map[string]bool   // words that look random, but that every worker sends
	scripts       scripts           // that it has sent
	firstHold     []history.Event   // the commands of the first worker to get the lock
	numericTokens bool              // its long numbers are random, and none is a time
	usesEnvNow    bool
	renewsForEver bool
	ttl           time.Duration // how long its lock lasts, whatever lease it was given

	raw bool // this is the trial itself, whose history keeps the real tokens
}

// An argument is a position in the commands of one name.
type argument struct {
	history.Name
	index int
}

// A place is the fields of a key, or its values.
type place struct {
	key   string
	field bool
}

// learn compares what the trial's two workers sent. A token is a value that
// gets stored, and that the two never have in common.
func learn(trial history.History) *profile {
	p := &profile{tokenArgs: map[argument]bool{}, tokenPlaces: map[place]bool{}, constants: map[string]bool{}}
	var served []history.Event
	for _, e := range trial.Events {
		if e.Kind == history.Served {
			served = append(served, e)
		}
	}
	p.learnConstants(served, trial.Start)
	p.learnTokens(served, trial.Start)
	p.learnNumbers(served, trial.Start)
	p.learnTTL(trial)
	p.learnFirstHold(trial)
	return p
}

func (p *profile) learnConstants(served []history.Event, start time.Time) {
	long := newNames("", start, &profile{})
	sent, received := [2]map[string]bool{{}, {}}, [2]map[string]bool{{}, {}}
	for _, e := range served {
		long.replace(strings.Join(e.Command, " "), func(word string) string {
			sent[e.Worker][word] = sent[e.Worker][word] || !received[e.Worker][word]
			p.constants[word] = sent[0][word] && sent[1][word]
			return word
		})
		// A word that no command brought, yet Redis has, is written in a script.
		stored := e.Reply
		for _, change := range e.Changes {
			stored += " " + change.After.Name
			for _, item := range change.After.Items {
				stored += " " + item.Field + " " + item.Value
			}
		}
		long.replace(stored, func(word string) string {
			received[e.Worker][word] = strings.Contains(e.Reply, word)
			p.constants[word] = p.constants[word] || !sent[0][word] && !sent[1][word]
			return word
		})
	}
}

func (p *profile) learnTokens(served []history.Event, start time.Time) {
	// Long tokens and timestamps are known by their looks.
	long := newNames("", start, &profile{constants: p.constants})
	rest := func(value string) string {
		return long.replace(withoutStamps(value, start), func(string) string { return "<>" })
	}
	values := map[argument]*[2][]string{}
	storedIn := map[string][]place{}
	for _, e := range served {
		for i, arg := range e.Command {
			at := argument{e.Command.Name(), i}
			if values[at] == nil {
				values[at] = new([2][]string)
			}
			values[at][e.Worker] = append(values[at][e.Worker], rest(arg))
			storedIn[rest(arg)] = append(storedIn[rest(arg)], placesOf(arg, e.Changes)...)
		}
	}
	for at, sent := range values {
		shared := slices.ContainsFunc(sent[0], func(value string) bool { return slices.Contains(sent[1], value) })
		if shared || sent[0] == nil || sent[1] == nil || strings.Contains(sent[0][0], "<>") {
			continue
		}
		for _, value := range slices.Concat(sent[0], sent[1]) {
			for _, stored := range storedIn[value] {
				p.tokenArgs[at], p.tokenPlaces[stored] = true, true
			}
		}
	}
}

// learnNumbers looks for tokens that are long numbers. One in a thousand of
// those would pass for a Unix time.
func (p *profile) learnNumbers(served []history.Event, start time.Time) {
	var numbers, times bool
	for _, e := range served {
		text := strings.Join(e.Command, " ") + " " + e.Reply
		times = times || withoutStamps(text, start) != text
		numbers = numbers || slices.ContainsFunc(words(text), func(word string) bool { return len(word) >= 10 && isNumber(word) })
	}
	p.numericTokens = numbers && !times
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r > 127 || !inToken(byte(r)) })
}

// placesOf returns where changes have put an argument, alone or as one of the
// words of a value.
func placesOf(arg string, changes []history.Change) (places []place) {
	holds := func(text string) bool { return arg != "" && (text == arg || slices.Contains(words(text), arg)) }
	for _, change := range changes {
		for _, item := range change.After.Items {
			if !slices.Contains(change.Before.Items, item) && (holds(item.Field) || holds(item.Value)) {
				places = append(places, place{change.After.Name, holds(item.Field)})
			}
		}
	}
	return places
}

// learnTTL finds how soon the first holder's keys would run out.
func (p *profile) learnTTL(trial history.History) {
	for _, e := range trial.Events {
		if e.Kind == history.Locked {
			return
		}
		for _, change := range e.Changes {
			for _, at := range expiries(change.After, trial.Start) {
				if left := at - e.At; left > 0 && left <= history.MaxWaitLeases*trial.Lease && (p.ttl == 0 || left < p.ttl) {
					p.ttl = left
				}
			}
		}
	}
}

func (p *profile) learnFirstHold(trial history.History) {
	first := slices.IndexFunc(trial.Events, func(e history.Event) bool { return e.Kind == history.Locked })
	for _, e := range trial.Events {
		if first >= 0 && e.Worker == trial.Events[first].Worker && e.Kind == history.Served {
			p.firstHold = append(p.firstHold, e)
		}
	}
}

// renews reports whether a holder was seen to change a key while it worked.
func (p *profile) renews() bool {
	return slices.ContainsFunc(p.firstHold, func(e history.Event) bool { return e.Phase == history.Holding && len(e.Changes) > 0 })
}

// learnLastRenewal looks at a holder that works for very long.
func (p *profile) learnLastRenewal(trial history.History) {
	for _, e := range trial.Events {
		if e.Kind == history.Write {
			return
		}
		p.renewsForEver = p.renewsForEver || e.Kind == history.Served && len(e.Changes) > 0 && e.At+p.ttl > trial.Work
	}
}

// FirstHold returns the commands of one hold with no fault, as [Calibrate] saw
// them: those of Lock, of a holder that works for most of a TTL, and of Unlock.
func (l Lock) FirstHold() []history.Event { return cmp.Or(l.profile, &profile{}).firstHold }

// TTL returns how long a calibrated lock lasts by itself, which is the lease
// unless it asks Redis for more.
func (c Config) TTL() time.Duration {
	return max(c.Lease, cmp.Or(c.Lock.profile, &profile{}).ttl.Round(c.Lease/10))
}

// TTL is that of the race's Config.
func (w *World) TTL() time.Duration { return w.cfg.TTL() }
