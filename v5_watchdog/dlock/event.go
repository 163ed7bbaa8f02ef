package dlock

import (
	"context"
	"log/slog"
	"time"
)

// An Event is something that happened to a lock. See [WithHook].
type Event struct {
	Kind     EventKind
	Name     string // the lock's, without the Client's prefix
	Duration time.Duration
	Err      error
}

// An EventKind says what an [Event] reports. Its text suits a metric's label.
type EventKind string

// Every acquisition reports EventWaited. One that succeeded later reports
// either EventHeld or EventLost. Re-entry reports nothing.
const (
	// EventWaited: an acquisition took Duration, and failed if Err is set.
	EventWaited EventKind = "waited"
	// EventRenewed: a renewal took Duration, and failed if Err is set.
	EventRenewed EventKind = "renewed"
	// EventHeld: the lock was unlocked after Duration. If Err is set, Redis
	// did not confirm it.
	EventHeld EventKind = "held"
	// EventLost: the lock was lost after Duration, for the reason in Err.
	EventLost EventKind = "lost"
)

func (event Event) log(logger *slog.Logger) {
	level := slog.LevelDebug
	if event.Err != nil && event.Kind != EventWaited {
		level = slog.LevelWarn
	}
	attrs := []slog.Attr{slog.String("lock", event.Name), slog.Duration("duration", event.Duration)}
	if event.Err != nil {
		attrs = append(attrs, slog.Any("error", event.Err))
	}
	logger.LogAttrs(context.Background(), level, "dlock: "+string(event.Kind), attrs...)
}
