import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AwsAuthProvider } from '../lib/index.js';
import { MANIFEST, importCluster, mapNewRole, newCluster, newProvider, newStack, resourceOf, templateOf, waitsFor } from './fixtures.mjs';

const serviceToken = 'arn:aws:lambda:eu-north-1:444455556666:function:auth:live';
const roleArn = 'arn:aws:iam::444455556666:role/platform/auth';

function conditionalTrust(cluster) {
  return resourceOf(cluster.adminRole).Properties.AssumeRolePolicyDocument.Statement.filter(({ Condition }) => Condition);
}

test('explicit values name the provider', () => {
  const stack = newStack();
  const mapping = mapNewRole(stack, importCluster(stack), { provider: AwsAuthProvider.fromAttributes({ serviceToken }) });
  assert.equal(resourceOf(mapping).Properties.ServiceToken, serviceToken);
});

test("the admin role trusts the provider's role alone, once, in the provider's account", () => {
  const cluster = newCluster(newStack());
  const provider = AwsAuthProvider.fromAttributes({ serviceToken, roleArn });
  provider.allowAssumeAdminRole(cluster);
  provider.allowAssumeAdminRole(cluster);
  assert.deepEqual(conditionalTrust(cluster), [
    {
      Action: 'sts:AssumeRole',
      Effect: 'Allow',
      Principal: { AWS: { 'Fn::Join': ['', ['arn:', { Ref: 'AWS::Partition' }, ':iam::444455556666:root']] } },
      Condition: { ArnEquals: { 'aws:PrincipalArn': roleArn } },
    },
  ]);
  templateOf(cluster).resourceCountIs(MANIFEST, 0);
});

test('a mapping waits for trust that is declared after it, even through an import by name', () => {
  const stack = newStack();
  const provider = newProvider();
  const mapping = mapNewRole(stack, importCluster(stack), { provider });
  const cluster = newCluster(stack);
  provider.allowAssumeAdminRole(cluster);
  assert.ok(waitsFor(mapping, cluster.adminRole));
  assert.deepEqual(conditionalTrust(cluster)[0].Condition.ArnEquals, { 'aws:PrincipalArn': { 'Fn::ImportValue': 'harbor-auth-RoleArn' } });
});

test("a mapping's stack waits for the stack that holds the trust", () => {
  const cluster = newCluster(newStack());
  const team = newStack('Team', cluster.node.root);
  newProvider().allowAssumeAdminRole(cluster);
  templateOf(mapNewRole(team, importCluster(team)));
  assert.deepEqual(team.dependencies.map(({ stackName }) => stackName), ['Harbor']);
});

test('the admin role that the provider assumes cannot be mapped', () => {
  const stack = newStack();
  const cluster = newCluster(stack);
  const provider = newProvider();
  mapNewRole(stack, cluster, { provider, principal: cluster.adminRole });
  provider.allowAssumeAdminRole(cluster);
  assert.throws(() => templateOf(stack), /Harbor\/Mapping.*signs in with the cluster's admin role/);
});

const refused = [
  ['a stack name with a slash', () => AwsAuthProvider.fromStackName('harbor/auth'), /stackName must be the name of a CloudFormation stack/],
  ['no service token', () => AwsAuthProvider.fromAttributes({}), /serviceToken must be the ARN of a Lambda function/],
  ['a function version', () => AwsAuthProvider.fromAttributes({ serviceToken: serviceToken.replace('live', '7') }), /without a version/],
  ['a wildcard role', () => AwsAuthProvider.fromAttributes({ serviceToken, roleArn: `${roleArn}*` }), /roleArn must be the ARN of one IAM role/],
  ['trust without a role', () => AwsAuthProvider.fromAttributes({ serviceToken }).allowAssumeAdminRole(newCluster(newStack())), /Pass roleArn/],
  ['trust on an imported cluster', () => newProvider().allowAssumeAdminRole(importCluster(newStack())), /Cluster that this app creates/],
];

for (const [name, action, message] of refused) {
  test(`the provider refuses ${name}`, () => assert.throws(action, message));
}
