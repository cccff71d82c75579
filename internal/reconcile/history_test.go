package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cfn-aws-auth/internal/mapping"
)

type status int

const (
	running status = iota
	succeeded
	failed
	// unknown is a crash, or a failure whose undo could not be written: it may have taken effect.
	unknown
	// owed is a Delete that was recorded and not finished. The next drift check must finish it.
	owed
)

type delivery struct {
	*step
	status status
	// edits is how many times outsiders had written when it began.
	edits int
}

// history is what CloudFormation and the outsiders know. It never changes, and never sees the ledger.
type history struct {
	deliveries []delivery
	// theirs is the text that mapRoles would have without us.
	theirs string
	edits  int
	// blurred are the groups and usernames that an outsider also granted after we did, so that they look like ours.
	blurred []string
	// displaced is what Adopt may have put aside before an outsider's write. The end of Adopt brings it back.
	displaced string
	// unsettled means that an answer warned of a record left pending, so that its operation is in flight until a drift check.
	unsettled bool
}

func (h *history) key() string {
	var key strings.Builder
	for _, d := range h.deliveries {
		key.WriteString(d.name)
		key.Write([]byte{' ', byte(d.status), byte(d.edits)})
	}
	return fmt.Sprint(&key, h.theirs, h.edits, h.blurred, h.displaced, h.unsettled)
}

func (h *history) with(s *step, now status) *history {
	next := *h
	next.deliveries = slices.Clone(h.deliveries)
	i, found := slices.BinarySearchFunc(next.deliveries, s.name, func(d delivery, name string) int { return cmp.Compare(d.name, name) })
	if !found {
		next.deliveries = slices.Insert(next.deliveries, i, delivery{step: s, edits: h.edits})
	}
	next.deliveries[i].status = now
	return &next
}

func (h *history) owners() (owners []mapping.Owner) {
	for _, d := range h.deliveries {
		if !d.isCheck() && !slices.Contains(owners, d.event.Owner) {
			owners = append(owners, d.event.Owner)
		}
	}
	return owners
}

// inOrder sorts a resource's events as CloudFormation sent them.
func inOrder(a, b mapping.Event) int {
	ops := []mapping.Op{"", mapping.Create, mapping.Update, mapping.Delete}
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(slices.Index(ops, a.Op), slices.Index(ops, b.Op)))
}

// possible lists the events that may be an owner's last word: its latest SUCCESS, and any after it
// that have not failed. The zero Event stands for none.
func (h *history) possible(owner mapping.Owner, withDeletes bool) []mapping.Event {
	var latest mapping.Event
	var events []mapping.Event
	for _, d := range h.deliveries {
		if d.event.Owner == owner && d.status != failed && (withDeletes || d.event.Op.Grants()) {
			if events = append(events, d.event); d.status == succeeded && inOrder(latest, d.event) < 0 {
				latest = d.event
			}
		}
	}
	return slices.DeleteFunc(append(events, latest), func(e mapping.Event) bool { return inOrder(e, latest) < 0 })
}

// undisturbed reports that no outsider has written since the owner's claim was last made or checked.
func (h *history) undisturbed(owner mapping.Owner) bool {
	return slices.ContainsFunc(h.deliveries, func(d delivery) bool {
		restores := (d.isCheck() && !d.reportOnly) || (d.event.Owner == owner && d.event.Op.Grants())
		return restores && d.status == succeeded && d.edits == h.edits
	})
}

// adoption says whether what others wrote for a principal may have given way, and whether it must have.
func (h *history) adoption(p mapping.Principal) (may, must bool) {
	for _, owner := range h.owners() {
		events := h.possible(owner, false)
		adopts := func(e mapping.Event) bool {
			// A Create may only take over what is written after it.
			return e.Claim.Principal == p && e.Claim.Adopt && (e.Op == mapping.Update || h.edits > 0)
		}
		may = may || slices.ContainsFunc(events, adopts)
		must = must || (all(events, adopts) && h.undisturbed(owner) && (h.edits == 0 || all(h.possible(owner, true), grants)))
	}
	// A Delete that overtakes an Update with Adopt leaves what the two would have left in order.
	for _, d := range h.deliveries {
		overtaken := d.status == failed && d.event.Op == mapping.Update && d.event.Claim.Adopt && d.event.Claim.Principal == p
		may = may || (overtaken && h.overlapsDelete(d))
	}
	return may, must
}

// overlapsDelete tells a Delete by another actor from one that followed the failure.
func (h *history) overlapsDelete(failure delivery) bool {
	return slices.ContainsFunc(h.deliveries, func(d delivery) bool {
		return d.event.Op == mapping.Delete && d.event.Owner == failure.event.Owner && d.name[0] != failure.name[0] && d.name[0] != finalPrefix[0]
	})
}

// lostUsername is the part of an undo that cannot be written: a failed Update gave up its
// username for a moment, and another resource has claimed a different one.
func (h *history) lostUsername(owner mapping.Owner) bool {
	return slices.ContainsFunc(h.deliveries, func(d delivery) bool {
		freed := d.event.Owner == owner && d.event.Op == mapping.Update && d.was.Username != "" && d.was.Username != d.event.Claim.Username
		return freed && d.status != succeeded && slices.ContainsFunc(h.deliveries, func(other delivery) bool {
			return other.event.Owner != owner && conflict(other.event.Claim.Username, d.was.Username)
		})
	})
}

// judgeAnswer wants a reason in the contract for every failure, and a true result from every success.
func (h *history) judgeAnswer(o *oracle, p *point) error {
	event, err := p.step.event, p.answer.err
	if err == nil {
		if after := p.answer.after; grants(event) && (after == nil || !gives(*after, event.Claim)) {
			return fmt.Errorf("%s succeeds, and reports the access %v", p.step, after)
		}
		return nil
	}
	theirs, exists := last(o.entries(h.theirs, event.Claim.Principal))
	justified := p.faulted || (grants(event) && exists && event.Claim.Adopt && event.NewResource) ||
		(!event.Claim.Adopt && conflict(theirs.Username, event.Claim.Username))
	for _, d := range h.deliveries {
		if d.event.Owner == event.Owner {
			justified = justified || (grants(event) && errors.Is(err, mapping.ErrSuperseded) && inOrder(event, d.event) < 0)
		} else if d.event.Claim.Principal == event.Claim.Principal {
			justified = justified || conflict(d.event.Claim.Username, event.Claim.Username)
		}
	}
	if !justified {
		return fmt.Errorf("%s fails for no reason: %w", p.step, err)
	}
	return nil
}

func grants(e mapping.Event) bool { return e.Op.Grants() }

func conflict(a, b string) bool { return a != "" && b != "" && a != b }

func all[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !holds(v) })
}
