package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

func (r *row) frame(setup history.Setup) Frame {
	f := r.words(setup)
	f.Scene, f.Caption = r.scene(setup, r.At, r.step), r.caption(setup)
	// Make it plain that a first word "A" or "I" is a name.
	if name := r.Worker.String(); name != "" && (strings.HasPrefix(f.Caption, name+" ") || strings.HasPrefix(f.Caption, name+"'s ")) {
		f.Caption = "Worker " + f.Caption
	}
	return f
}

// words returns a frame with what a line of text needs.
func (r *row) words(setup history.Setup) Frame {
	f := Frame{
		Event: r.Index, Worker: int(r.Worker), Times: r.times, Kind: int(r.Kind), Role: r.role(),
		Label: label(setup, r.Event, r.servers), Reply: cmp.Or(r.Issued, plain(setup, r.Reply)), Source: sourceOf(r.Source),
	}
	for _, w := range slices.Sorted(slices.Values(r.others)) {
		f.Others = append(f.Others, int(w))
	}
	switch {
	case r.Kind.IsCommand():
		f.Command = fullCommand(setup, r.Command, r.Calls)
	case r.Unasked:
		f.Label = "goes in, with no lock"
	case r.Kind == history.Working && setup.Commits:
		f.Label = "begins a commit of " + Duration(setup.Work)
	case r.Kind == history.Forgot && r.otherKeys(setup) != "":
		f.Label += " and " + r.otherKeys(setup)
	case r.Kind == history.Ended:
		f.Label += fmt.Sprintf(": %s is %d", setup.DataKey, r.Number)
	}
	if words, failed := failures[r.Failure.Kind]; failed {
		f.Failure, f.Mark = string(r.Failure.Kind), r.fill(setup, words.mark)
	} else if r.Refused {
		f.Mark = "refused: stale fence"
	}
	return f
}

// failures has the words for each kind of failure: its mark, its caption, and
// how a conclusion ends on it. See fill for the placeholders.
var failures = map[analysis.Kind]struct{ mark, caption, result string }{
	analysis.LostUpdate: {
		"lost update: {victim}'s write is undone",
		"{w} writes {n}, worked out from a read that is out of date. {victim}'s update is lost.",
		"{w} overwrote {victim}'s update",
	},
	analysis.ForeignDelete: {
		"foreign delete: that was {victim}'s lock",
		"{w} {removes} {lock}, but it was {victim}'s.",
		"{w} deleted {victim}'s lock",
	},
	analysis.Deadlock: {
		"deadlock: {victim} still waits",
		"Nothing moves any more, and {victim} still waits in Lock: a deadlock.",
		"{victim} never got the lock",
	},
	analysis.Overlap: {
		"overlap: {victim} is still inside",
		"{w} goes in while {victim} is still inside. Each believes that it is alone.",
		"{victim} and {w} were inside together",
	},
	analysis.NotReleased: {
		"not released: {by} has called Unlock",
		"{by}'s Unlock has returned, but it left its lock in Redis, and that has kept {victim} waiting.",
		"its lock kept {victim} waiting",
	},
	analysis.ForeignRenewal: {
		"foreign renewal: that is {victim}'s lock",
		"{w} renews {lock}, but it is {victim}'s.",
		"{w} renewed {victim}'s lock",
	},
}

// captions are for the kinds of event that need only fill. Any other kind gets
// the words that package history has for it.
var captions = map[history.Kind]string{
	history.Locked:       "{w}'s Lock returns. From here on, it believes that it holds the lock.",
	history.LockFailed:   "{w}'s Lock returns an error.",
	history.GaveUp:       "{w} checks, cannot confirm that it still has the lock, and does not write.",
	history.UnlockFailed: "{w}'s Unlock returns an error.",
	history.Working:      "{w} works for {work}. The lease is {lease}.",
	history.Message:      "Redis wakes {w} with a message.",
	history.Crashed:      "{w} crashes. It will never unlock.",
	history.Hung:         "{w} hangs. Its work never ends, but its process and its timers live on.",
	history.Stalled:      "{w} is cut off. Nothing gets through to Redis or back.",
	history.Held:         "{w} sends a command, but {w} is cut off, and so is everything in its process. Redis hears nothing.",
	history.Delayed:      "{w}'s next command is held up on its way to Redis.",
	history.Lost:         "{w}'s command never reaches Redis, and its connection breaks.",
	history.Dropped:      "Redis ran {w}'s command, but the reply is lost.",
	history.Resumed:      "{w} gets through to Redis again, and goes on where it left off.",
	history.Ended:        "The race ends with the counter at {n}.",
	history.Stuck:        "Nothing moves any more.",
	history.Livelocked:   "The lock keeps changing hands, but no write lands: a livelock.",
}

// uses are the captions of commands that are known by what they are for.
var uses = map[history.Use]string{
	history.Watches:    "{w} watches a key. If it changes, Redis will not run {w}'s next transaction.",
	history.Begins:     "{w} begins a transaction.",
	history.Queued:     "Redis queues {w}'s command. It does not run until the transaction ends.",
	history.Aborted:    "A key that {w} watches has changed, so Redis runs none of {w}'s transaction.",
	history.Subscribes: "{w} subscribes, so that Redis can wake it.",
}

// fill puts in the step's worker {w} and its number {n}; the {by} and {victim} of
// its failure; the {lock} that it concerns, whose that {was} and {is}, its {holder}
// and its {life}; the {owner} on most servers; the {dead}; and the race's {work} and {lease}.
func (s *step) fill(setup history.Setup, text string) string {
	lock, removes := "the lock", "removes"
	if name := s.After.Name; name != setup.LockKey {
		lock += " " + plain(setup, name)
	}
	if s.After.Exists() && !slices.ContainsFunc(s.Changes, s.shrinksLock) {
		removes = "overwrites"
	}
	life := "with no TTL"
	if s.After.Expires != 0 {
		life = "with " + Duration(s.After.TTL(s.At)) + " to live"
	}
	return strings.NewReplacer("{w}", s.Worker.String(), "{n}", strconv.FormatInt(s.Number, 10),
		"{by}", s.Failure.By.String(), "{victim}", s.Failure.Victim.String(), "{removes}", removes,
		"{lock}", lock+s.where(), "{was}", s.whose(s.Before), "{is}", s.whose(s.After), "{life}", life,
		"{holder}", s.After.Owner.String(), "{dead}", List(names(s.workers.In(history.Dead)), "and"),
		"{owner}", s.owner().String(), "{work}", Duration(setup.Work), "{lease}", Duration(setup.Lease)).Replace(text)
}

func (s *step) shrinksLock(c history.Change) bool {
	return c.After.Name == s.After.Name && len(c.After.Items) < len(c.Before.Items)
}

// caption says what a row means. It goes by what the step did to Redis, not by
// the command's name, so it holds for any lock.
func (r *row) caption(setup history.Setup) string {
	if len(r.others) > 0 {
		return fmt.Sprintf("%d workers wait for the lock. This is the first of %d such steps.", len(r.others)+1, r.times)
	}
	text := r.template(setup)
	if owner := r.owner(); len(r.lock) > 1 && owner != history.Nobody && (r.Role != analysis.Other || r.changesHands()) && r.After.Owner != owner {
		text += fmt.Sprintf(" {owner} has it on %d of the %d servers.", r.count(owner), len(r.lock))
	}
	if r.times > 1 {
		text += fmt.Sprintf(" That happens %d times.", r.times)
	} else if r.Kind == history.Served && r.At-r.Sent > setup.Lease/4 {
		text += " The command was sent at " + Clock(r.Sent) + "."
	}
	return strings.ReplaceAll(r.fill(setup, text), "\x00", "{")
}

// literal keeps a lock's own text from being taken for a placeholder.
func literal(setup history.Setup, text string) string {
	return strings.ReplaceAll(plain(setup, text), "{", "\x00")
}

func (s *step) template(setup history.Setup) string {
	switch {
	case s.Failure.Kind != "":
		return failures[s.Failure.Kind].caption
	case s.Unasked:
		return "{w} goes in without asking Redis for a lock."
	case s.Kind == history.Served:
		return cmp.Or(uses[s.Use], s.served(setup))
	case s.Kind == history.Working && setup.Commits:
		return "{w} begins to commit, which takes {work}. Until then, the others read the old value."
	case s.Kind == history.Write && setup.Commits:
		return "{w}'s commit lands, and writes {n} to the counter."
	case s.Kind.IsCommand():
		return s.counted()
	case s.Kind == history.Expired:
		return s.expired(setup)
	case s.Kind == history.Forgot:
		return s.forgot(setup)
	case captions[s.Kind] != "":
		return captions[s.Kind]
	}
	words := strings.ReplaceAll(Label(setup, s.Event), "{", "\x00")
	if rest, isIts := strings.CutPrefix(words, "its "); isIts {
		return "{w}'s " + rest + "."
	}
	return "{w} " + words + "."
}

func (s *step) served(setup history.Setup) string {
	mine, tookOver := s.After.Owner == s.Worker, s.Before.Owner != history.Nobody && s.Before.Owner != s.Worker
	switch role := s.Role; {
	case role == analysis.Grant && tookOver:
		return "{w} takes over {lock}, which was {was}. It is now {w}'s, {life}."
	case role == analysis.Grant:
		return "{w} takes {lock}, {life}."
	case role == analysis.HandOver && s.Before.Owner == s.Worker:
		return "{w} releases {lock}, and hands it over: it is now {is}."
	case role == analysis.HandOver:
		return "{w}'s command gives {lock} to another worker: it is now {is}."
	case role == analysis.Refusal:
		return "{w} wants {lock}, but it is {is}."
	case role == analysis.Try:
		return "{w} writes to {lock}, and leaves it {life}. It counts as {is} for now: {w}'s Lock has not returned."
	case role == analysis.Update:
		return "{w} writes to {lock}, which is its own, and leaves it {life}."
	case role == analysis.Renewal && mine:
		return "{w} renews {lock}, and leaves it {life}."
	case role == analysis.Renewal:
		return "{w} writes to {lock}, and leaves it {life}. It is {is}."
	case role == analysis.Release:
		return "{w} releases {lock}, which is now {is}."
	case role == analysis.Removal:
		return "{w} removes {lock}, which was {was}."
	case role == analysis.Check && s.Phase == history.Unlocking && !mine:
		return "{w}'s Unlock deletes nothing here: {lock} is {is}."
	case role == analysis.Check && mine && len(s.Changes) == 0:
		return "{w} asks about {lock}. At this instant, it is still its own."
	case role == analysis.Check && len(s.Changes) == 0:
		return "{w}'s command leaves {lock} as it is: {is}."
	case len(s.Changes) > 0:
		return s.changedOtherKey(setup)
	default:
		return "{w}'s command changes no key."
	}
}

func (s *step) changedOtherKey(setup history.Setup) string {
	change := s.Changes[0]
	name, value := literal(setup, change.After.Name), literal(setup, content(change.After))
	last, _ := strconv.Atoi(content(change.Before)) // a key that is not there counts as 0
	switch {
	case !change.After.Exists():
		return "{w} deletes " + name + "."
	case s.Phase == history.Locking && value == strconv.Itoa(last+1):
		return "{w} draws the number " + value + " from the counter " + name + "."
	case slices.Equal(change.Before.Items, change.After.Items):
		return "{w} changes the TTL of " + name + "."
	default:
		return "{w} sets " + name + " to " + cmp.Or(value, "an empty string") + "."
	}
}

func (s *step) counted() string {
	switch {
	case s.Refused && s.Kind == history.Read:
		return "The store refuses {w}'s read: it has already seen a fence that high."
	case s.Refused:
		return "The store refuses {w}'s write: another holder has come since {w} read."
	case s.Kind == history.Read:
		return "{w} reads the counter: {n}."
	case s.Issued != "":
		return "{w} writes {n}, and issues " + s.Issued + "."
	default:
		return "{w} writes {n} to the counter."
	}
}

func (s *step) expired(setup history.Setup) string {
	switch owner := s.Before.Owner; {
	case !s.changesHands():
		return "The TTL of " + literal(setup, s.Changes[0].Before.Name) + " runs out, and Redis deletes it."
	case owner != history.Nobody && s.workers[owner].Phase == history.Holding:
		return "The TTL runs out, and Redis deletes {lock}, which was {was}. " + owner.String() + " is still inside."
	default:
		return "The TTL runs out, and Redis deletes {lock}, which was {was}."
	}
}

func (s *step) forgot(setup history.Setup) string {
	text := "Redis fails over to a replica that never heard of {w}'s lock. Nobody tells {w}."
	if len(s.lock) > 1 {
		text = "Server " + serverNumbers(s.servers, "") + " alone forgets {w}'s lock, as in a restart. Nobody tells {w}."
	}
	if others := s.otherKeys(setup); others != "" {
		text += " What {w}'s Lock wrote to " + strings.ReplaceAll(others, "{", "\x00") + " is undone too."
	}
	return text
}

// otherKeys lists those that the step changed, but for the lock.
func (s *step) otherKeys(setup history.Setup) string {
	var names []string
	for _, c := range s.Changes {
		if c.Before.Name != s.Before.Name {
			names = append(names, plain(setup, c.Before.Name))
		}
	}
	return List(names, "and")
}

func (s *step) where() string {
	switch {
	case len(s.lock) == 1:
		return ""
	case len(s.servers) == 1:
		return " on server " + serverNumbers(s.servers, "")
	default:
		return " on servers " + List(strings.Fields(serverNumbers(s.servers, " ")), "and")
	}
}

func (s *step) whose(lock analysis.Holding) string {
	switch {
	case !lock.Exists() && len(s.lock) > 1:
		return "free there"
	case !lock.Exists():
		return "free"
	case lock.Owner == history.Nobody:
		return "nobody's"
	case lock.Lapsed(s.At):
		return lock.Owner.String() + "'s, but past its deadline"
	default:
		return lock.Owner.String() + "'s"
	}
}
