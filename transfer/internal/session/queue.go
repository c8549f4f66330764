package session

import (
	"context"
	"sync"
	"time"
)

// A Queue lets the goroutine that reads messages hand work to another without
// ever waiting. The protocol's limits bound its length. It is never closed.
type Queue[T any] struct {
	mu     sync.Mutex
	items  []T
	filled chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue[T any]() *Queue[T] {
	return &Queue[T]{filled: make(chan struct{}, 1)}
}

// Push adds an item at the end.
func (q *Queue[T]) Push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

// Empty reports whether nothing has been pushed since Drain last took items.
func (q *Queue[T]) Empty() bool {
	return len(q.filled) == 0
}

// Drain hands each item to use until ctx ends or a function fails. It calls
// idle, if that is not nil, when the queue has been empty for a moment.
func (q *Queue[T]) Drain(ctx context.Context, use func(T) error, idle func() error) error {
	const moment = 2 * time.Millisecond
	var quiet <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-quiet:
			if err := idle(); err != nil {
				return err
			}
			continue
		case <-q.filled:
		}
		q.mu.Lock()
		items := q.items
		q.items = nil
		q.mu.Unlock()
		for _, item := range items {
			if err := use(item); err != nil {
				return err
			}
		}
		if idle != nil {
			quiet = time.After(moment)
		}
	}
}
