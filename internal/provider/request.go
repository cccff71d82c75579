package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/cfn"

	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
)

const (
	// tidyTime bounds the clean-up of a cluster where aws-auth no longer grants anything.
	tidyTime = 5 * time.Second
	// maxIDBytes is CloudFormation's limit for a physical id, and above that for the other ids.
	maxIDBytes = 1024
)

// request is one CloudFormation event being served.
type request struct {
	*Provider
	cfn.Event
	log      *slog.Logger
	started  time.Time
	signedAt time.Time
	grace    time.Duration
}

type attributes = map[string]any

func (p *Provider) serve(ctx context.Context, log *slog.Logger, event cfn.Event, malformed error) error {
	log = log.With("requestType", clip(string(event.RequestType)), "stack", clip(event.StackID), "logicalId", clip(event.LogicalResourceID))
	responseURL, err := p.settings.parseResponseURL(event.ResponseURL)
	if err != nil {
		p.ignore(log, err)
		return nil
	}
	r := &request{Provider: p, Event: event, log: log, started: time.Now()}
	r.signedAt = signedAt(responseURL, r.started)

	claim, invalid := ParseClaim(event.ResourceProperties, p.settings.Cluster.Name)
	invalid = cmp.Or(malformed, invalid)
	id := target{p.settings.Cluster.Name, claim.Principal}.id()
	data, err := guarded(ctx, log, func(ctx context.Context, grace time.Duration) (attributes, error) {
		r.grace = grace
		return r.dispatch(ctx, claim, invalid)
	})

	response := cfn.NewResponse(&event)
	response.Status, response.Data, response.PhysicalResourceID = cfn.StatusSuccess, data, id
	switch {
	case event.RequestType == cfn.RequestCreate && invalid != nil:
		response.PhysicalResourceID = invalidID
	case event.RequestType == cfn.RequestDelete, event.RequestType != cfn.RequestCreate && err != nil:
		// A failed Update with a new id would be taken for a replacement.
		response.PhysicalResourceID = cmp.Or(event.PhysicalResourceID, invalidID)
	}
	if err != nil {
		response.Status, response.Reason = cfn.StatusFailed, err.Error()
		fitReason(response)
	}
	sendErr := send(ctx, event.ResponseURL, response)
	if err != nil || sendErr != nil {
		r.logFailure(response.Reason, sendErr)
	}
	return sendErr
}

func (r *request) dispatch(ctx context.Context, claim mapping.Claim, invalid error) (attributes, error) {
	switch {
	case r.settings.Err != nil:
		return nil, r.settings.Err
	case r.StackID == "" || r.LogicalResourceID == "":
		return nil, errors.New("the event has no StackId or no LogicalResourceId, so nobody would own the mapping")
	case max(len(r.StackID), len(r.LogicalResourceID), len(r.PhysicalResourceID)) > maxIDBytes:
		return nil, fmt.Errorf("one of the event's ids is over %d bytes, which CloudFormation never sends", maxIDBytes)
	case r.RequestType == cfn.RequestDelete:
		return nil, r.delete(ctx)
	case r.RequestType != cfn.RequestCreate && r.RequestType != cfn.RequestUpdate:
		return nil, fmt.Errorf("RequestType %.60q is not Create, Update or Delete", r.RequestType)
	case invalid != nil:
		return nil, invalid
	case r.started.Sub(r.signedAt) > mapping.MaxEventAge:
		return nil, fmt.Errorf("the request was signed at %s, over an hour ago, and may have been overtaken by its Delete. Deploy again",
			r.signedAt.Format(time.RFC3339))
	}
	return r.put(ctx, claim)
}

func (r *request) event(op mapping.Op, claim mapping.Claim) mapping.Event {
	event := mapping.Event{Op: op, Owner: mapping.NewOwner(r.StackID, r.LogicalResourceID), At: r.signedAt, Claim: claim}
	if _, ours := targetOfID(r.PhysicalResourceID); !ours && r.PhysicalResourceID != invalidID {
		event.StrayID = r.PhysicalResourceID
	}
	return event
}

// put serves Create and Update.
func (r *request) put(ctx context.Context, claim mapping.Claim) (attributes, error) {
	d, err := r.cluster.Await(ctx)
	if err != nil {
		return nil, err
	}
	id := target{r.cluster.Name, claim.Principal}.id()
	event := r.event(mapping.Op(r.RequestType), claim)
	event.NewResource = event.Op == mapping.Create || r.PhysicalResourceID != id

	// The old properties are those of a replacement that failed, and no Delete will come for it.
	if failed, ok := targetOfProperties(r.OldResourceProperties, r.cluster.Name); ok && event.StrayID == "" &&
		event.Op == mapping.Update && failed.id() != r.PhysicalResourceID && failed.id() != id {
		if err := r.withdraw(ctx, d, failed.principal); err != nil {
			return nil, err
		}
	}

	override, err := r.overridingEntry(ctx, d, claim.Principal)
	if err != nil {
		return nil, err
	}
	event.Obstacle = r.obstacle(d, override, claim)
	// Only an Update can be a rollback, which takes a look at the ledger to tell.
	if err := cmp.Or(event.Obstacle, r.settings.limits(d).Check(claim)); err != nil && event.Op == mapping.Create {
		return nil, err
	}
	username, err := r.apply(ctx, d, event)
	if err != nil {
		return nil, cmp.Or(event.Obstacle, err)
	}
	if override != nil {
		username = override.Access().Username
	}
	return attributes{"MappedArn": claim.Principal.MappedARN(), "Username": username}, nil
}

func (r *request) overridingEntry(ctx context.Context, d cluster.Description, p mapping.Principal) (*mapping.AccessEntry, error) {
	if !d.HasAccessEntries {
		return nil, nil
	}
	arns, err := r.cluster.AccessEntryARNs(ctx)
	if err != nil || arns[p.ID()] == "" {
		return nil, err
	}
	return r.cluster.AccessEntry(ctx, arns[p.ID()])
}

// obstacle is why a write to aws-auth would not put the claim into effect.
func (r *request) obstacle(d cluster.Description, override *mapping.AccessEntry, claim mapping.Claim) error {
	switch {
	case d.IgnoresAWSAuth:
		return errAPIMode(r.cluster.Name)
	case d.Defunct:
		return fmt.Errorf("cluster %s is being deleted or has failed. Remove the mapping, or create the cluster again", r.cluster.Name)
	case override != nil:
		return override.Voids(claim)
	}
	return nil
}

func errAPIMode(name string) error {
	return fmt.Errorf("cluster %s has the authentication mode API, which ignores aws-auth. Use AWS::EKS::AccessEntry instead", name)
}

func (r *request) delete(ctx context.Context) error {
	t, found := targetOfID(r.PhysicalResourceID)
	if !found && r.PhysicalResourceID != invalidID {
		t, found = targetOfProperties(r.ResourceProperties, r.cluster.Name)
	}
	if !found {
		r.log.Info("nothing to delete", "reason", "the properties were never valid")
		return nil
	}
	if t.cluster != r.cluster.Name {
		return fmt.Errorf("this mapping is in the cluster %s, and the provider now serves %s. Set the provider's ClusterName back "+
			"to delete it, or retain the resource and remove the entry by hand", t.cluster, r.cluster.Name)
	}
	// A Create may be waiting for the same cluster, so wait too, to leave a tombstone.
	d, err := r.cluster.Await(ctx)
	if errors.Is(err, cluster.ErrNotFound) || errors.Is(err, cluster.ErrNotReady) {
		r.log.Info("nothing to delete", "principal", t.principal.MappedARN(), "reason", "the cluster does not exist, or not yet")
		return nil
	} else if err != nil {
		return err
	}
	return r.withdraw(ctx, d, t.principal)
}

// withdraw ends this resource's claim on a principal. It fails only where access may remain.
func (r *request) withdraw(ctx context.Context, d cluster.Description, p mapping.Principal) error {
	event := r.event(mapping.Delete, mapping.Claim{Principal: p})
	if !d.IgnoresAWSAuth && !d.Defunct {
		_, err := r.apply(ctx, d, event)
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, tidyTime)
	defer cancel()
	if _, err := r.apply(ctx, d, event); err != nil {
		r.log.Warn("entry left in a cluster where it grants nothing", "principal", p.MappedARN(), "reason", err.Error())
	}
	return nil
}

// apply runs an event, logs what it did, and returns the principal's username.
func (r *request) apply(ctx context.Context, d cluster.Description, event mapping.Event) (string, error) {
	reconciler, err := r.reconciler(d, r.grace)
	if err != nil {
		return "", err
	}
	result, err := reconciler.Apply(ctx, event)
	logWarnings(r.log, result.Warnings)
	if err != nil {
		return "", err
	}
	logChange(r.log, event.Claim.Principal, result, r.started)
	if result.After == nil {
		return cmp.Or(event.Claim.StatedUsername(), event.Claim.Principal.DefaultUsername()), nil
	}
	return result.After.Username, nil
}

func (r *request) logFailure(reason string, sendErr error) {
	fields := []any{"durationMs", time.Since(r.started).Milliseconds()}
	if t, ok := targetOfProperties(r.ResourceProperties, r.cluster.Name); ok {
		fields = append(fields, "principal", t.principal.MappedARN())
	}
	if sendErr != nil {
		reason = cmp.Or(reason, sendErr.Error())
		fields = append(fields, "answerError", sendErr.Error())
	}
	r.log.With(fields...).Error("request failed", append([]any{"reason", reason}, r.metrics(count{failedRequests, 1})...)...)
}
