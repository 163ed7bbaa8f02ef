package analysis

import (
	"slices"

	"github.com/lockrace/lockrace/race_harness/internal/history"
)

// A Kind is a way for a lock to fail.
type Kind string

// The kinds of failure.
const (
	// LostUpdate: a write undid another, because its holder's read was stale.
	LostUpdate Kind = "lost_update"
	// ForeignDelete: a command removed a lock that was another worker's, or
	// overwrote the token of a worker that was inside.
	ForeignDelete Kind = "foreign_delete"
	// Deadlock: workers wait in Lock, nothing has moved for five leases, and no
	// key will expire within a hundred.
	Deadlock Kind = "deadlock"
	// Overlap: a Lock succeeded while another worker thought it held the lock.
	// It is how harm begins, but need not end in any.
	Overlap Kind = "overlap"
)

// A property is something that a lock promises. Its kind is the failure to keep it.
type property struct {
	kind    Kind
	harmful bool
	// brokenBy says whether an event breaks the property, given those before it.
	brokenBy func(*Judge, history.Event) (by, victim history.Worker, broken bool)
	count    func(*Verdict)
}

// properties has a row for each kind of failure, the harmful ones first.
var properties = []property{
	{LostUpdate, true, (*Judge).losesUpdate, func(*Verdict) {}}, // one write can undo many, so they are counted at the end
	{ForeignDelete, true, (*Judge).deletesForeignLock, func(v *Verdict) { v.ForeignDeletes++ }},
	{Deadlock, true, (*Judge).deadlocks, func(v *Verdict) { v.Deadlocked = true }},
	{Overlap, false, (*Judge).overlaps, func(v *Verdict) { v.Overlaps++ }},
}

func (j *Judge) losesUpdate(e history.Event) (by, victim history.Worker, broken bool) {
	return e.Worker, j.lastWriter, e.Wrote() && j.verdict.Writes > 0 && e.Number <= j.counter
}

func (j *Judge) deletesForeignLock(e history.Event) (by, victim history.Worker, broken bool) {
	return e.Worker, j.owners.victim, j.owners.victim != history.Nobody
}

func (j *Judge) deadlocks(e history.Event) (by, victim history.Worker, broken bool) {
	if e.Kind != history.Stuck {
		return 0, 0, false
	}
	victim = history.Nobody
	if len(j.waiting) > 0 {
		victim = j.waiting[0]
	}
	return j.Lock(j.setup)[0].Owner, victim, true
}

func (j *Judge) overlaps(e history.Event) (by, victim history.Worker, broken bool) {
	if e.Kind != history.Locked || len(j.inside) == 0 {
		return 0, 0, false
	}
	return e.Worker, j.inside[len(j.inside)-1], true
}

// Kinds lists the kinds of failure, the harmful ones first.
var Kinds = func() (kinds []Kind) {
	for _, p := range properties {
		kinds = append(kinds, p.kind)
	}
	return kinds
}()

// Harmful reports whether a failure of this kind makes a race not OK.
func (k Kind) Harmful() bool {
	return slices.ContainsFunc(properties, func(p property) bool { return p.kind == k && p.harmful })
}
