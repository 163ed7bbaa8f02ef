//go:build exercises

package judge_test

const (
	deferUnlock = "defer func() { err = errors.Join(err, mutex.Unlock(context.WithoutCancel(ctx))) }()"
	deferCommit = "defer func() { err = errors.Join(err, tx.Commit(ctx)) }()"
	losesASale  = "NOT YET: no order of two requests.*lost update"
	lockName    = `fmt.Sprintf("%s:%s", table, subject)`
)

var commitAnswers = []answer{
	right("commits at the end", swap(deferCommit, ""), swap("return nil", "return tx.Commit(ctx)")),
	right("one deferred function for both", swap(deferUnlock, ""), swap("tx.Commit(ctx))", "tx.Commit(ctx), mutex.Unlock(ctx))")),
	right("begins before it locks", swap("tx := shop.Begin(order.Product)", ""), swap("mutex :=", "tx := shop.Begin(order.Product); mutex :=")),
	right("drops Unlock's error", swap(deferUnlock, "defer mutex.Unlock(ctx)")),

	wrong("one deferred function, in the old order", losesASale, swap(deferUnlock, ""), swap("tx.Commit(ctx))", "mutex.Unlock(ctx), tx.Commit(ctx))")),
	wrong("locks again to commit", losesASale, swap(deferCommit, ""),
		swap("return nil", "mutex.Unlock(ctx); if err := mutex.Lock(ctx); err != nil { return err }; return tx.Commit(ctx)")),
	wrong("commits in a goroutine", "count of tea is 0|"+losesASale, swap(deferCommit, "defer func() { go tx.Commit(ctx) }()")),
	wrong("never commits", "count of tea is 0", swap(deferCommit, "")),
	wrong("never unlocks", "still held", swap(deferUnlock, "")),
	wrong("unlocks only on success", "GET is lost.*still held", swap(deferUnlock, ""), swap(deferCommit, ""),
		swap("return nil", "return errors.Join(tx.Commit(ctx), mutex.Unlock(ctx))")),
	wrong("drops Commit's error", "Commit failed, but Sell reported success", swap(deferCommit, "defer tx.Commit(ctx)")),
	wrong("goes on without the lock", "Lock failed, but Sell changed the count", swap("err != nil {", "false {")),
}

var keyAnswers = []answer{
	right("the product alone", swap(lockName, "subject")),
	right("a name in hexadecimal", swap(lockName, `fmt.Sprintf("%s:%x", table, subject)`)),

	wrong("one lock for the shop", `Both take the lock "sales"`, swap(lockName, "table")),
	wrong("the customer", losesASale, swap(`"sales", order.Product`, `"sales", order.Customer`)),
	wrong("the product, then the customer", losesASale, swap(`"sales", order.Product`, `"sales", order.Product+":"+order.Customer`)),
	wrong("a new name for each request", losesASale, swap(lockName, "subject + rand.Text()")),
	wrong("no lock", losesASale, body("withLock", "return work()")),
}
