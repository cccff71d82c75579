package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
)

// maxRefusals bounds the search for the records that the cluster objects to.
const maxRefusals = 24

// Cause is why a drift check changed something.
type Cause string

// The causes.
const (
	Repair  Cause = "repair"
	Settle  Cause = "settle"
	Block   Cause = "block"
	Release Cause = "release"
)

// Change is what a drift check did for one principal.
type Change struct {
	Result
	Cause     Cause
	Principal mapping.Principal
	Owners    []mapping.Owner
}

// Finding is a claim that is not in effect.
type Finding struct {
	Principal mapping.Principal
	Owner     mapping.Owner
	Reason    string
}

// Blocked is a blocked principal, with what others still give it.
type Blocked struct {
	Principal mapping.Principal
	Access    *mapping.Access
	// ByAccount is true if mapAccounts admits its whole account.
	ByAccount bool
}

// Report is the outcome of a drift check.
type Report struct {
	Changes    []Change
	Unrepaired []Finding
	Blocked    []Blocked
	Warnings   []string
	// Faults are records and orders that could not be dealt with. The rest were.
	Faults  []error
	Records []mapping.Record
}

type check struct {
	*Reconciler
	repair bool
	report Report
	// causes remembers each record's first cause: our own write-ahead makes it look pending later.
	causes   map[string]Cause
	ended    map[string][]mapping.EndedClaim
	refusals int
	// suspects are the records of a write that was refused.
	suspects []string
}

// Check settles pending records and carries out the operator's orders. If repair is set, it also
// puts back what is missing. All of that is one write to aws-auth.
func (r *Reconciler) Check(ctx context.Context, repair bool) (Report, error) {
	c := &check{Reconciler: r, repair: repair, causes: map[string]Cause{}, ended: map[string][]mapping.EndedClaim{}}
	err := c.run(ctx, func(string) bool { return true }, true)
	return c.report, err
}

// run checks the chosen records. If the cluster refuses the write, it halves the suspects,
// so that an objection to one entry does not hold up the others.
func (c *check) run(ctx context.Context, chosen func(key string) bool, first bool) error {
	err := c.retry(ctx, func(ctx context.Context) error { return c.round(ctx, chosen, first) })
	if !errors.Is(err, cluster.ErrRefused) && !errors.Is(err, cluster.ErrTooLarge) {
		return err
	}
	suspects := c.suspects
	if c.refusals++; len(suspects) < 2 || c.refusals > maxRefusals {
		return err
	}
	left, right := suspects[:len(suspects)/2], suspects[len(suspects)/2:]
	in := func(keys []string) func(string) bool {
		return func(key string) bool { return slices.Contains(keys, key) }
	}
	return errors.Join(c.run(ctx, in(left), false), c.run(ctx, in(right), false))
}

func (c *check) round(ctx context.Context, chosen func(string) bool, first bool) error {
	s, err := c.read(ctx)
	if err != nil {
		return err
	}
	report := Report{Faults: s.badOrders}
	plans := c.planAll(ctx, s, chosen, &report)
	if err := c.confirm(ctx, s, plans...); err != nil {
		return err
	}
	b := newBatch(s)
	b.add(ctx, plans...)
	toStore := slices.Clone(b.plans)
	for i, p := range plans {
		if p.err == nil {
			continue
		}
		report.Faults = append(report.Faults, fmt.Errorf("%s: %w", p.Record.Principal.MappedARN(), p.err))
		if plans[i] = c.addWithdrawal(ctx, b, p); plans[i].err == nil || len(p.Ended) > 0 {
			toStore = append(toStore, plans[i])
		}
	}
	if first {
		c.describe(s, plans, report)
	}

	c.suspects = nil
	for _, p := range toStore {
		if len(p.Changes) > 0 || p.changesRecord() {
			c.suspects = append(c.suspects, p.key)
		}
	}
	if err := c.prepare(ctx, b, toStore); err != nil {
		return err
	}
	if err := c.writeAhead(ctx, s, toStore); err != nil {
		return err
	}
	if err := c.write(ctx, b); err != nil {
		return err
	}
	c.noteChanges(b)
	if err := c.settle(ctx, b); err != nil {
		c.report.Warnings = append(c.report.Warnings, fmt.Sprintf("aws-auth is right, and the next check will settle the ledger: %v", err))
	}
	if first {
		c.finishReleases(ctx, s)
	}
	return nil
}

func (c *check) planAll(ctx context.Context, s *snapshot, chosen func(string) bool, report *Report) []*plan {
	var released []string
	for _, value := range s.releases {
		released = append(released, strings.TrimSpace(value))
	}
	var plans []*plan
	for _, key := range slices.Sorted(maps.Keys(s.records)) {
		record, err := mapping.Decode(key, s.records[key])
		if err != nil {
			report.Faults = append(report.Faults, err)
		}
		if err != nil || !chosen(key) {
			continue
		}
		in := c.input(s, record)
		in.Released, in.WithdrawOnly = released, !c.repair && record.Pending == ""
		p := c.fullPlan(ctx, s, in)
		plans = append(plans, p)
		if len(p.Ended) > 0 {
			c.ended[key] = p.Ended
		}
		if _, known := c.causes[key]; !known && len(p.Changes)+len(p.Ended) > 0 {
			c.causes[key] = causeOf(p)
		}
	}
	return plans
}

func causeOf(p *plan) Cause {
	switch {
	case len(p.Ended) > 0:
		return Release
	case p.input.Block != "":
		return Block
	case p.input.Record.Pending != "" || len(p.Record.Owners()) == 0:
		return Settle
	default:
		return Repair
	}
}
