// Catches at synthesis what the function would refuse in mid-deployment. Tokens are left to the function.
import { Buffer } from 'node:buffer';
import { Stack, Token, TokenComparison } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import type * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, type IConstruct } from 'constructs';
import { MappingType, type AwsAuthMappingProps } from './mapping-props';
import { AwsAuthProvider } from './provider';

const MAX_TEXT_BYTES = 512;
const CLUSTER_NAME = /^[A-Za-z0-9][\w-]{0,99}$/;
const PRINCIPAL_ARN = /^arn:[a-z-]+:iam::\d{12}:(role|user)\/([!-~]+\/)?[\w+=,.@-]{1,64}$/;
const TEMPLATES = ['{{AccountID}}', '{{SessionName}}', '{{SessionNameRaw}}', '{{AccessKeyID}}', '{{EC2PrivateDNSName}}'];
const NODE_USERNAMES: Partial<Record<MappingType, string>> = {
  EC2_LINUX: 'system:node:{{EC2PrivateDNSName}}',
  EC2_WINDOWS: 'system:node:{{EC2PrivateDNSName}}',
  FARGATE_LINUX: 'system:node:{{SessionName}}',
  HYBRID_LINUX: 'system:node:{{SessionName}}',
};

export function principalArn(principal: iam.IRole | iam.IUser): string {
  return 'roleArn' in principal ? principal.roleArn : principal.userArn;
}

export function inputError(scope: IConstruct, id: string, problem: string): Error {
  return new Error(`${scope.node.path}/${id}: ${problem}`);
}

/** Throws one error that lists every problem. */
export function checkMapping(mapping: IConstruct, props: AwsAuthMappingProps): void {
  const problems = [
    ...providerProblems(props.provider, Stack.of(mapping)),
    ...clusterProblems(props.cluster),
    ...principalProblems(props.principal),
    ...typeProblems(props),
    ...(props.username === undefined ? [] : textProblems('username', props.username)),
    ...groupProblems(props.kubernetesGroups),
    ...(['boolean', 'undefined'].includes(typeof props.adopt) ? [] : ['adopt must be true or false']),
  ];
  if (problems.length > 0) {
    throw new Error(`${mapping.node.path}: ${problems.join('; ')}`);
  }
}

function* providerProblems(provider: unknown, stack: Stack): Generator<string> {
  // With two copies, no AwsAuth of the app would be recognised, and the mappings would race it.
  if (!((stack as unknown) instanceof Stack)) {
    yield 'the app and cfn-aws-auth-cdk load different copies of aws-cdk-lib. Install the packed tarball, not a link to the folder';
  }
  if (!(provider instanceof AwsAuthProvider)) {
    yield 'provider must come from AwsAuthProvider.fromStackName or AwsAuthProvider.fromAttributes';
    return;
  }
  const region = Token.isUnresolved(provider.serviceToken) ? undefined : provider.serviceToken.split(':')[3];
  if (region !== undefined && Token.compareStrings(region, stack.region) === TokenComparison.DIFFERENT) {
    yield `the provider is in ${region}, but CloudFormation needs it in the stack's Region, ${stack.region}`;
  }
}

function* clusterProblems(cluster: unknown): Generator<string> {
  if (!Construct.isConstruct(cluster) || !('clusterRef' in cluster)) {
    yield 'cluster must be an EKS cluster. For a name, use eks.Cluster.fromClusterAttributes';
    return;
  }
  const { clusterName } = (cluster as eks.IClusterRef).clusterRef;
  if (!Token.isUnresolved(clusterName) && !CLUSTER_NAME.test(clusterName)) {
    yield `${JSON.stringify(clusterName)} is not a cluster name: use up to 100 letters, digits, - and _`;
  }
  if (authenticationMode(cluster) === 'API') {
    yield `${cluster.node.path} has the authentication mode API, which ignores aws-auth. Use an access entry`;
  }
}

function authenticationMode(cluster: IConstruct): string | undefined {
  if (cluster instanceof eks.Cluster) {
    return cluster.authenticationMode;
  }
  // aws-eks-v2 wraps its own copy of CfnCluster, which instanceof would miss.
  const resource = cluster.node.defaultChild ?? cluster;
  const config = eks.CfnCluster.isCfnCluster(resource) ? resource.accessConfig : undefined;
  return config && 'authenticationMode' in config ? config.authenticationMode : undefined;
}

function* principalProblems(principal: unknown): Generator<string> {
  if (!Construct.isConstruct(principal) || !('roleArn' in principal || 'userArn' in principal)) {
    yield 'principal must be an iam.IRole or iam.IUser. For an ARN, use iam.Role.fromRoleArn or iam.User.fromUserArn';
    return;
  }
  const arn = principalArn(principal as iam.IRole | iam.IUser);
  if (!Token.isUnresolved(arn) && !PRINCIPAL_ARN.test(arn)) {
    yield `${arn} is not the ARN of one IAM role or user, like arn:aws:iam::111122223333:role/name`;
  }
}

function* typeProblems({ type = MappingType.STANDARD, principal, username }: AwsAuthMappingProps): Generator<string> {
  if (!Token.isUnresolved(type) && !Object.values(MappingType).includes(type)) {
    yield `type must be one of ${Object.values(MappingType).join(', ')}, got ${JSON.stringify(type)}`;
    return;
  }
  const nodeUsername = NODE_USERNAMES[type];
  if (nodeUsername === undefined) {
    return;
  }
  if (Construct.isConstruct(principal) && 'userArn' in principal) {
    yield `the type ${type} takes a role, not a user`;
  }
  if (username !== undefined && !Token.isUnresolved(username) && username !== nodeUsername) {
    yield `the type ${type} has the username ${nodeUsername}. Leave username out`;
  }
}

function* groupProblems(groups: unknown): Generator<string> {
  if (groups === undefined) {
    return;
  }
  if (!Array.isArray(groups)) {
    yield 'kubernetesGroups must be a list';
  } else if (!Token.isUnresolved(groups)) {
    yield* groups.flatMap((group, index) => [...textProblems(`kubernetesGroups[${String(index)}]`, group)]);
  }
}

function* textProblems(name: string, text: unknown): Generator<string> {
  if (typeof text !== 'string' || text === '') {
    yield `${name} must be a string that is not empty`;
    return;
  }
  if (Token.isUnresolved(text) || text.includes('{{resolve:')) {
    return;
  }
  if (Buffer.byteLength(text) > MAX_TEXT_BYTES) {
    yield `${name} is longer than ${String(MAX_TEXT_BYTES)} bytes`;
  }
  if (/[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/u.test(text)) {
    yield `${name} holds a line break or an invisible character`;
  }
  if (/\{\{|\}\}/.test(TEMPLATES.reduce((rest, template) => rest.replaceAll(template, '-'), text))) {
    yield `${name} holds an unknown template, which would stay as literal text. The templates are ${TEMPLATES.join(', ')}`;
  }
}
