package levels

import (
	"github.com/lockrace/lockrace/race_harness/internal/analysis"
	"github.com/lockrace/lockrace/race_harness/internal/game"
	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/schedule"
)

func rules(goal analysis.Kind, means ...schedule.Kind) game.Rules {
	return game.Rules{Workers: 2, Goals: []analysis.Kind{goal}, Means: means}
}

var runA, runB, wait = game.Run.On(0), game.Run.On(1), game.Wait.On(history.Nobody)

// All lists the levels in the order of the course.
var All = []Level{
	{
		Name: "lost-update", Title: "The lost update", Lock: "none", Rules: rules(analysis.LostUpdate),
		Goal: "Make both workers add 1, and leave the counter at 1.",
		Intro: "A and B each read the counter (the key test), add 1 and write it back. There is no lock. " +
			"You decide whose command Redis runs next.",
		Hints: []string{
			"A worker writes what it has read, plus 1. What if both have read the same number?",
			"Let both workers run their GET before either runs its SET.",
		},
		Lesson: "Both read 0, so both wrote 1, and one update is lost. " +
			"A lock is there to keep others out between a worker's read and its write.",
	},
	{
		Name: "dead-holder", Title: "The dead holder", Lock: "v1-bare", Rules: rules(analysis.Deadlock, schedule.Crash),
		Goal: "Make one worker wait for ever.",
		Intro: "SETNX creates the key only if it does not exist. The worker that creates it holds the lock, " +
			"and deletes the key when it is done. You may crash a worker.",
		Hints: []string{
			"Only the holder ever deletes the key.",
			"Let A take the lock. Crash A, then let time pass.",
		},
		Lesson: "The key has no expiry, and the only worker that would delete it is dead. " +
			"Every lock needs a lease: a time after which it counts as free.",
	},
	{
		Name: "fast-clock", Title: "The fast clock", Lock: "v1", Rules: rules(analysis.LostUpdate, schedule.Skew),
		Goal: "Lose an update, with nothing but a wrong clock.",
		Intro: "The lock's value is now a deadline. A waiter reads it, and takes the lock over if the deadline has passed. " +
			"You may set a worker's clock ahead (skew), before its first move.",
		Hints: []string{
			"Whose clock decides that the deadline has passed?",
			"Skew B's clock. Let A take the lock and read the counter. Then run B until it has read the counter too, and let both write.",
		},
		Lesson: "By the fast clock the deadline had passed, so that worker took a lock that was in use. " +
			"Only one clock should decide when a lease ends: the one in Redis.",
	},
	{
		Name: "wrong-lock", Title: "The wrong lock", Lock: "v2", Rules: rules(analysis.ForeignDelete, schedule.Stall, schedule.Crash),
		Goal: "Make one worker delete the other's lock.",
		Intro: "Redis now removes the lock by itself after one second, the lease. Unlock is a plain DEL. " +
			"You may stall a worker: nothing gets through to it or from it while time passes.",
		Hints: []string{
			"DEL does not ask whose lock it deletes. How could the lock change hands while A still has its DEL to run?",
			"Run A until its next command is DEL. Stall it, and let time pass. Let B take the lock, then run A.",
		},
		Lesson: "The first holder's lease had ended, so its DEL removed the next holder's lock. Now a third worker could walk in. " +
			"The lock must say whose it is.",
	},
	{
		Name: "check-then-delete", Title: "Check, then delete", Lock: "v3", Rules: rules(analysis.ForeignDelete, schedule.Stall, schedule.Crash),
		Goal: "Make one worker delete the other's lock, although it checks first.",
		Intro: "The lock's value is its owner's random token, shown here as <A> or <B>. " +
			"Unlock reads the lock, and deletes it only if it finds its own token.",
		Hints: []string{
			"The check and the delete are two commands. Anything can happen between two commands.",
			"Run A until it has read its own token back and its next command is DEL. Stall it there.",
		},
		Lesson: "The check was true when it was made, and false by the time of the DEL. " +
			"Redis must check and delete in one step.",
	},
	{
		Name: "outlive-the-lease", Title: "Outlive the lease", Lock: "v4", Rules: rules(analysis.LostUpdate, schedule.Stall, schedule.Crash),
		Goal:  "Lose an update, although the unlock is now safe.",
		Intro: "Unlock is now one script that checks and deletes, so nobody can delete another's lock. Is the counter safe?",
		Hints: []string{
			"When a lease ends, nobody tells the holder.",
			"Stall A between its GET and its SET, and let time pass. Let B read and write, then run A.",
		},
		Lesson: "The lease ended in the middle of the work, and the holder went on as if it still had the lock. " +
			"A safe unlock does not protect the work before it.",
	},
	{
		Name: "silence-the-watchdog", Title: "Silence the watchdog", Lock: "v5", Rules: rules(analysis.LostUpdate, schedule.Stall, schedule.Slow, schedule.Crash),
		Goal: "Lose an update against the watchdog.",
		Intro: "While a worker holds the lock, its watchdog renews the lease three times a second. " +
			"Make a holder slow, and you can watch it do so.",
		Hints: []string{
			"The watchdog lives in the holder's process, and uses the holder's network.",
			"Stall A between its GET and its SET: its renewals are held up too. Let time pass, let B read and write, then run A.",
		},
		Lesson: "What stops the holder stops its watchdog too. Redis cannot tell a paused holder from a dead one, " +
			"so no lease can keep a paused holder from writing late.",
	},
	{
		Name: "two-inside", Title: "Two inside", Lock: "v5-fenced", Rules: rules(analysis.Overlap, schedule.Stall, schedule.Crash),
		Goal: "Make both workers believe that they hold the lock, at the same time.",
		Intro: "Each holder now draws a rising number, its fence, and sends it with every read and write of the counter. " +
			"Does that keep a second worker out?",
		Hints: []string{
			"The fence changes nothing about how the lock expires.",
			"Run A until it has the lock. Stall it, let time pass, and run B.",
		},
		Lesson: "A fence does not keep anyone out: both workers are inside. " +
			"Whatever they do outside the store, such as sending an email, happens twice.",
	},
	{
		Name: "beat-the-fence", Title: "Beat the fence", Lock: "v5-fenced",
		Rules: rules(analysis.LostUpdate, schedule.Stall, schedule.Crash, schedule.Drop, schedule.Forget),
		Goal:  "Lose an update, by any means.",
		Intro: "The store remembers the highest fence that has read the counter. " +
			"You may stall, crash, drop a reply, or have Redis forget a lock.",
		Hints: []string{
			"Try what beat the watchdog: stall A between its read and its write.",
			"Watch the store's answer when A's write arrives after B's read.",
		},
		Lesson: "This level cannot be won. To lose an update, someone must read between another's read and write. " +
			"But the store lets them read only with a higher fence, and from then on it refuses the first reader's write. That worker starts over.",
		BestTry: []game.Action{runA, runA, runA, wait, runB, runB, runB, runB, runA},
	},
	{
		Name: "failover", Title: "The failover", Lock: "v5", Rules: rules(analysis.LostUpdate, schedule.Forget),
		Goal: "Lose an update, with every worker healthy and on time.",
		Intro: "Redis answers first and copies to its replica later. If the replica takes over in between, the lock is gone. " +
			"You may have Redis forget a holder's lock.",
		Hints: []string{
			"A holder learns that its lock is gone only at its next renewal.",
			"Let A take the lock and read. Have Redis forget A's lock. Let B take the lock and read, then let both write.",
		},
		Lesson: "No lease ran out and no worker was late, yet Redis granted the lock twice. " +
			"A lock is only as durable as the server that holds it.",
	},
}
