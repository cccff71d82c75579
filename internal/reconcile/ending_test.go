package reconcile

import (
	"fmt"
	"regexp"
	"slices"

	"cfn-aws-auth/internal/mapping"
)

const finalPrefix = "final"

var replayToken = regexp.MustCompile(`#[\w.-]+`)

// ending carries a finished schedule on, one invocation at a time.
type ending struct {
	*memory
	oracle *oracle
	past   *history
	steps  int
}

// judgeEnding checks that the cluster comes to rest, stays there, and can be given back as it was.
func (o *oracle) judgeEnding(s state) error {
	key := verdictKey{s.past, roles(s.auth), replayToken.ReplaceAllString(fmt.Sprint(dataOf(s.ledger)), "#"), true}
	if o.judged[key] {
		return nil
	}
	o.judged[key] = true
	e := &ending{memory: newMemory(s.auth, s.ledger), oracle: o, past: s.past}
	for _, stage := range []func() error{e.comesToRest, e.ignoresRepeats, e.givesTheTextBack} {
		if err := stage(); err != nil {
			return fmt.Errorf("after the schedule: %w\nmapRoles then:\n%s\nledger then: %v",
				err, roles(e.configMaps[AuthName]), dataOf(e.configMaps[LedgerName]))
		}
	}
	return nil
}

func (e *ending) run(s step) error {
	e.steps++
	s.name = fmt.Sprint(finalPrefix, e.steps)
	if err := s.run(e.reconciler()).err; err != nil {
		return fmt.Errorf("%s fails: %w", &s, err)
	}
	e.past = e.past.with(&s, succeeded)
	for _, d := range e.past.deliveries {
		if s.isCheck() && d.status == owed {
			e.past = e.past.with(d.step, succeeded)
		}
	}
	e.past = e.oracle.intern(e.past)
	if err := e.oracle.judge(e.configMaps[AuthName], e.past); err != nil {
		return fmt.Errorf("after %s: %w", &s, err)
	}
	return nil
}

func (e *ending) comesToRest() error {
	if err := e.run(driftCheck()); err != nil {
		return err
	}
	clear(e.writes)
	if err := e.run(driftCheck()); err != nil {
		return err
	}
	if len(e.writes) > 0 {
		return fmt.Errorf("an idle drift check writes %v", e.writes)
	}
	return nil
}

// ignoresRepeats delivers again each event that succeeded, unless a later one of its owner is in doubt.
func (e *ending) ignoresRepeats() error {
	for _, d := range e.past.deliveries {
		inDoubt := slices.ContainsFunc(e.past.possible(d.event.Owner, true), func(other mapping.Event) bool {
			return inOrder(d.event, other) == 0 && !other.Claim.Equal(d.event.Claim)
		})
		if d.status == succeeded && !d.isCheck() && !inDoubt {
			d.run(e.reconciler())
			if e.writes[AuthName] > 0 {
				return fmt.Errorf("repeating %s writes to aws-auth", d.step)
			}
		}
	}
	return nil
}

func (e *ending) givesTheTextBack() error {
	for _, owner := range e.past.owners() {
		d := e.past.deliveries[slices.IndexFunc(e.past.deliveries, func(d delivery) bool { return d.event.Owner == owner })]
		_, logicalID := owner.Split()
		if err := e.run(remove(logicalID, 500, d.event.Claim.Principal.Name)); err != nil {
			return err
		}
	}
	adopted := slices.ContainsFunc(principals, func(p mapping.Principal) bool { may, _ := e.past.adoption(p); return may })
	if text := roles(e.configMaps[AuthName]); text != e.past.theirs && !adopted && len(e.past.blurred)+len(e.past.displaced) == 0 {
		return fmt.Errorf("deleting every claim does not give back\n%s", e.past.theirs)
	}
	return nil
}
