// Package cluster talks to one EKS cluster: its description, its sign-in and its ConfigMaps.
package cluster

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"k8s.io/apimachinery/pkg/util/wait"

	"cfn-aws-auth/internal/mapping"
)

const (
	sessionName    = "cfn-aws-auth"
	requestTimeout = 10 * time.Second
	// A full stack's requests arrive at once, and the EKS API throttles them.
	maxAWSAttempts = 10
)

// ErrNotFound and ErrNotReady describe a cluster in which nothing can be granted.
var (
	ErrNotFound = errors.New("was not found")
	ErrNotReady = errors.New("is still being created")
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

// Description is what DescribeCluster says. It is read for each request: the mode and the CA can change.
type Description struct {
	Partition, Account string
	// IgnoresAWSAuth is the API mode.
	IgnoresAWSAuth   bool
	HasAccessEntries bool
	// Defunct means that the cluster is being deleted, or failed to start.
	Defunct bool

	endpoint string
	caBundle []byte
	tokenID  string
	network  types.VpcConfigResponse
}

// Describe fails with ErrNotFound or ErrNotReady where they apply.
func (c *Cluster) Describe(ctx context.Context) (Description, error) {
	out, err := c.eks.describeCluster(ctx, &eks.DescribeClusterInput{Name: &c.Name})
	if isNotFound(err) {
		return Description{}, fmt.Errorf("cluster %s %w in %s. Check the provider's ClusterName, ClusterRegion and AssumeRoleArn "+
			"parameters, or make the mapping depend on the cluster", c.Name, ErrNotFound, c.Region)
	}
	if err != nil {
		return Description{}, c.awsError(err)
	}
	found := out.Cluster
	id, err := arn.Parse(aws.ToString(found.Arn))
	if err != nil {
		return Description{}, fmt.Errorf("cluster %s: reading its ARN: %w", c.Name, err)
	}
	d := Description{
		Partition: id.Partition, Account: id.AccountID, endpoint: aws.ToString(found.Endpoint), tokenID: c.Name,
		Defunct: found.Status == types.ClusterStatusDeleting || found.Status == types.ClusterStatusFailed,
	}
	if found.AccessConfig != nil {
		d.IgnoresAWSAuth = found.AccessConfig.AuthenticationMode == types.AuthenticationModeApi
		d.HasAccessEntries = found.AccessConfig.AuthenticationMode == types.AuthenticationModeApiAndConfigMap
	}
	if found.ResourcesVpcConfig != nil {
		d.network = *found.ResourcesVpcConfig
	}
	if found.OutpostConfig != nil {
		d.tokenID = aws.ToString(found.Id) // local clusters on Outposts go by id
	}
	switch {
	case found.ConnectorConfig != nil:
		return d, fmt.Errorf("cluster %s is registered through EKS Connector, and so %w among the clusters that have an aws-auth", c.Name, ErrNotFound)
	case d.Defunct && d.endpoint == "":
		return d, fmt.Errorf("cluster %s is %s, and its endpoint %w", c.Name, found.Status, ErrNotFound)
	case found.Status == types.ClusterStatusCreating, d.endpoint == "", found.CertificateAuthority == nil:
		return d, fmt.Errorf("cluster %s %w. Make the mapping depend on the cluster, or deploy again when it is ACTIVE", c.Name, ErrNotReady)
	}
	if d.caBundle, err = base64.StdEncoding.DecodeString(aws.ToString(found.CertificateAuthority.Data)); err != nil {
		return d, fmt.Errorf("cluster %s: reading its certificate authority: %w", c.Name, err)
	}
	return d, nil
}

// Await is Describe that waits, until ctx ends, for a cluster that is being created.
func (c *Cluster) Await(ctx context.Context) (Description, error) {
	pause := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 1.5, Jitter: 0.5, Steps: 100, Cap: 15 * time.Second}
	d, err := c.Describe(ctx)
	for errors.Is(err, ErrNotReady) && Sleep(ctx, pause.Step()) {
		next, nextErr := c.Describe(ctx)
		if ctx.Err() == nil {
			d, err = next, nextErr
		}
	}
	return d, err
}
