package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/aws-iam-authenticator/pkg/config"
	"sigs.k8s.io/aws-iam-authenticator/pkg/mapper/configmap"

	"cfn-aws-auth/internal/mapping"
)

var principals = []mapping.Principal{role("dev"), role("ops"), role("qa"), role("bystander")}

// oracle holds aws-auth to the promises, reading it with the authenticator's parser. Its maps only save time.
type oracle struct {
	parsed    map[string][]config.RoleMapping
	histories map[string]*history
	changes   map[historyChange]*history
	judged    map[verdictKey]bool
}

type historyChange struct {
	past *history
	step *step
	now  status
}

type verdictKey struct {
	past         *history
	text, ledger string
	ending       bool
}

func newOracle() *oracle {
	return &oracle{map[string][]config.RoleMapping{}, map[string]*history{}, map[historyChange]*history{}, map[verdictKey]bool{}}
}

func (o *oracle) intern(h *history) *history {
	key := h.key()
	if o.histories[key] == nil {
		o.histories[key] = h
	}
	return o.histories[key]
}

func (o *oracle) with(h *history, s *step, now status) *history {
	change := historyChange{h, s, now}
	if o.changes[change] == nil {
		o.changes[change] = o.intern(h.with(s, now))
	}
	return o.changes[change]
}

func (o *oracle) withEdit(h *history, s *step) *history {
	next := *h
	next.theirs, next.edits, next.blurred = s.edit(h.theirs), h.edits+1, slices.Clone(h.blurred)
	for _, p := range principals {
		may, _ := h.adoption(p)
		ending := h.unsettled && slices.ContainsFunc(h.deliveries, func(d delivery) bool { return d.was.Adopt })
		if (may || ending) && !strings.HasPrefix(next.theirs, h.theirs) {
			next.displaced += h.theirs
		}
		ours := h.claimable(p)
		for _, d := range h.deliveries {
			if h.unsettled && d.event.Claim.Principal == p {
				ours = append(append(ours, d.event.Claim.Groups...), d.event.Claim.Username)
			}
		}
		for _, value := range ours {
			if holders(o.entries(next.theirs, p), value) > holders(o.entries(h.theirs, p), value) {
				next.blurred = append(next.blurred, value)
			}
		}
	}
	return o.intern(&next)
}

// claimable lists the groups and usernames that some claim may be asking for.
func (h *history) claimable(p mapping.Principal) (values []string) {
	for _, owner := range h.owners() {
		for _, e := range h.possible(owner, true) {
			if grants(e) && e.Claim.Principal == p {
				values = append(append(values, e.Claim.Groups...), e.Claim.Username)
			}
		}
	}
	return values
}

func (o *oracle) entries(text string, p mapping.Principal) (entries []mapping.Access) {
	parsed, known := o.parsed[text]
	if !known {
		var err error
		if _, parsed, _, err = configmap.ParseMap(map[string]string{"mapRoles": text}); err != nil {
			panic(fmt.Sprintf("mapRoles does not parse: %v\n%s", err, text))
		}
		o.parsed[text] = parsed
	}
	for _, m := range parsed {
		if strings.EqualFold(m.RoleARN, p.String()) {
			entries = append(entries, mapping.Access{Username: m.Username, Groups: m.Groups})
		}
	}
	return entries
}

// judge checks what must hold at every moment.
func (o *oracle) judge(auth *corev1.ConfigMap, h *history) error {
	key := verdictKey{past: h, text: roles(auth)}
	if o.judged[key] {
		return nil
	}
	for _, p := range principals {
		live, theirs := o.entries(key.text, p), o.entries(h.theirs, p)
		everTheirs := o.entries(h.displaced+h.theirs, p)
		if err := cmp.Or(h.nothingMore(p, live, everTheirs), h.claimsHold(p, live, theirs), h.theirsStays(p, live, theirs)); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	o.judged[key] = true
	return nil
}

// nothingMore: a failed or deleted claim grants nothing, in any duplicate.
func (h *history) nothingMore(p mapping.Principal, live, theirs []mapping.Access) error {
	claimable := h.claimable(p)
	mayBeAdopted, adopted := h.adoption(p)
	if len(claimable) == 0 && (len(live) > len(theirs) || (adopted && len(live) > 0)) {
		return fmt.Errorf("has %d entries, and no claim", len(live))
	}
	// An outsider's entry whose username looked like ours, and went, still needs one.
	nameless := slices.ContainsFunc(theirs, func(their mapping.Access) bool { return slices.Contains(h.blurred, their.Username) })
	for i, entry := range live {
		for _, value := range append(slices.Clone(entry.Groups), entry.Username) {
			switch {
			case slices.Contains(claimable, value), value == p.DefaultUsername() && (len(claimable) > 0 || nameless):
			case holders(live, value) > holders(theirs, value) && (!mayBeAdopted || holders(theirs, value) == 0):
				return fmt.Errorf("has %q, which nobody grants", value)
			case adopted && i == len(live)-1 && value != entry.Username:
				return fmt.Errorf("still has %q, in spite of Adopt", value)
			}
		}
	}
	return nil
}

// claimsHold: SUCCESS stays true. While an Update is under way, what both claims ask for stays.
func (h *history) claimsHold(p mapping.Principal, live, theirs []mapping.Access) error {
	entry, exists := last(live)
	their, _ := last(theirs)
	for _, owner := range h.owners() {
		events := h.possible(owner, true)
		if !all(events, func(e mapping.Event) bool { return grants(e) && e.Claim.Principal == p }) || !h.undisturbed(owner) {
			continue
		}
		// The drift check adds nothing to an entry on which an outsider has put another username.
		if h.edits > 0 && !all(events, func(e mapping.Event) bool { return e.Claim.Adopt || !conflict(their.Username, e.Claim.Username) }) {
			continue
		}
		if h.lostUsername(owner) {
			for i := range events {
				events[i].Claim.Username = ""
			}
		}
		if !exists || !slices.ContainsFunc(events, func(e mapping.Event) bool { return gives(entry, e.Claim) }) {
			return fmt.Errorf("the claim of %s succeeded and is not in effect", owner)
		}
	}
	return nil
}

// theirsStays: what others wrote stays in effect, and in the duplicates that had it.
func (h *history) theirsStays(p mapping.Principal, live, theirs []mapping.Access) error {
	if mayBeAdopted, _ := h.adoption(p); mayBeAdopted || len(theirs) == 0 {
		return nil
	}
	isBlurred := func(value string) bool { return slices.Contains(h.blurred, value) }
	if their, _ := last(theirs); isBlurred(their.Username) && all(their.Groups, isBlurred) {
		return nil // the whole entry looks like a copy of ours
	}
	if len(live) < len(theirs) {
		return fmt.Errorf("has %d of the %d entries that others wrote", len(live), len(theirs))
	}
	for i, their := range theirs {
		entry := live[len(live)-len(theirs)+i]
		for _, value := range append(slices.Clone(their.Groups), their.Username) {
			if !isBlurred(value) && holders([]mapping.Access{entry}, value) == 0 {
				return fmt.Errorf("has lost %q, which someone else wrote", value)
			}
		}
	}
	return nil
}

func last(entries []mapping.Access) (mapping.Access, bool) {
	if len(entries) == 0 {
		return mapping.Access{}, false
	}
	return entries[len(entries)-1], true
}

func holders(entries []mapping.Access, value string) (n int) {
	for _, entry := range entries {
		if entry.Username == value || slices.Contains(entry.Groups, value) {
			n++
		}
	}
	return n
}

func gives(entry mapping.Access, c mapping.Claim) bool {
	return entry.Username != "" && !conflict(entry.Username, c.Username) &&
		all(c.Groups, func(group string) bool { return slices.Contains(entry.Groups, group) })
}
