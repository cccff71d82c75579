package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cfn-aws-auth/internal/mapping"
)

const account = "111122223333"

// epoch is shortly before the time at which a synctest bubble's clock stands.
var epoch = time.Date(1999, 12, 31, 23, 50, 0, 0, time.UTC)

func newReconciler(store storeFunc, cache *Cache) *Reconciler {
	all, pauses := mapping.ParsePatterns("", "*"), 0
	return &Reconciler{
		Store: store, Cache: cache,
		Limits:         mapping.Limits{Accounts: all, Groups: all, Usernames: all, Partition: "aws"},
		ManagedCompute: func(context.Context) (map[string][]mapping.Compute, error) { return nil, nil },
		Sleep:          func(context.Context, time.Duration) bool { pauses++; return pauses < 50 },
	}
}

func role(name string) mapping.Principal {
	return mapping.Principal{Partition: "aws", Account: account, Kind: "role", Path: "/", Name: name}
}

func claim(name, username string, groups ...string) mapping.Claim {
	return mapping.Claim{Principal: role(name), Username: username, Groups: groups}
}

func adopting(c mapping.Claim) mapping.Claim {
	c.Adopt = true
	return c
}

func entryText(name, username string, groups ...string) string {
	return fmt.Sprintf("- rolearn: %s\n  username: %s\n  groups:\n    - %s\n", role(name), username, strings.Join(groups, "\n    - "))
}

// step is one invocation, or one write by another tool.
type step struct {
	// event has no Op in a drift check.
	event mapping.Event
	// was is the claim that rolling an Update back asks for.
	was        mapping.Claim
	reportOnly bool
	// edit is an outsider's change to mapRoles. An empty result deletes aws-auth.
	edit func(string) string

	name       string
	next       *step
	isRecovery bool
}

func request(op mapping.Op, owner string, second int, c mapping.Claim) step {
	return step{event: mapping.Event{
		Op: op, Owner: mapping.NewOwner("stack", owner), At: epoch.Add(time.Duration(second) * time.Second),
		Claim: c, NewResource: op == mapping.Create,
	}}
}

func create(owner string, second int, c mapping.Claim) step {
	return request(mapping.Create, owner, second, c)
}

func update(owner string, second int, was, c mapping.Claim) step {
	s := request(mapping.Update, owner, second, c)
	s.was = was
	return s
}

func remove(owner string, second int, name string) step {
	return request(mapping.Delete, owner, second, claim(name, ""))
}

func driftCheck() step { return step{} }

func appends(text string) step { return step{edit: func(old string) string { return old + text }} }

func overwrites(text string) step { return step{edit: func(string) string { return text }} }

func replaces(from, to string) step {
	return step{edit: func(old string) string { return strings.Replace(old, from, to, 1) }}
}

func (s *step) isCheck() bool { return s.edit == nil && s.event.Op == "" }

func (s *step) String() string {
	switch c := s.event.Claim; {
	case s.edit != nil:
		return s.name + " (outsider)"
	case s.isCheck():
		return s.name + " (drift check)"
	default:
		return fmt.Sprintf("%s (%s %s at %s: %s %q %v adopt=%t)",
			s.name, s.event.Op, s.event.Owner, s.event.At.Format("04:05"), c.Principal.Name, c.Username, c.Groups, c.Adopt)
	}
}

// rollback is what CloudFormation sends after a Create or Update that did not succeed.
func (s *step) rollback() *step {
	r := *s
	r.name, r.isRecovery = s.name+"-rollback", true
	if s.event.Op == mapping.Create {
		r.event.Op, r.event.Claim = mapping.Delete, mapping.Claim{Principal: s.event.Claim.Principal}
	} else {
		r.event.Claim, r.event.At = s.was, s.event.At.Add(time.Second)
	}
	return &r
}

// answer is how an invocation ended.
type answer struct {
	err                  error
	after                *mapping.Access
	notUndone, unsettled bool
}

func (s *step) run(r *Reconciler) answer {
	if s.isCheck() {
		report, err := r.Check(context.Background(), !s.reportOnly)
		return answer{err: errors.Join(append(report.Faults, err)...)}
	}
	result, err := r.Apply(context.Background(), s.event)
	warnings := strings.Join(result.Warnings, "\n")
	unsettled := strings.Contains(warnings, "will settle") || strings.Contains(warnings, "stays pending")
	return answer{err, result.After, strings.Contains(warnings, "not fully undone"), unsettled}
}
