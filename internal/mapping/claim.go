package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"cfn-aws-auth/internal/awsauth"
)

// Claim is what one resource asks for.
type Claim struct {
	Principal Principal `json:"arn,omitzero"`
	Type      Type      `json:"type,omitempty"`
	Username  string    `json:"username,omitempty"`
	Groups    []string  `json:"groups,omitempty"`
	Adopt     bool      `json:"adopt,omitempty"`
}

// Equal ignores the order of the groups.
func (c Claim) Equal(other Claim) bool {
	return c.Principal == other.Principal && c.Type == other.Type && c.Username == other.Username &&
		c.Adopt == other.Adopt && awsauth.SameGroups(c.Groups, other.Groups)
}

// StatedUsername is "" if the claim leaves the username open.
func (c Claim) StatedUsername() string { return cmp.Or(c.Type.Username(), c.Username) }

// AllGroups includes the type's.
func (c Claim) AllGroups() []string { return union(c.Type.Groups(), c.Groups) }

// forms are the ARNs that need an entry. The first signs in. A managed node group's health
// check looks for the second, with the path, although it can never match a caller.
func (c Claim) forms() []string {
	if c.Type == EC2Linux || c.Type == EC2Windows {
		return c.adoptableForms()
	}
	return []string{c.Principal.MappedARN()}
}

// adoptableForms are the ARNs under which others may have written the principal.
func (c Claim) adoptableForms() []string {
	return union([]string{c.Principal.MappedARN()}, []string{c.Principal.String()})
}

// Owner identifies a resource: its StackId, a bar, and its LogicalResourceId.
type Owner string

// NewOwner joins the two ids.
func NewOwner(stackID, logicalID string) Owner { return Owner(stackID + "|" + logicalID) }

// Split returns the two ids.
func (o Owner) Split() (stackID, logicalID string) {
	stackID, logicalID, _ = strings.Cut(string(o), "|")
	return stackID, logicalID
}

// IsNamedBy reports whether an operator's order means this owner, alone or with its whole stack.
func (o Owner) IsNamedBy(order string) bool {
	stackID, _ := o.Split()
	return order == stackID || order == string(o)
}

// Describe names the owner in a sentence.
func (o Owner) Describe() string {
	stackID, logicalID := o.Split()
	return fmt.Sprintf("%s in stack %s", logicalID, stackID)
}

// Access is what an entry gives.
type Access struct {
	Username string   `json:"username"`
	Groups   []string `json:"groups"`
}

// lacks says what the claim asks for and the access does not give, or "".
func (a Access) lacks(c Claim) string {
	if stated := c.StatedUsername(); stated != "" && stated != a.Username {
		return fmt.Sprintf("the username %q", stated)
	}
	if missing := without(c.AllGroups(), a.Groups); len(missing) > 0 {
		return fmt.Sprintf("the groups %q", missing)
	}
	return ""
}

// union keeps the order of first appearance, and never shares memory with its arguments.
func union(a, b []string) []string {
	var all []string
	seen := sets.New[string]()
	for _, value := range slices.Concat(a, b) {
		if !seen.Has(value) {
			seen.Insert(value)
			all = append(all, value)
		}
	}
	return all
}

func without(a, b []string) []string {
	if left := slices.DeleteFunc(slices.Clone(a), sets.New(b...).Has); len(left) > 0 {
		return left
	}
	return nil
}

func intersection(a, b []string) []string { return without(a, without(a, b)) }
