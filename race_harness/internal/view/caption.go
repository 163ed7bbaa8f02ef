package view

import (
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
	f := Frame{Event: r.index, Worker: int(r.Worker), Times: r.times, Role: Note}
	switch r.aside {
	case works:
		f.Label = "works for " + Duration(setup.Work)
		return f
	case getsNoReply:
		f.Label, f.Role, f.Source = "its "+verb(r.Command)+" cannot get through", Fault, sourceOf(r.Source)
		return f
	}
	f.Kind = int(r.Kind)
	f.Role, f.Label, f.Reply, f.Source = r.role(), label(setup, r.Event, r.servers), plain(setup, r.Reply), sourceOf(r.Source)
	for _, w := range slices.Sorted(slices.Values(r.others)) {
		f.Others = append(f.Others, int(w))
	}
	switch {
	case r.Kind.IsCommand():
		f.Command = fullCommand(setup, r.Command)
	case r.noLock:
		f.Label = "goes in, with no lock"
	case r.Kind == history.Ended:
		f.Label += fmt.Sprintf(": %s is %d", setup.DataKey, r.Number)
	}
	if r.Issued != "" {
		f.Reply = r.Issued
	}
	if words, failed := failures[r.failure.Kind]; failed {
		f.Failure, f.Mark = string(r.failure.Kind), r.fill(words.mark)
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
		"{w} removes the lock, but it was {victim}'s.",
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
}

// captions are for the kinds of event that need only fill. Any other kind gets
// the words that package history has for it.
var captions = map[history.Kind]string{
	history.Locked:       "{w}'s Lock returns. From here on, it believes that it holds the lock.",
	history.LockFailed:   "{w}'s Lock returns an error. It will try again.",
	history.GaveUp:       "{w} checks, finds that it has lost the lock, and does not write.",
	history.UnlockFailed: "{w}'s Unlock returns an error.",
	history.Message:      "Redis wakes {w} with a message.",
	history.Crashed:      "{w} crashes. It will never unlock.",
	history.Hung:         "{w} hangs. Its work never ends, but its process and its timers live on.",
	history.Stalled:      "{w} is cut off. Nothing gets through to Redis or back.",
	history.Delayed:      "{w}'s next command is held up on its way to Redis.",
	history.Lost:         "{w}'s command never reaches Redis, and its connection breaks.",
	history.Dropped:      "Redis ran {w}'s command, but the reply is lost.",
	history.Forgot:       "Redis fails over to a replica that never heard of {w}'s lock. Nobody tells {w}.",
	history.Resumed:      "{w} gets through to Redis again, and goes on where it left off.",
	history.Ended:        "The race ends with the counter at {n}.",
	history.Stuck:        "Nothing moves any more.",
	history.Livelocked:   "The lock keeps changing hands, but no write lands: a livelock.",
}

// fill puts in the step's worker {w}, its number {n}, the {victim} of its
// failure, and the lock's {owner} after it.
func (s *step) fill(text string) string {
	return strings.NewReplacer("{w}", s.Worker.String(), "{n}", strconv.FormatInt(s.Number, 10),
		"{victim}", s.failure.Victim.String(), "{owner}", s.lock.owner().String()).Replace(text)
}

// caption says what a row means. It goes by what the step did to Redis, not by
// the command's name, so it holds for any lock.
func (r *row) caption(setup history.Setup) string {
	switch {
	case r.aside == works:
		return fmt.Sprintf("%s works for %s. The lease is %s.", r.Worker, Duration(setup.Work), Duration(setup.Lease))
	case r.aside == getsNoReply:
		return r.fill("{w} sends a command, but {w} is cut off, and so is everything in its process. Redis hears nothing.")
	case len(r.others) > 0:
		return fmt.Sprintf("%d workers wait for the lock. This is the first of %d such steps.", len(r.others)+1, r.times)
	case r.times > 1:
		return r.step.caption(setup) + fmt.Sprintf(" That happens %d times.", r.times)
	case r.heldBack:
		return r.step.caption(setup) + " The command was sent at " + Clock(r.Sent) + "."
	default:
		return r.step.caption(setup)
	}
}

func (s *step) caption(setup history.Setup) string {
	switch {
	case s.failure.Kind != "":
		return s.fill(failures[s.failure.Kind].caption)
	case s.noLock:
		return s.fill("{w} goes in without asking Redis for a lock.")
	case s.Kind == history.Served:
		return s.served(setup)
	case s.Kind.IsCommand():
		return s.counted()
	case s.Kind == history.Expired:
		return s.expired()
	case captions[s.Kind] != "":
		return s.fill(captions[s.Kind])
	}
	words := Label(setup, s.Event)
	if rest, isIts := strings.CutPrefix(words, "its "); isIts {
		return fmt.Sprintf("%s's %s.", s.Worker, rest)
	}
	return fmt.Sprintf("%s %s.", s.Worker, words)
}

func (s *step) served(setup history.Setup) string {
	w, was, is, where := s.Worker, s.was(), s.is(), s.where()
	switch {
	case !was.Exists() && is.Exists():
		return fmt.Sprintf("%s sets the lock key%s, %s.", w, where, s.life())
	case was.Exists() && !is.Exists():
		return fmt.Sprintf("%s deletes the lock%s, which is free again.", w, where)
	case was.Owner != is.Owner:
		return fmt.Sprintf("%s's command makes the lock%s %s.", w, where, whose(is))
	case s.role() == Renewal:
		return fmt.Sprintf("%s renews the lease%s: the TTL is back at %s.", w, where, Duration(is.TTL(s.At)))
	case s.writesLock():
		return fmt.Sprintf("%s writes to the lock key%s, and leaves it %s.", w, where, s.life())
	case was.Expires != is.Expires:
		return fmt.Sprintf("%s leaves the lock key%s %s.", w, where, s.life())
	case s.subscribes():
		return fmt.Sprintf("%s subscribes, so that Redis can wake it.", w)
	case s.in(history.Locking) && is.Exists() && is.Owner != w:
		return fmt.Sprintf("%s wants the lock%s, but it is %s.", w, where, whose(is))
	case len(s.Changes) > 0:
		return s.changedOtherKey(setup)
	case is.Owner == w:
		return fmt.Sprintf("%s asks Redis. At this instant, the lock%s is still its own.", w, where)
	default:
		return fmt.Sprintf("%s's command changes nothing. The lock%s is %s.", w, where, whose(is))
	}
}

func (s *step) changedOtherKey(setup history.Setup) string {
	change := s.Changes[0]
	name, value := plain(setup, change.After.Name), plain(setup, content(change.After))
	last, _ := strconv.Atoi(content(change.Before)) // a key that is not there counts as 0
	switch {
	case !change.After.Exists():
		return fmt.Sprintf("%s deletes %s.", s.Worker, name)
	case s.in(history.Locking) && value == strconv.Itoa(last+1):
		return fmt.Sprintf("%s draws the number %s from the counter %s.", s.Worker, value, name)
	default:
		return fmt.Sprintf("%s sets %s to %s.", s.Worker, name, value)
	}
}

func (s *step) counted() string {
	switch {
	case s.Refused && s.Kind == history.Read:
		return s.fill("The store refuses {w}'s read: it has already seen a fence that high.")
	case s.Refused:
		return s.fill("The store refuses {w}'s write: another holder has come since {w} read.")
	case s.Kind == history.Read:
		return s.fill("{w} reads the counter: {n}.")
	case s.Issued != "":
		return s.fill("{w} writes {n}, and issues " + s.Issued + ".")
	default:
		return s.fill("{w} writes {n} to the counter.")
	}
}

func (s *step) expired() string {
	switch owner := s.was().Owner; {
	case s.is().Exists() || owner == history.Nobody:
		return "A key's TTL runs out, and Redis deletes it."
	case s.workers[owner].Phase == history.Holding:
		return fmt.Sprintf("The TTL runs out, and Redis deletes %s's lock%s. %[1]s is still inside.", owner, s.where())
	default:
		return fmt.Sprintf("The TTL runs out, and Redis deletes %s's lock%s.", owner, s.where())
	}
}

func (s *step) life() string {
	if s.is().Expires == 0 {
		return "with no TTL"
	}
	return "with " + Duration(s.is().TTL(s.At)) + " to live"
}

func (s *step) where() string {
	switch {
	case len(s.lock) == 1:
		return ""
	case len(s.servers) == 1:
		return " on server " + serverNumbers(s.servers, "")
	default:
		return " on servers " + list(strings.Fields(serverNumbers(s.servers, " ")))
	}
}

func whose(lock analysis.Holding) string {
	switch {
	case !lock.Exists():
		return "free"
	case lock.Owner == history.Nobody:
		return "nobody's"
	default:
		return lock.Owner.String() + "'s"
	}
}
