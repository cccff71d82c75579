package provider

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"cfn-aws-auth/internal/cluster"
	"cfn-aws-auth/internal/mapping"
)

var clusterNamePattern = regexp.MustCompile(`^[0-9A-Za-z][\w-]*$`)

// Settings are the provider stack's parameters. No event can change them.
type Settings struct {
	Cluster cluster.Config
	// Region is the function's own.
	Region                                           string
	AllowedAccounts, AllowedGroups, AllowedUsernames string
	Repair                                           bool
	ResponseOrigin                                   string
	// Err is reported to each request, since a function that failed to start could answer none.
	Err error
}

// ReadSettings reads the environment. An unset or empty variable means the default.
func ReadSettings(getenv func(string) string) Settings {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	var problems []error
	role := func(variable, parameter string) mapping.Principal {
		if get(variable) == "" {
			return mapping.Principal{}
		}
		p, err := mapping.ParsePrincipal(get(variable))
		if err != nil || !p.IsRole() {
			problems = append(problems, fmt.Errorf("the provider's %s must be an IAM role's ARN, not %.200q", parameter, get(variable)))
		}
		return p
	}
	region, mode := get("AWS_REGION"), cmp.Or(get("DRIFT_MODE"), "Repair")
	s := Settings{
		Cluster: cluster.Config{
			Name: get("CLUSTER_NAME"), Region: cmp.Or(get("CLUSTER_REGION"), region),
			AssumeRole: role("ASSUME_ROLE_ARN", "AssumeRoleArn"), FunctionRole: role("FUNCTION_ROLE_ARN", "FUNCTION_ROLE_ARN"),
		},
		Region: region, Repair: mode == "Repair", ResponseOrigin: strings.TrimSuffix(get("RESPONSE_ORIGIN"), "/"),
		AllowedAccounts: get("ALLOWED_ACCOUNTS"), AllowedGroups: get("ALLOWED_GROUPS"), AllowedUsernames: get("ALLOWED_USERNAMES"),
	}
	if !clusterNamePattern.MatchString(s.Cluster.Name) {
		problems = append(problems, fmt.Errorf("the provider's ClusterName must be a cluster's name, not %.200q", s.Cluster.Name))
	}
	if mode != "Repair" && mode != "Report" {
		problems = append(problems, fmt.Errorf("the provider's DriftMode must be Repair or Report, not %.200q", mode))
	}
	s.Err = errors.Join(problems...)
	return s
}

func (s Settings) limits(d cluster.Description) mapping.Limits {
	return mapping.Limits{
		Accounts:  mapping.ParsePatterns(s.AllowedAccounts, d.Account),
		Groups:    mapping.ParsePatterns(s.AllowedGroups, "*"),
		Usernames: mapping.ParsePatterns(s.AllowedUsernames, "*"),
		Partition: d.Partition,
		Self:      s.Cluster.Identity().ID(),
	}
}
