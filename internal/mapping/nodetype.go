package mapping

import "slices"

// Type is the kind of principal, as AWS::EKS::AccessEntry names it.
type Type string

// The types. Standard is the zero value, and is spelt STANDARD in templates.
const (
	Standard     Type = ""
	EC2Linux     Type = "EC2_LINUX"
	EC2Windows   Type = "EC2_WINDOWS"
	FargateLinux Type = "FARGATE_LINUX"
	HybridLinux  Type = "HYBRID_LINUX"
)

const (
	instanceUsername = "system:node:{{EC2PrivateDNSName}}"
	sessionUsername  = "system:node:{{SessionName}}"

	bootstrappers = "system:bootstrappers"
	nodes         = "system:nodes"
	windowsProxy  = "eks:kube-proxy-windows"
	nodeProxier   = "system:node-proxier"
)

// ParseType reads a type's name.
func ParseType(name string) (Type, bool) {
	if name == "" || name == "STANDARD" {
		return Standard, true
	}
	return Type(name), Type(name).Username() != ""
}

// Username is the one that a node type states, or "".
func (t Type) Username() string {
	switch t {
	case EC2Linux, EC2Windows:
		return instanceUsername
	case FargateLinux, HybridLinux:
		return sessionUsername
	default:
		return ""
	}
}

// Groups are the ones that EKS gives nodes of this type.
func (t Type) Groups() []string {
	switch t {
	case EC2Linux, HybridLinux:
		return []string{bootstrappers, nodes}
	case EC2Windows:
		return []string{bootstrappers, nodes, windowsProxy}
	case FargateLinux:
		return []string{bootstrappers, nodes, nodeProxier}
	default:
		return nil
	}
}

func isNodeUsername(username string) bool {
	return username == instanceUsername || username == sessionUsername
}

func isNodeGroup(group string) bool {
	return slices.Contains([]string{bootstrappers, nodes, windowsProxy, nodeProxier}, group)
}

// Compute is a managed node group or a Fargate profile. It owns what its role needs, as a claim would.
type Compute struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

func (c Compute) String() string {
	if c.Type == FargateLinux {
		return "the Fargate profile " + c.Name
	}
	return "the managed node group " + c.Name
}
