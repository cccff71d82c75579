package mapping

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"cfn-aws-auth/internal/awsauth"
)

// Input is all that a plan depends on. Live must have been read before Record.
type Input struct {
	Record Record
	Live   *awsauth.Document
	// Event is nil in a drift check.
	Event  *Event
	Limits Limits
	// Block names the operator's block on the principal, if there is one.
	Block string
	// Released are stacks, or single owners, whose claims the operator has ended.
	Released []string
	// WithdrawOnly takes away what should go, and writes nothing that is missing.
	WithdrawOnly bool
	// Managed is EKS's answer about the role, if AskedEKS.
	Managed  []Compute
	AskedEKS bool
	Now      time.Time
	// Token is random, and becomes Pending if the record changes.
	Token string
}

// Outcome says what to write, in this order: Record, Changes, Settled.
type Outcome struct {
	Record  Record
	Changes []awsauth.Change
	Settled Record

	// Refusal fails the event. Nothing is to be written.
	Refusal error
	// AskEKS means that node grants would go: plan again with Managed. Only Record may be written.
	AskEKS bool
	// Stuck is why grants that should go cannot be reached. Only Record may be written.
	Stuck error
	// Doubtful means that the outcome is wrong if the entries for ARNs had changed by the time
	// Record was read: it decides whose they are, and no write at Live's version will check it.
	Doubtful bool
	ARNs     []string

	// Claimed means that Record holds a new claim, in place of Previous.
	Claimed  bool
	Previous *Slot
	Ended    []EndedClaim

	// Before and After are nil where the principal has no entry.
	Before, After *Access
	// Unmet holds the claims that are not in effect and may not be repaired, with the reason.
	Unmet map[Owner]error
}

// EndedClaim is a live claim that the plan deletes.
type EndedClaim struct {
	Owner Owner
	Claim Claim
}

type planner struct {
	Input
	record Record
	out    Outcome
	// needsFence is set by changes that a stalled writer could otherwise overturn.
	needsFence bool
	// rollback is an Update that asks for the claim already recorded.
	rollback bool
}

// Plan works out one round of the write protocol for one principal.
func Plan(in Input) Outcome {
	p := planner{Input: in, record: in.Record.clone()}
	if in.Event == nil {
		p.tidy()
	} else if p.out.Refusal = p.applyEvent(in.Event); p.out.Refusal != nil {
		return p.out
	}
	p.record.Added = slices.DeleteFunc(p.record.Added, Added.isEmpty)
	unreadable := p.unreadable()
	forms, held := p.forms(unreadable)
	changes, results := p.planForms(forms)
	if p.record.Principal.IsRole() && slices.ContainsFunc(changes, takesFromNodes) {
		if p.out.AskEKS = !in.AskedEKS; in.AskedEKS {
			p.record.Kept, p.record.KeptAt = in.Managed, in.Now
			forms, held = p.forms(unreadable)
			changes, results = p.planForms(forms)
		}
	}
	p.out.Changes = changes
	p.report(held, results)
	retires := p.settle(forms)
	if retires && unreadable != nil {
		p.out.Stuck = unreadable
	}
	return p.out
}

// tidy does the drift check's housekeeping.
func (p *planner) tidy() {
	for _, owner := range p.record.Owners() {
		if slices.ContainsFunc(p.Released, owner.IsNamedBy) {
			p.deleteClaim(owner, p.Now)
		}
	}
	if p.record.Pending == "" {
		maps.DeleteFunc(p.record.Claims, func(_ Owner, s Slot) bool { return s.Deleted && p.Now.Sub(s.At) > tombstoneLife })
	}
	if p.Now.Sub(p.record.KeptAt) > keptLife {
		p.record.Kept = nil
	}
}

// added returns the record's part for an ARN, making it if need be.
func (p *planner) added(arn string) *Added {
	i := slices.IndexFunc(p.record.Added, func(a Added) bool { return strings.EqualFold(a.ARN, arn) })
	if i < 0 {
		i, p.record.Added = len(p.record.Added), append(p.record.Added, Added{ARN: arn})
	}
	return &p.record.Added[i]
}

// unreadable fails if a list that may hold our grants does not parse.
func (p *planner) unreadable() error {
	if slices.ContainsFunc(p.record.Added, func(a Added) bool { return a.OtherList }) {
		return cmp.Or(p.Live.Check(awsauth.Roles), p.Live.Check(awsauth.Users))
	}
	return p.Live.Check(p.record.Principal.list())
}

func (p *planner) planForms(forms []*form) (changes []awsauth.Change, results map[string]*Access) {
	results = map[string]*Access{}
	for _, f := range forms {
		formChanges, result := f.plan(p.Live)
		changes = append(changes, formChanges...)
		results[strings.ToLower(f.added.ARN)] = result
		p.out.ARNs = append(p.out.ARNs, f.added.ARN)
	}
	return changes, results
}

// settle fills in the two records, and reports whether the second gives up anything.
func (p *planner) settle(forms []*form) (retires bool) {
	record, settled := p.record, p.record.clone()
	record.Added, settled.Added = nil, nil
	for _, f := range forms {
		if !f.added.isEmpty() {
			record.Added = append(record.Added, f.added)
		}
		if trimmed := f.own().trimmed(f.keep); !trimmed.isEmpty() {
			settled.Added = append(settled.Added, trimmed)
		}
	}
	if len(record.Kept) == 0 || len(record.Added) == 0 {
		record.Kept, record.KeptAt = nil, time.Time{}
	}
	if settled.Kept, settled.KeptAt = record.Kept, record.KeptAt; len(settled.Added) == 0 {
		settled.Kept, settled.KeptAt = nil, time.Time{}
	}
	extends := !sameAdded(p.Record.Added, record.Added)
	retires = !sameAdded(record.Added, settled.Added)
	if p.needsFence || extends || (retires && record.Pending == "") {
		record.Pending = p.Token
	}
	// What others write while a claim is being made may count as after it. For a repair it must not,
	// nor may what the end of an earlier claim's Adopt gives back.
	adopts := slices.ContainsFunc(forms, func(f *form) bool { return f.adopting })
	p.out.Doubtful = p.out.Doubtful || (extends && (adopts || !p.out.Claimed || len(p.Record.Claims) > 0))

	settled.Pending = ""
	if ev := p.Event; ev != nil && ev.Op.Grants() {
		slot := settled.Claims[ev.Owner]
		slot.Attempt, slot.Undone = "", nil
		settled.Claims[ev.Owner] = slot
	}
	p.out.Record, p.out.Settled = record, settled
	return retires
}
