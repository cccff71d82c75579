package reconcile

import (
	"flag"
	"testing"
	"testing/synctest"
)

var deep = flag.Bool("deep", false, "put a fault at every call of every two-actor schedule, and run 20 times the seeded ones (minutes, and 2 GB)")

var (
	bystander  = "# kept by hand\n" + entryText("bystander", "guest", "guests")
	theirDev   = bystander + entryText("dev", "alice", "view")
	duplicated = entryText("dev", "old", "red", "stale") + theirDev

	red      = claim("dev", "", "red")
	blue     = claim("dev", "", "blue")
	redBlue  = claim("dev", "", "red", "blue")
	redView  = claim("dev", "", "red", "view")
	annRed   = claim("dev", "ann", "red")
	annBlue  = claim("dev", "ann", "blue")
	bobBlue  = claim("dev", "bob", "blue")
	opsGreen = claim("ops", "", "green")
	takeover = adopting(annBlue)
)

func each(steps ...step) (actors [][]step) {
	for _, s := range steps {
		actors = append(actors, []step{s})
	}
	return actors
}

func twoActorScenarios() []scenario {
	hasRed, hasAnn := []step{create("A", 0, red)}, []step{create("A", 0, annRed)}
	adopted := []step{create("A", 0, red), update("A", 10, red, takeover)}
	hasLedger := []step{remove("Z", 0, "ops")}
	return []scenario{
		{"two Creates share a group", bystander, hasLedger, each(create("A", 0, red), create("B", 0, redBlue)), 0},
		{"two Creates find neither ConfigMap", "", nil, each(create("A", 0, red), create("B", 0, blue)), 0},
		{"two Creates state different usernames", bystander, hasLedger, each(create("A", 0, annRed), create("B", 0, bobBlue)), 0},
		{"a Create is delivered twice", theirDev, hasLedger, each(create("A", 0, redView), create("A", 0, redView)), 0},
		{"a Delete of the same second races its Create", bystander, nil, each(create("A", 0, red), remove("A", 0, "dev")), 0},
		{"a Delete races its Create without aws-auth", "", hasLedger, each(create("A", 0, red), remove("A", 10, "dev")), 1},
		{"a Create takes over the group of a Delete", bystander, hasAnn, each(remove("A", 10, "dev"), create("B", 10, redBlue)), 0},
		{"a Create wants the username that a Delete frees", bystander, hasAnn, each(remove("A", 10, "dev"), create("B", 10, bobBlue)), 1},
		{"two Deletes share a group among duplicates", duplicated, []step{create("A", 0, red), create("B", 0, redView)},
			each(remove("A", 10, "dev"), remove("B", 10, "dev")), 0},
		{"a Delete is delivered twice", theirDev, hasRed, each(remove("A", 10, "dev"), remove("A", 10, "dev")), 1},
		{"an Update races its Create of the same second", bystander, hasLedger, each(create("A", 0, red), update("A", 0, red, blue)), 0},
		{"an Update races a later Update", bystander, hasRed, each(update("A", 10, red, annBlue), update("A", 20, annBlue, red)), 0},
		{"two Updates tie", bystander, hasRed, each(update("A", 10, red, blue), update("A", 10, blue, annRed)), 0},
		{"an Update races its Delete", theirDev, hasRed, each(update("A", 10, red, blue), remove("A", 10, "dev")), 0},
		{"an Update frees a username that a Create wants", bystander, hasAnn,
			each(update("A", 10, annRed, claim("dev", "", "green")), create("B", 10, bobBlue)), 1},
		{"two principals are created", bystander, hasLedger, each(create("A", 0, red), create("B", 0, opsGreen)), 0},
		{"one principal goes as another comes", bystander, hasRed, each(remove("A", 10, "dev"), create("B", 10, opsGreen)), 1},
		{"a drift check races a Create", theirDev, hasLedger, each(create("A", 0, redView), driftCheck()), 1},
		{"a reporting check races an Update", bystander, hasAnn, each(update("A", 10, annRed, bobBlue), step{reportOnly: true}), 1},
		{"a repair races a Delete", bystander, []step{create("A", 0, red), overwrites(theirDev)}, each(remove("A", 10, "dev"), driftCheck()), 1},
		{"a repair of a deleted aws-auth races a Delete", bystander, []step{create("A", 0, red), overwrites("")},
			each(remove("A", 10, "dev"), driftCheck()), 0},
		{"Adopt races another Create", theirDev, hasRed, each(update("A", 10, red, takeover), create("B", 10, redView)), 0},
		{"Adopt races its rollback", duplicated, hasRed, each(update("A", 10, red, takeover), update("A", 20, takeover, red)), 0},
		{"Adopt races its Delete", theirDev, hasRed, each(update("A", 10, red, takeover), remove("A", 20, "dev")), 0},
		{"the end of Adopt races a drift check", duplicated, adopted, each(update("A", 20, takeover, red), driftCheck()), 1},
		{"the end of Adopt races a Create", theirDev, adopted, each(update("A", 20, takeover, red), create("B", 20, redView)), 0},
		{"an adopting Delete races a Create", duplicated, adopted, each(remove("A", 20, "dev"), create("B", 20, redView)), 0},
		{"a Create with Adopt meets someone's entry", theirDev, hasRed, each(create("B", 10, takeover), remove("A", 10, "dev")), 0},
		{"a Create with Adopt meets an entry of ours", bystander, hasRed, each(create("B", 10, takeover), remove("A", 10, "dev")), 0},
	}
}

// outsiderScenarios set each kind of outside write against a resource's whole life.
func outsiderScenarios() (scenarios []scenario) {
	lives := []struct {
		name  string
		steps []step
	}{
		{"a plain claim", []step{create("A", 0, red), update("A", 10, red, blue), remove("A", 20, "dev")}},
		{"a stated username", []step{create("A", 0, annRed), driftCheck()}},
		{"Adopt and its rollback", []step{create("A", 0, red), update("A", 10, red, takeover), update("A", 20, takeover, red)}},
	}
	for _, life := range lives {
		for _, outsider := range []struct {
			name, start string
			step        step
		}{
			{"adds another principal", bystander, appends(entryText("ops", "carol", "audit"))},
			{"adds a duplicate", bystander, appends(entryText("dev", "carol", "audit"))},
			{"grants the same group", bystander, appends(entryText("dev", "ann", "red"))},
			{"renames its entry", theirDev, replaces("username: alice", "username: carol")},
			{"overwrites the list", theirDev, overwrites(theirDev)},
			{"deletes aws-auth", theirDev, overwrites("")},
		} {
			scenarios = append(scenarios, scenario{
				"an outsider " + outsider.name + " during " + life.name, outsider.start, nil, [][]step{life.steps, {outsider.step}}, 1,
			})
		}
	}
	return scenarios
}

// Faults multiply the states many times over, so the larger scenarios meet them only in seeded schedules, unless -deep is set.
func TestEveryScheduleOfTwoActorsKeepsThePromises(t *testing.T) {
	for _, sc := range append(twoActorScenarios(), outsiderScenarios()...) {
		t.Run(sc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { // the clock stands still, so that a replay repeats
				if *deep {
					sc.faults = 1
				}
				x, start := newExplorer(t, sc)
				schedules := x.exhaust(start)
				t.Logf("%.0f schedules through %d states", schedules, len(x.schedules))
				start.faults = 2
				x.wanderMany(start, 15)
			})
		})
	}
}

func TestSeededSchedulesOfThreeActorsKeepThePromises(t *testing.T) {
	hasRed := []step{create("A", 0, red)}
	lifeOfA := []step{create("A", 0, red), update("A", 10, red, blue), remove("A", 20, "dev")}
	lifeOfB := []step{create("B", 0, redBlue), remove("B", 20, "dev")}
	checks := []step{driftCheck(), driftCheck()}
	for _, sc := range []scenario{
		{"one resource's events arrive in any order", "", nil, each(lifeOfA...), 2},
		{"two resources and the drift check", duplicated, nil, [][]step{lifeOfA, lifeOfB, checks}, 2},
		{"two resources and an outsider", theirDev, nil, [][]step{lifeOfA, lifeOfB, {overwrites(""), appends(theirDev)}}, 2},
		{"two principals", bystander, nil, [][]step{lifeOfA, lifeOfB, {create("C", 0, opsGreen), remove("C", 10, "ops")}}, 2},
		{"a crowd of three principals", bystander, nil, [][]step{
			lifeOfA, {create("B", 0, opsGreen), remove("B", 10, "ops")}, {create("C", 0, claim("qa", "", "red")), remove("C", 10, "qa")},
		}, 2},
		{"two resources trade groups", theirDev, []step{create("A", 0, red), create("B", 0, blue)}, [][]step{
			{update("A", 10, red, blue)}, {update("B", 10, blue, redView)}, checks,
		}, 2},
		{"three usernames", bystander, nil, [][]step{
			{create("A", 0, annRed), remove("A", 10, "dev")}, {create("B", 0, bobBlue)}, {create("C", 0, annBlue), remove("C", 10, "dev")},
		}, 2},
		{"Adopt is set and rolled back", duplicated, hasRed, [][]step{
			{update("A", 10, red, takeover), update("A", 20, takeover, red)}, {create("B", 0, redView), remove("B", 20, "dev")}, checks,
		}, 2},
		{"a repair, a Delete and an outsider", bystander, hasRed, [][]step{
			{remove("A", 10, "dev")}, checks, {overwrites(bystander), appends(entryText("dev", "carol", "red"))},
		}, 2},
	} {
		t.Run(sc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				x, start := newExplorer(t, sc)
				x.wanderMany(start, 100)
			})
		})
	}
}
