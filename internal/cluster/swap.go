package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// After a collision, a swap waits for a random time within a growing window. The first has room
// for about a hundred writers: a narrower one only makes them collide again.
const (
	firstSwapWindow = 800 * time.Millisecond
	maxSwapWindow   = 10 * time.Second
)

// Swap replaces one value of a ConfigMap. An empty value stands for a missing key.
type Swap struct {
	Annotation    bool
	Key, Old, New string
}

// Swap makes all the swaps, or fails with ErrConflict if any key's value is not Old. It leaves in seen
// what was stored. Changes to other keys only delay it.
//
// A JSON Patch could say the same in one call. But the API server retries colliding patches itself, with
// no pause, so that a burst costs it the square of its size. A stale update fails at once.
func (s *Session) Swap(ctx context.Context, seen *corev1.ConfigMap, swaps []Swap) error {
	window := firstSwapWindow
	for current := seen; ; {
		next, matches := swapped(current, swaps)
		if !matches {
			return fmt.Errorf("%s/%s: writing: %w", Namespace, seen.Name, ErrConflict)
		}
		err := s.Update(ctx, next)
		if err == nil {
			*seen = *next
		}
		// Whoever carries many swaps has others waiting for it, and goes sooner.
		if !errors.Is(err, ErrConflict) || !Sleep(ctx, rand.N(window)/time.Duration(len(swaps))) {
			return err
		}
		window = min(window*4/3, maxSwapWindow)
		if current, err = s.Get(ctx, seen.Name); err != nil {
			return err
		}
	}
}

func swapped(current *corev1.ConfigMap, swaps []Swap) (next *corev1.ConfigMap, matches bool) {
	if current == nil {
		return nil, false
	}
	next = current.DeepCopy()
	if next.Data == nil {
		next.Data = map[string]string{}
	}
	if len(next.ManagedFields) > 0 {
		// Tracking a manager for each key would slow every write. Once cleared, it stays off.
		next.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	for _, swap := range swaps {
		values := next.Data
		if swap.Annotation {
			values = next.Annotations
		}
		if values[swap.Key] != swap.Old {
			return nil, false
		}
		if delete(values, swap.Key); swap.New != "" {
			values[swap.Key] = swap.New
		}
	}
	return next, true
}
