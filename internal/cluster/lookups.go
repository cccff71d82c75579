package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"cfn-aws-auth/internal/mapping"
)

const pageSize = 100

// pages follows a List call's tokens. The SDK's paginators take an interface, which would link every EKS call.
func pages(page func(token *string) (names []string, next *string, err error)) ([]string, error) {
	var all []string
	var token *string
	for {
		names, next, err := page(token)
		if err != nil {
			return nil, err
		}
		if all = append(all, names...); aws.ToString(next) == "" {
			return all, nil
		}
		token = next
	}
}

// ManagedCompute returns, by role ID, the first node group or Fargate profile of each type that uses the role.
// One that is being deleted counts, as its nodes are still draining.
func (c *Cluster) ManagedCompute(ctx context.Context) (map[string][]mapping.Compute, error) {
	byRole := map[string][]mapping.Compute{}
	note := func(roleARN *string, compute mapping.Compute) {
		role, err := mapping.ParsePrincipal(aws.ToString(roleARN))
		if err == nil && !slices.ContainsFunc(byRole[role.ID()], func(seen mapping.Compute) bool { return seen.Type == compute.Type }) {
			byRole[role.ID()] = append(byRole[role.ID()], compute)
		}
	}
	if err := c.eachNodegroup(ctx, note); err != nil {
		return nil, c.awsError(err)
	}
	if err := c.eachFargateProfile(ctx, note); err != nil {
		return nil, c.awsError(err)
	}
	return byRole, nil
}

func (c *Cluster) eachNodegroup(ctx context.Context, note func(*string, mapping.Compute)) error {
	names, err := pages(func(token *string) ([]string, *string, error) {
		out, err := c.eks.listNodegroups(ctx, &eks.ListNodegroupsInput{ClusterName: &c.Name, NextToken: token, MaxResults: aws.Int32(pageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.Nodegroups, out.NextToken, nil
	})
	for _, name := range names {
		out, err := c.eks.describeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &c.Name, NodegroupName: &name})
		if isNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		compute := mapping.Compute{Name: name, Type: mapping.EC2Linux}
		if strings.HasPrefix(string(out.Nodegroup.AmiType), "WINDOWS") {
			compute.Type = mapping.EC2Windows
		}
		note(out.Nodegroup.NodeRole, compute)
	}
	return err
}

func (c *Cluster) eachFargateProfile(ctx context.Context, note func(*string, mapping.Compute)) error {
	names, err := pages(func(token *string) ([]string, *string, error) {
		out, err := c.eks.listProfiles(ctx, &eks.ListFargateProfilesInput{ClusterName: &c.Name, NextToken: token, MaxResults: aws.Int32(pageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.FargateProfileNames, out.NextToken, nil
	})
	for _, name := range names {
		out, err := c.eks.describeProfile(ctx, &eks.DescribeFargateProfileInput{ClusterName: &c.Name, FargateProfileName: &name})
		if isNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		note(out.FargateProfile.PodExecutionRoleArn, mapping.Compute{Name: name, Type: mapping.FargateLinux})
	}
	return err
}

// AccessEntryARNs returns the ARN of each access entry by principal ID.
// EKS may not find an entry by an ARN spelt with another path or case, so we list and compare.
func (c *Cluster) AccessEntryARNs(ctx context.Context) (map[string]string, error) {
	arns, err := pages(func(token *string) ([]string, *string, error) {
		out, err := c.eks.listAccessEntries(ctx, &eks.ListAccessEntriesInput{ClusterName: &c.Name, NextToken: token, MaxResults: aws.Int32(pageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.AccessEntries, out.NextToken, nil
	})
	if err != nil {
		return nil, c.awsError(err)
	}
	byID := map[string]string{}
	for _, arn := range arns {
		if p, err := mapping.ParsePrincipal(arn); err == nil {
			byID[p.ID()] = arn
		}
	}
	return byID, nil
}

// AccessEntry returns nil if the entry has gone.
func (c *Cluster) AccessEntry(ctx context.Context, arn string) (*mapping.AccessEntry, error) {
	out, err := c.eks.describeAccessEntry(ctx, &eks.DescribeAccessEntryInput{ClusterName: &c.Name, PrincipalArn: &arn})
	if isNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, c.awsError(err)
	}
	entry := out.AccessEntry
	return &mapping.AccessEntry{
		PrincipalARN: arn, Type: mapping.Type(aws.ToString(entry.Type)), Username: aws.ToString(entry.Username), Groups: entry.KubernetesGroups,
	}, nil
}
