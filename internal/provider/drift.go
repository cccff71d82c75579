package provider

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
	"cfn-aws-auth/internal/reconcile"
)

const (
	// checkTime ends a check before the next one starts.
	checkTime = 55 * time.Second
	// maxEntriesPerCheck keeps the number of calls fixed. Further access entries take turns, minute by minute.
	maxEntriesPerCheck = 10
)

// inspection is a drift check's report, with what EKS adds to it.
type inspection struct {
	reconcile.Report
	accessEntries map[string]string
	apiMode       bool
	// absent means that there is no running cluster to check, which a misspelt name also gives.
	absent bool
}

func (p *Provider) checkDrift(ctx context.Context, log *slog.Logger) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	found, err := guarded(ctx, log, p.inspect)

	repaired := 0
	for _, change := range found.Changes {
		if change.Cause == reconcile.Repair {
			repaired++
		}
		logChange(withOwners(log, change.Owners).With("cause", change.Cause), change.Principal, change.Result, started)
	}
	drifted := map[string]bool{}
	for _, finding := range found.Unrepaired {
		drifted[finding.Principal.ID()] = true
		withOwners(log, []mapping.Owner{finding.Owner}).Warn("drift found", "principal", finding.Principal.MappedARN(), "reason", finding.Reason)
	}
	if found.apiMode {
		drifted[""] = true
		log.Warn("drift found", "reason", errAPIMode(p.cluster.Name).Error())
	}
	for _, blocked := range found.Blocked {
		logBlocked(log, blocked, found.accessEntries[blocked.Principal.ID()] != "")
	}
	logWarnings(log, found.Warnings)

	failed := 0
	if err = errors.Join(append([]error{err}, found.Faults[:min(len(found.Faults), maxWarnings)]...)...); err != nil {
		failed = 1
		log.Error("drift check failed", "reason", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if found.absent {
		log = log.With("clusterState", "absent")
	}
	log.Info("drift check", p.metrics(count{driftFound, repaired + len(drifted)}, count{driftRepaired, repaired}, count{failedChecks, failed})...)
}

func (p *Provider) inspect(ctx context.Context, grace time.Duration) (found inspection, err error) {
	if p.settings.Err != nil {
		return found, p.settings.Err
	}
	d, err := p.cluster.Describe(ctx)
	if found.absent = errors.Is(err, cluster.ErrNotFound) || errors.Is(err, cluster.ErrNotReady) || d.Defunct; found.absent {
		return found, nil
	}
	if found.apiMode = d.IgnoresAWSAuth; found.apiMode || err != nil {
		return found, err
	}
	reconciler, err := p.reconciler(d, grace)
	if err != nil {
		return found, err
	}
	if found.Report, err = reconciler.Check(ctx, p.settings.Repair); err != nil || !d.HasAccessEntries {
		return found, err
	}
	if found.accessEntries, err = p.cluster.AccessEntryARNs(ctx); err != nil {
		return found, err
	}
	void, err := p.voidClaims(ctx, found)
	found.Unrepaired = append(found.Unrepaired, void...)
	return found, err
}

// voidClaims finds the claims that an access entry overrides without satisfying.
func (p *Provider) voidClaims(ctx context.Context, found inspection) ([]reconcile.Finding, error) {
	overridden := slices.DeleteFunc(slices.Clone(found.Records), func(r mapping.Record) bool {
		return found.accessEntries[r.Principal.ID()] == "" || len(r.Owners()) == 0
	})
	turns := slices.Collect(slices.Chunk(overridden, maxEntriesPerCheck))
	if len(turns) == 0 {
		return nil, nil
	}
	var void []reconcile.Finding
	for _, record := range turns[int(time.Now().Unix()/60)%len(turns)] {
		entry, err := p.cluster.AccessEntry(ctx, found.accessEntries[record.Principal.ID()])
		if err != nil {
			return void, err
		}
		for _, owner := range record.Owners() {
			if entry == nil {
				break
			}
			if reason := entry.Voids(record.Claims[owner].Claim); reason != nil {
				void = append(void, reconcile.Finding{Principal: record.Principal, Owner: owner, Reason: reason.Error()})
			}
		}
	}
	return void, nil
}
