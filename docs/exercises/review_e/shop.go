// Package exercise is call site E to review.
// Its task is in README.md.
//
//	go test ./docs/exercises/review_e
package exercise

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockrace/lockrace/docs/exercises/internal/kit"
)

// Sell counts one sale.
func Sell(ctx context.Context, shop kit.Shop, order kit.Order) error {
	return withLock(ctx, shop, "sales", order, func() error {
		tx := shop.Begin(order.Product)
		sold, err := tx.Read(ctx)
		if err != nil {
			return err
		}
		tx.Write(sold + 1)
		return tx.Commit(ctx)
	})
}

// withLock runs work while it holds the lock on one subject in a table.
func withLock(ctx context.Context, shop kit.Shop, table string, subject any, work func() error) (err error) {
	mutex := shop.Mutex(fmt.Sprintf("%s:%v", table, subject))
	if err := mutex.Lock(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mutex.Unlock(context.WithoutCancel(ctx))) }()
	return work()
}
