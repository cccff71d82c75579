package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
)

// describe replaces the report with what this round found.
func (c *check) describe(s *snapshot, plans []*plan, report Report) {
	after := map[string]*mapping.Access{}
	for _, p := range plans {
		report.Records = append(report.Records, p.Record)
		if p.input.Block != "" {
			if after[p.Record.Principal.ID()] = p.After; p.err != nil {
				after[p.Record.Principal.ID()] = p.Before
			}
			continue
		}
		for _, owner := range slices.Sorted(maps.Keys(p.Unmet)) {
			report.Unrepaired = append(report.Unrepaired, Finding{p.Record.Claims[owner].Principal, owner, p.Unmet[owner].Error()})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.blocks)) {
		principal := s.blocks[id].principal
		access, planned := after[id]
		if !planned {
			access = mapping.AccessIn(s.live, principal.MappedARN())
		}
		report.Blocked = append(report.Blocked, Blocked{principal, access, s.live.AdmitsAccount(principal.Account)})
	}
	c.report = report
}

func (c *check) noteChanges(b *batch) {
	for _, p := range b.plans {
		edited, ended := len(p.Changes) > 0 && b.changesText(), c.ended[p.key]
		if !edited && len(ended) == 0 {
			continue
		}
		change := Change{
			Result: Result{Before: p.Before, After: p.After, Edited: edited},
			Cause:  c.causes[p.key], Principal: p.Record.Principal, Owners: p.Record.Owners(),
		}
		if len(ended) > 0 {
			change.Owners = nil
		}
		for _, claim := range ended {
			change.Owners = append(change.Owners, claim.Owner)
			change.Stayed = append(change.Stayed, p.Stayed(claim.Owner, claim.Claim)...)
		}
		c.report.Changes = append(c.report.Changes, change)
	}
}

// finishReleases removes the orders that are done, so that they cannot end a later claim.
func (c *check) finishReleases(ctx context.Context, s *snapshot) {
	var swaps []cluster.Swap
	for _, name := range slices.Sorted(maps.Keys(s.releases)) {
		value := s.releases[name]
		swaps = append(swaps, cluster.Swap{Annotation: true, Key: name, Old: value})
		if !c.released(strings.TrimSpace(value)) {
			c.report.Warnings = append(c.report.Warnings,
				fmt.Sprintf("%s matched no claim. Give a whole stack ARN, or an owner as the ledger shows it, not %.300q", name, value))
		}
	}
	if len(swaps) > 0 && s.ledger != nil {
		if err := c.Store.Swap(ctx, s.ledger, swaps); err != nil {
			c.report.Warnings = append(c.report.Warnings, fmt.Sprintf("the next check will remove the finished releases: %v", err))
		}
	}
}

func (c *check) released(order string) bool {
	for _, ended := range c.ended {
		if slices.ContainsFunc(ended, func(e mapping.EndedClaim) bool { return e.Owner.IsNamedBy(order) }) {
			return true
		}
	}
	return false
}
