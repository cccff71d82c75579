package mapping

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Op is what an event asks for.
type Op string

// CloudFormation's three requests, and our own Undo of a Create or Update that failed.
const (
	Create Op = "Create"
	Update Op = "Update"
	Delete Op = "Delete"
	Undo   Op = "Undo"
)

// Grants tells the ops that can be refused from those that only take access away.
func (op Op) Grants() bool { return op == Create || op == Update }

// Event is one request about one claim.
type Event struct {
	Op    Op
	Owner Owner
	At    time.Time
	// Claim holds only the principal, for a Delete.
	Claim Claim
	// NewResource is true if rolling back would send a Delete: a Create, or an Update that replaces.
	NewResource bool
	// StrayID is the incoming physical id, if it is not one of ours.
	StrayID string
	// Obstacle is why aws-auth would not count for this claim. It refuses all but a rollback.
	Obstacle error
	// Attempt identifies this invocation.
	Attempt string
	// Previous is the slot that an Undo puts back; nil for none.
	Previous *Slot
}

// ErrSuperseded refuses a Create or Update that arrives after a later event of its resource.
var ErrSuperseded = errors.New("a later request for this resource has already been handled, so this one was not applied")

func (p *planner) applyEvent(ev *Event) error {
	slot, known := p.record.Claims[ev.Owner]
	switch ev.Op {
	case Delete:
		if !known || (!ev.At.Before(slot.At) && (ev.StrayID == "" || ev.StrayID != slot.StrayID)) {
			p.deleteClaim(ev.Owner, ev.At)
		}
	case Undo:
		if known {
			return p.undo(ev, slot)
		}
	case Create, Update:
		return p.putClaim(ev, slot, known)
	}
	return nil
}

func (p *planner) putClaim(ev *Event, slot Slot, known bool) error {
	recorded := known && !slot.Deleted && slot.Equal(ev.Claim)
	// Stamps count whole seconds. Within one, Create comes first and Delete last.
	losesTie := ev.At.Equal(slot.At) && (slot.Deleted || ev.Op == Create)
	if known && !recorded && (ev.At.Before(slot.At) || losesTie) {
		return ErrSuperseded
	}
	ourAttempt := recorded && slot.Attempt == ev.Attempt
	p.rollback = recorded && !ourAttempt && ev.Op == Update
	if err := p.barrier(ev.Owner, ev.Claim); err != nil && !p.rollback {
		return err
	}
	if ev.Claim.Adopt && ev.NewResource && (!recorded || ourAttempt) {
		if err := p.checkNothingToAdopt(ev); err != nil {
			return err
		}
	}
	if err := p.checkOtherClaims(ev.Owner, ev.Claim); err != nil {
		return err
	}
	if !recorded {
		if known {
			p.out.Previous = &slot
		}
		p.setSlot(ev.Owner, Slot{At: ev.At, Claim: ev.Claim, Attempt: ev.Attempt, StrayID: ev.StrayID})
		p.out.Claimed, p.needsFence = true, true
		return nil
	}
	if ev.At.After(slot.At) {
		slot.At = ev.At
	}
	if !ourAttempt {
		slot.Attempt, slot.Undone = "", nil // we may answer SUCCESS, so another delivery of the event must not undo it
	}
	p.record.Claims[ev.Owner] = slot
	return nil
}

// setSlot forgets what EKS said when a live claim gives way, so that it is asked afresh.
func (p *planner) setSlot(owner Owner, slot Slot) {
	if old, known := p.record.Claims[owner]; known && !old.Deleted {
		p.record.Kept = nil
	}
	p.record.Claims[owner] = slot
}

func (p *planner) deleteClaim(owner Owner, at time.Time) {
	if slot, known := p.record.Claims[owner]; known && !slot.Deleted {
		p.out.Ended = append(p.out.Ended, EndedClaim{owner, slot.Claim})
		if slot.Adopt {
			p.purge(slot.Claim)
		}
		// With nothing added, no stalled writer has anything to put back.
		p.needsFence = p.needsFence || len(p.record.Added) > 0
	}
	p.setSlot(owner, Slot{At: at, Claim: Claim{Principal: p.record.Principal}, Deleted: true})
}

func (p *planner) purge(c Claim) {
	for _, arn := range c.adoptableForms() {
		p.added(arn).purge(p.Live.Find(arn))
	}
	for i := range p.record.Added {
		if p.record.Added[i].Displaced != nil {
			p.record.Added[i].purge(nil)
		}
	}
	p.record.Added = slices.DeleteFunc(p.record.Added, Added.isEmpty)
}

func (p *planner) checkOtherClaims(owner Owner, c Claim) error {
	for _, other := range p.record.Owners() {
		if stated := p.record.Claims[other].StatedUsername(); other != owner && differ(stated, c.StatedUsername()) {
			return usernameConflict(c, stated, other.Describe(), "")
		}
	}
	return nil
}

// differ reports two usernames that are both stated and not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

func usernameConflict(c Claim, existing, owner, otherWay string) error {
	fix := "State the same Username or leave it out"
	if c.Type != Standard {
		fix = "Give each kind of node a role of its own"
	}
	return fmt.Errorf("%s already has the username %q from %s, so it cannot also be %q. %s%s",
		c.Principal.MappedARN(), existing, owner, c.StatedUsername(), fix, otherWay)
}

func (p *planner) checkNothingToAdopt(ev *Event) error {
	for _, owner := range p.record.Owners() {
		if owner != ev.Owner && p.record.Claims[owner].Adopt {
			return nil // already adopted, as when a logical id is renamed
		}
	}
	for _, arn := range ev.Claim.adoptableForms() {
		if slices.ContainsFunc(p.Live.Find(arn), p.added(arn).isForeign) {
			p.out.Doubtful, p.out.ARNs = true, []string{arn}
			return fmt.Errorf("the entry for %s is someone else's, and a new resource cannot Adopt it: rolling back would look like "+
				"a real Delete and remove it. Take two steps: deploy without Adopt (and without a differing Username), "+
				"then set Adopt: true in an update", arn)
		}
	}
	return nil
}
