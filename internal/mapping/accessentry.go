package mapping

import (
	"cmp"
	"fmt"
)

// AccessEntry is an EKS access entry. For its principal, EKS does not look at aws-auth.
type AccessEntry struct {
	PrincipalARN string
	Type         Type
	Username     string
	Groups       []string
}

// Access adds what the type implies: EKS does not list all of a node entry's groups.
func (e AccessEntry) Access() Access {
	return Access{Username: cmp.Or(e.Username, e.Type.Username()), Groups: union(e.Type.Groups(), e.Groups)}
}

// Voids fails unless the entry gives all that the claim asks.
func (e AccessEntry) Voids(c Claim) error {
	if lacking := e.Access().lacks(c); lacking != "" {
		return fmt.Errorf("the access entry for %s overrides aws-auth and does not give %s. Grant that through the entry, "+
			"or delete the entry (aws eks delete-access-entry)", e.PrincipalARN, lacking)
	}
	return nil
}
