package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/history"
)

type form struct {
	analysis.Cause
	analysis.Form
}

// reasons has a clause for each cause, and for each of its other forms.
var reasons = map[form]string{
	{analysis.NoLock, 0}:                            "{holder}'s Lock wrote nothing that could keep {by} out",
	{analysis.NoExpiry, 0}:                          "{holder} never frees its lock, and the key has no TTL",
	{analysis.NoExpiry, analysis.TTLRemoved}:        "{by}'s {command} took the TTL off the lock, and nobody ever frees it",
	{analysis.NoExpiry, analysis.OwnTTL}:            "{by}'s {command} took the TTL off its own lock, and nobody ever frees it",
	{analysis.FalseGrant, 0}:                        "{by}'s Lock succeeded although Redis had not granted it the lock",
	{analysis.FalseGrant, analysis.NoLonger}:        "{by}'s Lock succeeded although its lock was gone by then",
	{analysis.FalseGrant, analysis.Minority}:        "{by}'s Lock succeeded without a majority of the servers",
	{analysis.ForcedEntry, 0}:                       "{by} took the lock while {holder}'s was there and alive",
	{analysis.RemovedByWaiter, 0}:                   "{by} removed {holder}'s lock, although that was alive and {by} was not releasing one of its own",
	{analysis.RemovedByWaiter, analysis.OwnLock}:    "{by}'s {command} removed its own lock before it had called Unlock",
	{analysis.ClientClock, analysis.ByOrder}:        "{by} came after {holder}, but its timestamp was no later and put it first",
	{analysis.ClientClock, 0}:                       "{by}'s fast clock said that {holder}'s lease was over",
	{analysis.ClientClock, analysis.SlowClock}:      "{holder}'s slow clock made its own lease end too soon",
	{analysis.SharedToken, 0}:                       "{by} has the same token as {holder}, so its check passed and it deleted {holder}'s lock",
	{analysis.SharedToken, analysis.InLock}:         "{by} has the same token as {holder}, and took {holder}'s lock for its own",
	{analysis.SharedToken, analysis.InRenewal}:      "{by} has the same token as {holder}, so its check passed and it renewed {holder}'s lock",
	{analysis.SharedToken, analysis.NextHold}:       "{by} uses one token for all its holds, so the late release of one removed the next",
	{analysis.UncheckedRelease, 0}:                  "{by}'s Unlock removed {holder}'s lock without checking whose it was",
	{analysis.UncheckedRelease, analysis.NextHold}:  "the late release of one of {by}'s holds removed its next, without a check",
	{analysis.UncheckedRelease, analysis.Ignored}:   "{by}'s Unlock read that the lock was {holder}'s, and removed it all the same",
	{analysis.SplitRelease, 0}:                      "the lock changed hands between {by}'s check and its delete, so {by} deleted {holder}'s",
	{analysis.SplitRelease, analysis.NextHold}:      "{by} locked again between its check and its delete, which removed that new lock",
	{analysis.ReleaseMisses, 0}:                     "{by}'s release ran, and removed nothing",
	{analysis.ReleaseMisses, analysis.NothingSent}:  "{by}'s Unlock sent nothing to Redis",
	{analysis.UncheckedRenewal, 0}:                  "{by}'s renewal changed {holder}'s lock without checking whose it was",
	{analysis.UncheckedRenewal, analysis.InLock}:    "each of {by}'s tries extended {holder}'s lock",
	{analysis.UncheckedRenewal, analysis.Ignored}:   "{by}'s renewal read that the lock was {holder}'s, and changed it all the same",
	{analysis.UncheckedRenewal, analysis.OwnTry}:    "each try wrote the lock anew, and the next found it taken",
	{analysis.UncheckedRenewal, analysis.NextHold}:  "a late renewal of one of {by}'s holds overwrote its next, without a check",
	{analysis.SplitRenewal, analysis.NextHold}:      "{by} locked again between its check and its renewal, which overwrote that new lock",
	{analysis.SplitRenewal, 0}:                      "the lock changed hands between {by}'s check and its renewal, so {by} changed {holder}'s",
	{analysis.LeaseTooLong, 0}:                      "{holder} never frees its lock, and the key's TTL is {span}, which is over 100 leases",
	{analysis.LeaseTooShort, 0}:                     "{holder}'s lease ran out while it was still working",
	{analysis.LeaseTooShort, analysis.Early}:        "{holder}'s lock ran out after {span}, which is less than the lease",
	{analysis.PausedHolder, 0}:                      "{holder}'s lease ran out while it was cut off",
	{analysis.PausedHolder, analysis.Hung}:          "{holder}'s lease ran out while it hung",
	{analysis.LockForgotten, 0}:                     "Redis forgot {holder}'s lock",
	{analysis.EndlessRenewal, 0}:                    "{holder} makes no progress, but its lease is renewed for ever",
	{analysis.EndlessRenewal, analysis.InLock}:      "that lock never ran out",
	{analysis.EndlessRenewal, analysis.AfterUnlock}: "{holder} went on renewing its lease after its Unlock had returned",
	{analysis.UnlockWithoutLock, 0}:                 "{by} called Unlock although it had not got the lock",
	{analysis.LockBypassed, 0}:                      "{by} wrote without taking the lock",
	{analysis.LockBypassed, analysis.LockFailed}:    "{by} went on although its Lock had failed",
	{analysis.DifferentKeys, 0}:                     "{holder} and {by} locked different keys for the same data",
	{analysis.EarlyUnlock, 0}:                       "{by} unlocked before its write had reached the store",
	{analysis.EarlyRead, 0}:                         "{by} read the counter before it had the lock",
}

// Reason says what happened, as a clause: "A's lease ran out while it was cut
// off". For an unknown cause it says nothing.
func Reason(r analysis.Reason) string {
	return strings.NewReplacer("{holder}", cmp.Or(r.Holder.String(), "the holder"), "{by}", r.By.String(),
		"{command}", Verb(r.Event), "{span}", Duration(r.Span)).Replace(reasons[form{r.Cause, r.Form}])
}

// explain says what went wrong in some rows, and why. It gives each cause once.
func explain(setup history.Setup, failed []*row) string {
	var (
		sentences []string
		given     []analysis.Cause
	)
	for _, row := range failed {
		var clauses []string
		for _, reason := range row.Failure.Reasons {
			if reason.Cause != analysis.Unknown && !slices.Contains(given, reason.Cause) {
				clause := Reason(reason)
				if setup.Commits {
					clause = strings.Replace(clause, "its write", "its commit", 1)
				}
				clauses, given = append(clauses, clause), append(given, reason.Cause)
			}
		}
		kind, last := row.Failure.Kind, row.Failure.Reasons[len(row.Failure.Reasons)-1]
		why, result := strings.Join(clauses, ", and then "), row.fill(setup, failures[kind].result)
		switch {
		case why == "" && sentences != nil && last.Cause != analysis.Unknown:
			why = "as a result, " + result
		case why == "":
			why = result
		case last.Cause == analysis.Unknown:
			why += ", and then " + result
		case kind != analysis.ForeignDelete && kind != analysis.ForeignRenewal: // whose last reason is that very command
			why += ", so " + result
		}
		sentences = append(sentences, strings.ToUpper(why[:1])+why[1:]+".")
	}
	return strings.Join(sentences, " ")
}
