package provider

import (
	"strings"

	"cfn-aws-auth/internal/mapping"
)

const (
	idPrefix = "aws-auth/"
	// invalidID answers a Create whose properties were refused. No delivery of that event
	// can have written anything, so its Delete need not reach the cluster.
	invalidID = "aws-auth-mapping-not-created"
)

// target is what a physical id stands for.
type target struct {
	cluster   string
	principal mapping.Principal
}

// id is the same for every spelling of the principal. Were it not, CloudFormation would take
// a change of path for a replacement, and its clean-up would delete the live mapping.
func (t target) id() string { return idPrefix + t.cluster + "/" + t.principal.ID() }

// targetOfID fails for an id that CloudFormation invented.
func targetOfID(id string) (target, bool) {
	rest, ours := strings.CutPrefix(id, idPrefix)
	cluster, arn, _ := strings.Cut(rest, "/")
	principal, err := mapping.ParsePrincipal(arn)
	return target{cluster, principal}, ours && err == nil
}

// targetOfProperties fails unless they name a principal in this cluster. The rest may be invalid.
func targetOfProperties(values map[string]any, clusterName string) (target, bool) {
	p := properties{values: values}
	name, _ := p.text("ClusterName")
	principal := p.principal()
	return target{name, principal}, name == clusterName && len(p.problems) == 0
}
