// Package reconcile runs the write protocol: read aws-auth, read the ledger, plan,
// store the record, write aws-auth, settle the record. It decides nothing about entries.
package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"cfn-aws-auth/internal/awsauth"
	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
)

// The two ConfigMaps.
const (
	AuthName   = "aws-auth"
	LedgerName = "aws-auth-claims"
)

// Store is the ConfigMap calls of a cluster.Session.
type Store interface {
	Get(ctx context.Context, name string) (*corev1.ConfigMap, error)
	CreateEmpty(ctx context.Context, name string) error
	Update(ctx context.Context, configMap *corev1.ConfigMap) error
	Swap(ctx context.Context, seen *corev1.ConfigMap, swaps []cluster.Swap) error
}

// Cache keeps the last reading of aws-auth between invocations. It is used only for identical text.
type Cache = atomic.Pointer[awsauth.Document]

// Reconciler serves one invocation.
type Reconciler struct {
	Store  Store
	Limits mapping.Limits
	// ManagedCompute is cluster.Cluster's.
	ManagedCompute func(context.Context) (map[string][]mapping.Compute, error)
	Cache          *Cache
	// Sleep is cluster.Sleep.
	Sleep func(context.Context, time.Duration) bool
	// UndoGrace is how long after its context's deadline a failed Apply may go on undoing.
	UndoGrace time.Duration

	// tokens replaces the random source, so that a test can replay an invocation.
	tokens func() string

	managed    map[string][]mapping.Compute
	managedErr error
	askedEKS   bool
}

// errAgain starts the next round without a pause.
var errAgain = errors.New("aws-auth or the ledger has just changed")

func (r *Reconciler) newToken() string {
	if r.tokens != nil {
		return r.tokens()
	}
	return rand.Text()[:10]
}

// retry runs rounds until one has an answer, or ctx ends.
func (r *Reconciler) retry(ctx context.Context, round func(context.Context) error) error {
	pause := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Jitter: 2, Steps: 100, Cap: 2 * time.Second}
	var last error
	var failingSince time.Time
	for {
		started := time.Now()
		err := round(ctx)
		var passing *cluster.Passing
		switch {
		case errors.Is(err, errQueued):
			pause.Duration = max(pause.Duration, queueTime)
		case errors.As(err, &passing):
			if failingSince.IsZero() {
				failingSince = started
			}
			if ctx.Err() != nil && last != nil {
				return timedOut(last) // this round was only cut short
			}
			if time.Since(failingSince) > passing.Patience {
				return err
			}
		case errors.Is(err, errAgain) && !errors.Is(last, errAgain):
			last = err
			continue
		case errors.Is(err, errAgain), errors.Is(err, cluster.ErrConflict):
			failingSince = time.Time{}
		default:
			return err
		}
		if last = err; !r.Sleep(ctx, pause.Step()) {
			return timedOut(last)
		}
	}
}

func timedOut(last error) error {
	if passing := (*cluster.Passing)(nil); errors.As(last, &passing) {
		return last
	}
	return fmt.Errorf("time ran out while trying again (%w). Look for a tool that rewrites aws-auth in a loop, and deploy again", last)
}
