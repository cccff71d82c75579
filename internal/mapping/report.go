package mapping

import (
	"fmt"
	"slices"
	"strings"

	"cfn-aws-auth/internal/awsauth"
)

// AccessIn returns what aws-auth gives an ARN, or nil.
func AccessIn(live *awsauth.Document, arn string) *Access {
	entries := live.Find(arn)
	if len(entries) == 0 {
		return nil
	}
	last := entries[len(entries)-1]
	return &Access{Username: last.Username, Groups: last.Groups}
}

// report says what the plan means for the event, and for the claims that were held back.
func (p *planner) report(held map[Owner]error, results map[string]*Access) {
	arn := p.subject().MappedARN()
	p.out.Before = AccessIn(p.Live, arn)
	after, planned := results[strings.ToLower(arn)]
	if p.out.After = after; !planned {
		p.out.After = p.out.Before
	}

	p.out.Unmet = map[Owner]error{}
	for owner, reason := range held {
		if reason != nil && !p.inEffect(p.record.Claims[owner].Claim) {
			p.out.Unmet[owner] = reason
		}
	}
	if ev := p.Event; ev != nil && ev.Op.Grants() && held[ev.Owner] != nil {
		if p.rollback && p.barrier(ev.Owner, ev.Claim) != nil {
			p.out.Unmet[ev.Owner] = held[ev.Owner]
		} else {
			p.out.Refusal, p.out.Doubtful = held[ev.Owner], true
		}
	}
}

// subject is the spelling of the principal to report on. It matters for a user, whose path is part of the match.
func (p *planner) subject() Principal {
	switch owners := p.record.Owners(); {
	case p.Event != nil && p.Event.Op.Grants():
		return p.Event.Claim.Principal
	case len(p.out.Ended) > 0:
		return p.out.Ended[0].Claim.Principal
	case len(owners) > 0:
		return p.record.Claims[owners[0]].Principal
	default:
		return p.record.Principal
	}
}

func (p *planner) inEffect(c Claim) bool {
	return !slices.ContainsFunc(c.forms(), func(arn string) bool {
		access := AccessIn(p.Live, arn)
		return access == nil || access.lacks(c) != "" || (c.Adopt && len(without(access.Groups, p.neededGroups())) > 0)
	})
}

func (p *planner) neededGroups() []string {
	var groups []string
	for _, slot := range p.record.Claims {
		groups = append(groups, slot.AllGroups()...)
	}
	for _, compute := range p.record.Kept {
		groups = append(groups, compute.Type.Groups()...)
	}
	return groups
}

// Stayed explains what is left, after the outcome, of a claim that has ended or changed.
func (o Outcome) Stayed(owner Owner, old Claim) []string {
	if o.After == nil {
		return nil
	}
	current := o.Settled.Claims[owner]
	var notes []string
	for _, group := range without(intersection(old.AllGroups(), o.After.Groups), current.AllGroups()) {
		notes = append(notes, fmt.Sprintf("group %q: %s", group, o.neededBy(func(c Claim) bool { return slices.Contains(c.AllGroups(), group) })))
	}
	if stated := old.StatedUsername(); stated != "" && stated == o.After.Username && stated != current.StatedUsername() {
		notes = append(notes, fmt.Sprintf("username %q: %s", stated, o.neededBy(func(c Claim) bool { return c.StatedUsername() == stated })))
	}
	if current.Deleted {
		notes = append(notes, "the entry: "+o.neededBy(func(Claim) bool { return true }))
	}
	return notes
}

func (o Outcome) neededBy(needs func(Claim) bool) string {
	for _, owner := range o.Settled.Owners() {
		if needs(o.Settled.Claims[owner].Claim) {
			return "claimed by " + owner.Describe()
		}
	}
	for _, compute := range o.Settled.Kept {
		if needs(Claim{Type: compute.Type}) {
			return "needed by " + compute.String()
		}
	}
	return "written by someone else"
}
