package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"cfn-aws-auth/internal/awsauth"
	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
)

const settleAttempts = 3

// plan is one record's part in a round.
type plan struct {
	mapping.Outcome
	input mapping.Input
	key   string
	// stored is the record's text in the ledger, as far as this round knows.
	stored string
	// err is why the plan has no part in the write to aws-auth.
	err error
}

func (r *Reconciler) input(s *snapshot, record mapping.Record) mapping.Input {
	return mapping.Input{
		Record: record, Live: s.live, Limits: r.Limits, Block: s.blocks[record.Principal.ID()].annotation,
		Now: time.Now().UTC().Truncate(time.Second), Token: r.newToken(),
	}
}

func newPlan(s *snapshot, in mapping.Input) *plan {
	key := mapping.Key(in.Record.Principal)
	p := &plan{Outcome: mapping.Plan(in), input: in, key: key, stored: s.records[key]}
	p.err = p.Stuck
	return p
}

// fullPlan is newPlan that asks EKS, at most once an invocation, before node grants go.
func (r *Reconciler) fullPlan(ctx context.Context, s *snapshot, in mapping.Input) *plan {
	p := newPlan(s, in)
	if !p.AskEKS || p.Refusal != nil {
		return p
	}
	if !r.askedEKS {
		r.managed, r.managedErr = r.ManagedCompute(ctx)
		r.askedEKS = true
	}
	if p.err = r.managedErr; p.err != nil {
		return p
	}
	in.Managed, in.AskedEKS = r.managed[in.Record.Principal.ID()], true
	return newPlan(s, in)
}

func (p *plan) changesRecord() bool { return p.Record.Encode() != p.stored }

// batch is the plans that share one write to aws-auth, and the text that they make.
type batch struct {
	*snapshot
	plans []*plan
	next  *awsauth.Document
}

func newBatch(s *snapshot) *batch { return &batch{snapshot: s, next: s.live} }

// add takes in the plans that can be applied, and sets err on the others. It finds those by halving,
// since each try reads the whole result back.
func (b *batch) add(ctx context.Context, plans ...*plan) {
	plans = slices.DeleteFunc(slices.Clone(plans), func(p *plan) bool { return p.err != nil })
	if len(plans) == 0 {
		return
	}
	var changes []awsauth.Change
	for _, p := range slices.Concat(b.plans, plans) {
		changes = append(changes, p.Changes...)
	}
	switch next, err := b.live.Apply(changes); {
	case err == nil:
		b.plans, b.next = append(b.plans, plans...), next
	case len(plans) == 1 || ctx.Err() != nil:
		for _, p := range plans {
			p.err = err
		}
	default:
		b.add(ctx, plans[:len(plans)/2]...)
		b.add(ctx, plans[len(plans)/2:]...)
	}
}

// addWithdrawal tries again without a failed plan's repairs, which must not hold up taking access away.
func (r *Reconciler) addWithdrawal(ctx context.Context, b *batch, failed *plan) *plan {
	in := failed.input
	in.WithdrawOnly = true
	p := r.fullPlan(ctx, b.snapshot, in)
	b.add(ctx, p)
	return p
}

func (b *batch) changesText() bool { return b.next != b.live }

// prepare creates a missing ConfigMap that the round needs, and starts the round again.
// It starts empty: a create carries no version, so a stalled one with data could bring back old grants.
func (r *Reconciler) prepare(ctx context.Context, b *batch, toStore []*plan) error {
	var missing []string
	if b.auth == nil && b.changesText() {
		missing = append(missing, AuthName)
	}
	if b.ledger == nil && slices.ContainsFunc(toStore, (*plan).changesRecord) {
		missing = append(missing, LedgerName)
	}
	for _, name := range missing {
		if err := r.Store.CreateEmpty(ctx, name); err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return errAgain
	}
	return nil
}

// writeAhead stores the plans' records before aws-auth is touched.
func (r *Reconciler) writeAhead(ctx context.Context, s *snapshot, plans []*plan) error {
	return r.swap(ctx, s, plans, func(p *plan) mapping.Record { return p.Record })
}

func (r *Reconciler) swap(ctx context.Context, s *snapshot, plans []*plan, record func(*plan) mapping.Record) error {
	var swaps []cluster.Swap
	byKey := map[string]*plan{}
	for _, p := range plans {
		if text := record(p).Encode(); text != p.stored {
			swaps, byKey[p.key] = append(swaps, cluster.Swap{Key: p.key, Old: p.stored, New: text}), p
		}
	}
	if len(swaps) == 0 {
		return nil
	}
	if err := r.Store.Swap(ctx, s.ledger, swaps); err != nil {
		return err
	}
	for _, swap := range swaps {
		byKey[swap.Key].stored = swap.New
	}
	return nil
}

func isPending(p *plan) bool { return p.Record.Pending != "" }

// write puts the batch into aws-auth at the version that was read. A pending record is written for
// even when the text is right, so that any stalled writer with an older record conflicts.
func (r *Reconciler) write(ctx context.Context, b *batch) error {
	if !b.changesText() && !slices.ContainsFunc(b.plans, isPending) {
		return nil
	}
	if b.auth == nil {
		// While aws-auth is still missing, no writer holds a version that can succeed.
		auth, err := r.Store.Get(ctx, AuthName)
		if auth != nil {
			return errAgain
		}
		return err
	}
	updated := *b.auth
	updated.Data, updated.Annotations = b.next.Data(), map[string]string{}
	maps.Copy(updated.Annotations, b.auth.Annotations)
	updated.Annotations[awsauth.Annotation] = b.next.AnnotationValue(r.newToken())
	if err := r.Store.Update(ctx, &updated); err != nil {
		return err
	}
	r.Cache.Store(b.next)
	return nil
}

// settle trims the pending records. One that has changed since is left to whoever changed it.
func (r *Reconciler) settle(ctx context.Context, b *batch) error {
	plans := slices.DeleteFunc(slices.Clone(b.plans), func(p *plan) bool { return !isPending(p) })
	for attempt := 1; ; attempt++ {
		err := r.swap(ctx, b.snapshot, plans, func(p *plan) mapping.Record { return p.Settled })
		var passing *cluster.Passing
		if retryable := errors.As(err, &passing) || errors.Is(err, cluster.ErrConflict); !retryable || attempt == settleAttempts {
			return err
		}
		if b.ledger, err = r.Store.Get(ctx, LedgerName); err != nil || b.ledger == nil {
			return err
		}
		plans = slices.DeleteFunc(plans, func(p *plan) bool { return b.ledger.Data[p.key] != p.stored })
	}
}
