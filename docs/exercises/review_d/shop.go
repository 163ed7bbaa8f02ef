// Package exercise is call site D to review.
// Its task is in README.md.
//
//	go test ./docs/exercises/review_d
package exercise

import (
	"context"
	"errors"

	"github.com/lockrace/lockrace/docs/exercises/internal/kit"
)

// Sell counts one sale.
func Sell(ctx context.Context, shop kit.Shop, order kit.Order) (err error) {
	mutex := shop.Mutex("sales:" + order.Product)
	if err := mutex.Lock(ctx); err != nil {
		return err
	}

	tx := shop.Begin(order.Product)
	defer func() { err = errors.Join(err, tx.Commit(ctx)) }()
	defer func() { err = errors.Join(err, mutex.Unlock(context.WithoutCancel(ctx))) }()

	sold, err := tx.Read(ctx)
	if err != nil {
		return err
	}
	tx.Write(sold + 1)
	return nil
}
