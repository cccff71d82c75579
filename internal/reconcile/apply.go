package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"cfn-aws-auth/internal/awsauth"
	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
)

const (
	// ledgerHeadroom is kept free of new claims, for tombstones and repairs.
	ledgerHeadroom = 32 << 10
	undoTime       = 30 * time.Second
)

var errLedgerFull = errors.New("the ledger kube-system/aws-auth-claims is full: Kubernetes limits a ConfigMap to 1 MiB. " +
	"Delete mappings that are no longer used, or release the claims of vanished stacks")

// Result says what happened to one principal.
type Result struct {
	// Before and After are nil where the principal has no entry.
	Before, After *mapping.Access
	// Edited is true if any entry of the principal changed.
	Edited bool
	// Stayed says what the resource gave up that is still granted, and why.
	Stayed   []string
	Warnings []string
}

// Action is one word for the result.
func (r Result) Action() string {
	switch {
	case r.Before == nil && r.After != nil:
		return "created"
	case r.Before != nil && r.After == nil:
		return "removed"
	case r.Edited:
		return "changed"
	default:
		return "unchanged"
	}
}

// operation is one event's state across rounds.
type operation struct {
	*Reconciler
	event  mapping.Event
	result Result
	seen   bool
	// old is the claim that the event replaces or ends.
	old *mapping.Claim
	// claimed is true once the ledger may hold a claim of this invocation, in place of previous.
	claimed  bool
	previous *mapping.Slot
	// alone leaves other records out of the write; cramped does without tombstones.
	alone, cramped bool
}

// Apply makes an event take effect. A Create or Update that fails or panics is undone, as far as the cluster allows.
func (r *Reconciler) Apply(ctx context.Context, event mapping.Event) (result Result, err error) {
	event.Attempt = r.newToken()
	op := &operation{Reconciler: r, event: event}
	succeeded := false
	defer func() {
		if !succeeded && op.claimed {
			if undoErr := op.undo(ctx); undoErr != nil {
				result.Warnings = append(result.Warnings, "the failed change is not fully undone, which the rollback will finish: "+undoErr.Error())
			}
		}
	}()
	err = r.retry(ctx, op.round)
	succeeded = err == nil
	return op.result, err
}

func (op *operation) undo(ctx context.Context) error {
	limit := undoTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)+op.UndoGrace)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	event := op.event
	event.Op, event.Previous, event.Obstacle = mapping.Undo, op.previous, nil
	return op.retry(ctx, (&operation{Reconciler: op.Reconciler, event: event, alone: true}).round)
}

func (op *operation) round(ctx context.Context) error {
	s, err := op.read(ctx)
	if err != nil {
		return err
	}
	record, err := s.record(op.event.Claim.Principal)
	if err != nil {
		return err
	}
	in := op.input(s, record)
	in.Event = &op.event
	own := op.fullPlan(ctx, s, in)
	if err := op.confirm(ctx, s, own); err != nil {
		return err
	}
	if own.Refusal != nil {
		return own.Refusal
	}
	if op.outgrowsLedger(s, own) {
		return errLedgerFull
	}

	b := newBatch(s)
	joins := !op.alone && isPending(own) && own.changesRecord()
	if !joins || !isCrowded(s.ledger, own) {
		b.add(ctx, append([]*plan{own}, op.pendingPeers(s, own)...)...)
	}
	if own.err != nil {
		if op.event.Op.Grants() {
			return own.err
		}
		own = op.addWithdrawal(ctx, b, own)
	}
	op.observe(own)
	if err := op.store(ctx, b, own); err != nil {
		return err
	}
	if own.err != nil {
		// The Delete is recorded, so the drift check finishes it even if CloudFormation gives up.
		return own.err
	}
	if joins && (len(b.plans) == 0 || isCrowded(s.ledger, own)) {
		op.result.Edited = op.result.Edited || len(own.Changes) > 0
		return errQueued
	}
	return op.commit(ctx, b, own)
}

func (op *operation) outgrowsLedger(s *snapshot, own *plan) bool {
	growth := len(own.Settled.Encode()) - len(own.stored)
	return own.Claimed && growth > 0 && awsauth.Size(s.records)+growth > awsauth.MaxBytes-ledgerHeadroom
}

// observe keeps what the first round saw: by a later one, another writer may have done the work.
func (op *operation) observe(own *plan) {
	if !op.seen {
		op.seen, op.result.Before = true, own.Before
	}
	if len(own.Ended) > 0 {
		op.old = &own.Ended[0].Claim
	} else if own.Previous != nil {
		op.old = &own.Previous.Claim
	}
}

func (op *operation) store(ctx context.Context, b *batch, own *plan) error {
	if op.cramped {
		own.Record, own.Settled = own.Record.WithoutTombstones(), own.Settled.WithoutTombstones()
	}
	if err := op.prepare(ctx, b, []*plan{own}); err != nil {
		return err
	}
	if own.Claimed {
		op.claimed, op.previous = true, own.Previous
	}
	err := op.writeAhead(ctx, b.snapshot, []*plan{own})
	switch {
	case !errors.Is(err, cluster.ErrTooLarge):
		return err
	case op.event.Op.Grants() || op.cramped:
		return errLedgerFull
	}
	op.cramped = true
	op.warn("the ledger is full, so this Delete leaves no tombstone against a late Create")
	return errAgain
}

func (op *operation) commit(ctx context.Context, b *batch, own *plan) error {
	op.result.Edited = op.result.Edited || (len(own.Changes) > 0 && b.changesText())
	err := op.write(ctx, b)
	refused := errors.Is(err, cluster.ErrRefused) || errors.Is(err, cluster.ErrTooLarge)
	switch {
	case err == nil:
		if err := op.settle(ctx, b); err != nil {
			op.warn(fmt.Sprintf("aws-auth is right, and the drift check will settle the ledger: %v", err))
		}
	case refused && len(b.plans) > 1:
		op.alone = true // the objection may be to a peer's entry
		return errAgain
	case (refused || errors.Is(err, cluster.ErrDenied)) && op.event.Op == mapping.Delete && op.old == nil && !b.changesText():
		// The claim had ended already and nothing is left to remove, as in the rollback of a refused Create.
		// For a claim that was live until now, only the fence can rule out a stalled write.
		op.warn(fmt.Sprintf("the mapping is gone, but its record stays pending: %v", err))
	default:
		return err
	}
	op.result.After = own.After
	op.result.Stayed = own.Stayed(op.event.Owner, *cmp.Or(op.old, &mapping.Claim{}))
	if op.event.Op.Grants() {
		if reason := own.Unmet[op.event.Owner]; reason != nil {
			op.warn("accepted as a rollback, though the claim could not be made today: " + reason.Error())
		}
		op.result.Warnings = append(op.result.Warnings, b.live.Warnings()...)
	}
	return nil
}

func (op *operation) warn(message string) { op.result.Warnings = append(op.result.Warnings, message) }
