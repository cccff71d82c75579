package provider

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"cfn-aws-auth/internal/mapping"
	"cfn-aws-auth/internal/reconcile"
)

// maxWarnings keeps a badly broken list from flooding the log.
const maxWarnings = 20

// NewLogger writes JSON lines with the field names that Lambda filters by.
func NewLogger(out io.Writer) *slog.Logger {
	names := map[string]string{slog.TimeKey: "timestamp", slog.MessageKey: "message"}
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if name, renamed := names[a.Key]; renamed {
			a.Key = name
		}
		return a
	}}))
}

// clip bounds text that comes straight from an event.
func clip(text string) string { return fmt.Sprintf("%.300s", text) }

func withOwners(log *slog.Logger, owners []mapping.Owner) *slog.Logger {
	stacks, logicalIDs := make([]string, len(owners)), make([]string, len(owners))
	for i, owner := range owners {
		stacks[i], logicalIDs[i] = owner.Split()
	}
	return log.With("stack", strings.Join(stacks, ","), "logicalId", strings.Join(logicalIDs, ","))
}

func logChange(log *slog.Logger, principal mapping.Principal, result reconcile.Result, started time.Time) {
	fields := []any{
		"principal", principal.MappedARN(), "action", result.Action(),
		"before", withGroups(result.Before), "after", withGroups(result.After), "durationMs", time.Since(started).Milliseconds(),
	}
	if len(result.Stayed) > 0 {
		fields = append(fields, "stayed", result.Stayed)
	}
	log.Info("mapping "+result.Action(), fields...)
}

// withGroups makes groups a list even when there are none, so that queries need not test for null.
func withGroups(access *mapping.Access) *mapping.Access {
	if access == nil {
		return nil
	}
	return &mapping.Access{Username: access.Username, Groups: append([]string{}, access.Groups...)}
}

func logWarnings(log *slog.Logger, warnings []string) {
	for i, warning := range warnings {
		if i == maxWarnings {
			log.Warn("warning", "reason", fmt.Sprintf("and %d more", len(warnings)-i))
			return
		}
		log.Warn("warning", "reason", warning)
	}
}

// logBlocked speaks on every check until the block is complete.
func logBlocked(log *slog.Logger, blocked reconcile.Blocked, hasAccessEntry bool) {
	var through []string
	if blocked.Access != nil {
		through = append(through, "an aws-auth entry")
	}
	if blocked.ByAccount {
		through = append(through, "mapAccounts")
	}
	if hasAccessEntry {
		through = append(through, "an access entry")
	}
	if len(through) > 0 {
		log.Warn("blocked principal still has access", "principal", blocked.Principal.MappedARN(), "through", through, "after", withGroups(blocked.Access))
	}
}
