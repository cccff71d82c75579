package mapping

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/aws-iam-authenticator/pkg/mapper/configmap"

	"cfn-aws-auth/internal/awsauth"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

// fixture carries out plans for one principal, with nobody else writing meanwhile.
type fixture struct {
	t         *testing.T
	principal Principal
	data      map[string]string
	stored    string
	// in holds the circumstances of the next plan.
	in    Input
	asked int
}

func newFixture(t *testing.T, resource, roles string) *fixture {
	return &fixture{t: t, principal: principal(t, resource), data: map[string]string{"mapRoles": roles}, in: Input{Limits: limits("", ""), Now: noon}}
}

func entry(resource, username string, groups ...string) string {
	return fmt.Sprintf("- rolearn: %s\n  username: %s\n  groups:\n    - %s\n", iam+resource, username, strings.Join(groups, "\n    - "))
}

func (f *fixture) event(op Op, owner Owner, c Claim) *Event {
	f.in.Now = f.in.Now.Add(time.Second)
	c.Principal = cmp.Or(c.Principal, f.principal)
	return &Event{Op: op, Owner: owner, At: f.in.Now, Claim: c, NewResource: op == Create, Attempt: f.in.Now.String()}
}

func (f *fixture) plan(event *Event) Outcome {
	f.t.Helper()
	in := f.in
	in.Event, in.Live, in.Record, in.Token, in.Managed = event, awsauth.Read(f.data, "", nil), NewRecord(f.principal), "token", nil
	if f.stored != "" {
		var err error
		if in.Record, err = Decode(Key(f.principal), f.stored); err != nil {
			f.t.Fatal(err)
		}
	}
	out := Plan(in)
	if out.AskEKS && out.Refusal == nil {
		f.asked++
		in.AskedEKS, in.Managed = true, f.in.Managed
		out = Plan(in)
	}
	return out
}

// run plans an event, or a drift check for nil, and writes the outcome.
func (f *fixture) run(event *Event) Outcome {
	f.t.Helper()
	out := f.plan(event)
	if err := cmp.Or(out.Refusal, out.Stuck); err != nil {
		f.t.Fatal(err)
	}
	next, err := awsauth.Read(f.data, "", nil).Apply(out.Changes)
	if err != nil {
		f.t.Fatal(err)
	}
	f.data, f.stored = next.Data(), out.Settled.Encode()
	return out
}

func (f *fixture) do(op Op, owner Owner, c Claim) Outcome {
	f.t.Helper()
	return f.run(f.event(op, owner, c))
}

func (f *fixture) wantRefusal(op Op, owner Owner, c Claim, part string) {
	f.t.Helper()
	wantError(f.t, f.plan(f.event(op, owner, c)).Refusal, part)
}

// want compares the authenticator's reading, users first, with lines of "resource username groups...".
func (f *fixture) want(lines ...string) {
	f.t.Helper()
	users, roles, _, err := configmap.ParseMap(f.data)
	var got []string
	add := func(arn, username string, groups []string) {
		got = append(got, strings.Join(append([]string{strings.TrimPrefix(arn, iam), username}, groups...), " "))
	}
	for _, m := range users {
		add(m.UserARN, m.Username, m.Groups)
	}
	for _, m := range roles {
		add(m.RoleARN, m.Username, m.Groups)
	}
	if err != nil || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", lines) {
		f.t.Errorf("aws-auth says %q (%v), want %q", got, err, lines)
	}
}

func (f *fixture) wantText(key, text string) {
	f.t.Helper()
	if f.data[key] != text {
		f.t.Errorf("%s is\n%s\nwant\n%s", key, f.data[key], text)
	}
}

func (f *fixture) wantIdle() {
	f.t.Helper()
	if out := f.plan(nil); len(out.Changes) > 0 || out.Record.Encode() != f.stored {
		f.t.Errorf("a drift check would change %v, and turn the record\n%s\ninto\n%s", out.Changes, f.stored, out.Record.Encode())
	}
}

func named(username string, groups ...string) Claim { return Claim{Username: username, Groups: groups} }

func adopting(c Claim) Claim {
	c.Adopt = true
	return c
}
