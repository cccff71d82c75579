// Package cluster talks to one EKS cluster: its description, its sign-in and its ConfigMaps.
package cluster

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"cfn-aws-auth/internal/mapping"
)

const (
	sessionName    = "cfn-aws-auth"
	requestTimeout = 10 * time.Second
	// A full stack's requests arrive at once, and the EKS API throttles them.
	maxAWSAttempts = 10
)

// Config is fixed at deployment.
type Config struct {
	Name, Region string
	// AssumeRole is the zero value if the function signs in as FunctionRole.
	AssumeRole, FunctionRole mapping.Principal
}

// Identity is the role that signs in to Kubernetes.
func (c Config) Identity() mapping.Principal {
	if c.AssumeRole.IsRole() {
		return c.AssumeRole
	}
	return c.FunctionRole
}

// eksAPI lists the calls in use. Naming them also lets the linker drop the rest.
type eksAPI struct {
	describeCluster     call[eks.DescribeClusterInput, eks.DescribeClusterOutput]
	listNodegroups      call[eks.ListNodegroupsInput, eks.ListNodegroupsOutput]
	describeNodegroup   call[eks.DescribeNodegroupInput, eks.DescribeNodegroupOutput]
	listProfiles        call[eks.ListFargateProfilesInput, eks.ListFargateProfilesOutput]
	describeProfile     call[eks.DescribeFargateProfileInput, eks.DescribeFargateProfileOutput]
	listAccessEntries   call[eks.ListAccessEntriesInput, eks.ListAccessEntriesOutput]
	describeAccessEntry call[eks.DescribeAccessEntryInput, eks.DescribeAccessEntryOutput]
}

type call[In, Out any] func(context.Context, *In, ...func(*eks.Options)) (*Out, error)

// Cluster makes the AWS calls about one cluster.
type Cluster struct {
	Config
	eks eksAPI
	// signer has the credentials of Identity.
	signer aws.Config
}

// New makes no call.
func New(base aws.Config, config Config) *Cluster {
	base.HTTPClient = withTimeout(base.HTTPClient)
	base.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.MaxBackoff, o.RateLimiter = maxAWSAttempts, requestTimeout, ratelimit.None
		})
	}
	signer, caller := base.Copy(), base.Copy()
	if role := config.AssumeRole; role.IsRole() {
		provider := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base), role.String(),
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName, o.Duration = sessionName, time.Hour })
		// A token dies with the credentials that signed it, so renew them well ahead.
		signer.Credentials = aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 20 * time.Minute })
		// In our own account, our role makes the EKS calls: a CDK cluster's creator may not list node groups.
		if config.FunctionRole.IsRole() && role.Account != config.FunctionRole.Account {
			caller.Credentials = signer.Credentials
		}
	}
	signer.Region, caller.Region = config.Region, config.Region
	c := eks.NewFromConfig(caller)
	return &Cluster{Config: config, signer: signer, eks: eksAPI{
		c.DescribeCluster, c.ListNodegroups, c.DescribeNodegroup, c.ListFargateProfiles,
		c.DescribeFargateProfile, c.ListAccessEntries, c.DescribeAccessEntry,
	}}
}

func withTimeout(client aws.HTTPClient) aws.HTTPClient {
	if buildable, ok := client.(*awshttp.BuildableClient); ok {
		return buildable.WithTimeout(requestTimeout)
	}
	return awshttp.NewBuildableClient().WithTimeout(requestTimeout)
}
