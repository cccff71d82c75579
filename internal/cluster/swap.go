package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// swapPause is a random wait after a collision. The busier the server, the longer the failed try took,
// so that measures the crowd. The numbers were tuned with the benchmark.
func swapPause(collisions int, lastTry time.Duration) time.Duration {
	const (
		triesPerWindow = 12
		maxFirstWindow = 1200 * time.Millisecond
		// A few collisions are bad luck. More mean that the window is too narrow.
		unlucky   = 6
		growth    = 1.8
		maxWindow = 10 * time.Second
	)
	window := float64(min(triesPerWindow*lastTry, maxFirstWindow)) * math.Pow(growth, float64(max(0, collisions-unlucky)))
	return time.Duration(rand.Float64() * min(window, float64(maxWindow)))
}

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
	current, started := seen, time.Now()
	for collisions := 0; ; collisions++ {
		next, matches := swapped(current, swaps)
		if !matches {
			return fmt.Errorf("%s/%s: writing: %w", Namespace, seen.Name, ErrConflict)
		}
		err := s.Update(ctx, next)
		if err == nil {
			*seen = *next
		}
		// Whoever carries many swaps has others waiting for it, and goes sooner.
		if !errors.Is(err, ErrConflict) || !Sleep(ctx, swapPause(collisions, time.Since(started))/time.Duration(len(swaps))) {
			return err
		}
		started = time.Now()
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
