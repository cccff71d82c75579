package reconcile

import (
	"errors"
	"strings"
	"testing"

	"cfn-aws-auth/internal/awsauth"
	"cfn-aws-auth/internal/cluster"
)

// after returns a cluster in which the steps have succeeded.
func after(t *testing.T, start string, steps ...step) *memory {
	t.Helper()
	m := newMemory(withRoles(nil, start, "start"), nil)
	m.succeed(t, steps...)
	clear(m.writes)
	return m
}

func (m *memory) succeed(t *testing.T, steps ...step) {
	t.Helper()
	for _, s := range steps {
		if s.edit != nil {
			m.configMaps[AuthName] = withRoles(m.configMaps[AuthName], s.edit(m.roles()), "edited")
		} else if err := s.run(m.reconciler()).err; err != nil {
			t.Fatalf("%s: %v", &s, err)
		}
	}
}

func (m *memory) roles() string { return roles(m.configMaps[AuthName]) }

func (m *memory) wantRoles(t *testing.T, want string) {
	t.Helper()
	if m.roles() != want {
		t.Errorf("mapRoles is\n%s\nwant\n%s", m.roles(), want)
	}
}

// refusing rejects each write to aws-auth that holds text.
func refusing(text string) func(call) error {
	return func(c call) error {
		if c.verb == "update" && strings.Contains(roles(c.configMap), text) {
			return errAdmission
		}
		return nil
	}
}

// strand leaves a step's record pending, as a crash before the write to aws-auth does.
func (m *memory) strand(s step) {
	crashed := false
	m.reject = func(c call) error {
		if crashed = crashed || c.verb == "update"; crashed {
			return errTestOver
		}
		return nil
	}
	s.run(m.reconciler())
	m.reject = nil
}

func TestTheWinnerOfAWSAuthSettlesOtherPendingRecordsInTheSameWrite(t *testing.T) {
	m := after(t, bystander)
	m.strand(create("A", 0, annRed))
	m.succeed(t, create("B", 0, claim("ops", "bob", "green")))
	if !strings.Contains(m.roles(), "ann") || !strings.Contains(m.roles(), "bob") || m.writes[AuthName] != 1 {
		t.Errorf("%d writes made\n%s", m.writes[AuthName], m.roles())
	}
	for key, record := range m.configMaps[LedgerName].Data {
		if strings.Contains(record, "pending") {
			t.Errorf("%s is not settled: %s", key, record)
		}
	}
}

func TestAnObjectionToAPendingPeerDoesNotFailARequest(t *testing.T) {
	m := after(t, bystander)
	m.strand(create("A", 0, annRed))
	m.reject = refusing("ann")
	m.succeed(t, create("B", 0, claim("ops", "bob", "green")))
	m.wantRoles(t, bystander+entryText("ops", "bob", "green"))
}

func TestACreateThatTheClusterRefusesRollsBack(t *testing.T) {
	m := after(t, bystander)
	m.reject = refusing("")
	refused := create("A", 0, red)
	if err := refused.run(m.reconciler()).err; !errors.Is(err, cluster.ErrRefused) {
		t.Errorf("the Create gets %v", err)
	}
	m.succeed(t, *refused.rollback())
	m.reject = nil
	m.succeed(t, driftCheck())
	m.wantRoles(t, bystander)
}

func TestTheDriftCheckFinishesADeleteThatCouldNotEdit(t *testing.T) {
	const broken = "- [broken\n"
	m := after(t, bystander, create("A", 0, red), appends(broken))
	deletion := remove("A", 10, "dev")
	if err := deletion.run(m.reconciler()).err; err == nil || m.writes[AuthName] > 0 {
		t.Errorf("the Delete gets %v, after %d writes", err, m.writes[AuthName])
	}
	m.succeed(t, replaces(broken, ""), step{reportOnly: true})
	m.wantRoles(t, bystander)
}

func TestAFullLedgerRefusesClaimsAndStillDeletes(t *testing.T) {
	m := after(t, bystander, create("A", 0, red))
	ledger := m.configMaps[LedgerName].Data
	ledger["filler"] = strings.Repeat("x", awsauth.MaxBytes-awsauth.Size(ledger))
	m.reject = func(c call) error {
		if next, _ := c.on(m.configMaps[c.name], ""); next != nil && awsauth.Size(next.Data) > awsauth.MaxBytes {
			return cluster.ErrTooLarge
		}
		return nil
	}
	refused := create("B", 0, opsGreen)
	if err := refused.run(m.reconciler()).err; !errors.Is(err, errLedgerFull) {
		t.Errorf("the Create gets %v", err)
	}
	m.succeed(t, *refused.rollback(), remove("A", 10, "dev"))
	m.wantRoles(t, bystander)
}
