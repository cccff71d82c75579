package reconcile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"cfn-aws-auth/internal/cluster"
)

func manyClaims(n int) (steps []step) {
	for i := range n {
		name := fmt.Sprint("team", i)
		steps = append(steps, create(name, 0, claim(name, name, "red")))
	}
	return steps
}

func (m *memory) check(t *testing.T, repair bool) Report {
	t.Helper()
	report, err := m.reconciler().Check(t.Context(), repair)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestManyRepairsAreOneWriteAndAnIdleCheckIsTwoReads(t *testing.T) {
	m := after(t, bystander, manyClaims(8)...)
	want := m.roles()
	m.succeed(t, overwrites(bystander))
	if report := m.check(t, false); len(report.Unrepaired) != 8 || len(m.writes) > 0 {
		t.Errorf("a reporting check finds %v, and writes %v", report.Unrepaired, m.writes)
	}
	if report := m.check(t, true); len(report.Changes) != 8 || report.Changes[0].Cause != Repair || m.writes[AuthName] != 1 {
		t.Errorf("a repair reports %v, and writes %v", report.Changes, m.writes)
	}
	m.wantRoles(t, want)
	before := m.calls
	if m.check(t, true); m.calls-before != 2 {
		t.Errorf("an idle check makes %d calls", m.calls-before)
	}
}

func TestOneBadRecordOrRefusedEntryDoesNotStopTheOtherRepairs(t *testing.T) {
	m := after(t, bystander, append(manyClaims(5), overwrites(bystander))...)
	m.configMaps[LedgerName].Data["role.newer.0"] = `{"v":2}`
	m.reject = refusing("team3")
	report, err := m.reconciler().Check(t.Context(), true)
	if !errors.Is(err, cluster.ErrRefused) || len(report.Faults) != 1 || len(report.Changes) != 4 || strings.Count(m.roles(), "role/team") != 4 {
		t.Errorf("got %v, the faults %v and %d changes, leaving\n%s", err, report.Faults, len(report.Changes), m.roles())
	}
}

func TestABlockWithdrawsOurGrantsAndReportsTheirs(t *testing.T) {
	m := after(t, theirDev, create("A", 0, red))
	m.configMaps[LedgerName].Annotations = map[string]string{BlockPrefix + "incident": role("dev").String(), BlockPrefix + "typo": "dev"}
	report := m.check(t, false)
	m.wantRoles(t, theirDev)
	if len(report.Blocked) != 1 || fmt.Sprint(report.Blocked[0].Access) != "&{alice [view]}" || len(report.Faults) != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestAReleaseIsCarriedOutOnce(t *testing.T) {
	m := after(t, bystander, create("A", 0, red))
	m.configMaps[LedgerName].Annotations = map[string]string{ReleasePrefix + "gone": "stack", ReleasePrefix + "typo": "stak"}
	report := m.check(t, false)
	m.wantRoles(t, bystander)
	if len(report.Changes) != 1 || report.Changes[0].Cause != Release || len(report.Warnings) != 1 {
		t.Errorf("got %+v", report)
	}
	if left := m.configMaps[LedgerName].Annotations; len(left) > 0 {
		t.Errorf("the orders %v could end a later claim", left)
	}
}
