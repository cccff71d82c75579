package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errWithdrawOnly = errors.New("aws-auth no longer says what the claim does")

// barrier is why the operator or the cluster does not let a claim be written.
func (p *planner) barrier(owner Owner, c Claim) error {
	if p.Block != "" {
		return fmt.Errorf("%s is blocked. To unblock it: kubectl -n kube-system annotate configmap aws-auth-claims %s-",
			c.Principal.MappedARN(), p.Block)
	}
	if p.Event != nil && p.Event.Owner == owner && p.Event.Obstacle != nil {
		return p.Event.Obstacle
	}
	return p.Limits.Check(c)
}

// forms sums the claims by ARN. Held claims keep what they have, and get nothing more.
func (p *planner) forms(unreadable error) (forms []*form, held map[Owner]error) {
	owners := p.record.Owners()
	adopted := slices.ContainsFunc(owners, func(o Owner) bool { return p.record.Claims[o].Adopt })
	formOf := func(added Added) *form {
		i := slices.IndexFunc(forms, func(f *form) bool { return strings.EqualFold(f.added.ARN, added.ARN) })
		if i < 0 {
			i, forms = len(forms), append(forms, &form{
				added: added, entries: p.Live.Find(added.ARN), defaultUsername: added.principal().DefaultUsername(),
				restoring: added.Displaced != nil && !adopted,
			})
		}
		return forms[i]
	}
	for _, added := range p.record.Added {
		formOf(added)
	}

	held = map[Owner]error{}
	formsOf := map[Owner][]*form{}
	for _, owner := range owners {
		claim := p.record.Claims[owner].Claim
		held[owner] = cmp.Or(p.barrier(owner, claim), unreadable)
		if held[owner] == nil && p.WithdrawOnly {
			held[owner] = errWithdrawOnly
		}
		for _, arn := range claim.forms() {
			f := formOf(Added{ARN: arn})
			formsOf[owner] = append(formsOf[owner], f)
			f.adopting = f.adopting || (claim.Adopt && cmp.Or(held[owner], p.computeConflict(claim, f), f.ambiguity()) == nil)
		}
	}
	for _, owner := range owners {
		claim := p.record.Claims[owner].Claim
		for _, f := range formsOf[owner] {
			held[owner] = cmp.Or(held[owner], p.conflict(claim, f))
		}
		for _, f := range formsOf[owner] {
			if p.Block == "" {
				f.addClaim(claim, held[owner] == nil)
			}
		}
	}
	for _, f := range forms {
		f.keep = f.claimed
		for _, compute := range p.record.Kept {
			f.keep = f.keep.plus(compute.Type.Username(), compute.Type.Groups())
		}
	}
	return forms, held
}

func (f *form) addClaim(c Claim, writable bool) {
	// Claims may spell the name in different cases. The least wins, whatever their order.
	if spelt := c.Principal.DefaultUsername(); !f.claimed.entry || spelt < f.defaultUsername {
		f.defaultUsername = spelt
	}
	f.claimed = f.claimed.plus(c.StatedUsername(), c.AllGroups())
	if writable {
		f.put = f.put.plus(c.StatedUsername(), c.AllGroups())
	}
}

// conflict is why what others wrote keeps a claim out of a form.
func (p *planner) conflict(c Claim, f *form) error {
	if theirs := f.theirs(); !f.adopting && differ(theirs, c.StatedUsername()) {
		return usernameConflict(c, theirs, "an aws-auth entry that someone else wrote", ", or take the entry over with Adopt: true in an update")
	}
	return cmp.Or(p.computeConflict(c, f), f.ambiguity())
}

func (p *planner) computeConflict(c Claim, f *form) error {
	entry, _, _ := f.effective()
	for _, compute := range p.record.Kept {
		if needed := compute.Type.Username(); needed == entry.Username && differ(needed, c.StatedUsername()) {
			return usernameConflict(c, needed, compute.String(), "")
		}
	}
	return nil
}
