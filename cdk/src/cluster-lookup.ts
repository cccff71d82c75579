import { CfnResource, Stack, Stage, Token, TokenComparison } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import type { IConstruct } from 'constructs';
import { declaredName, declaredProperties } from './cdk-internals';

/** The cluster in the mapping's stage that `cluster` is, or that it imports. */
export function ownedCluster(mapping: IConstruct, cluster: eks.IClusterRef): eks.Cluster | undefined {
  const name = cluster.clusterRef.clusterName;
  return findInStage(mapping, eks.Cluster).find(
    (owned) => owned.clusterName === name || (declaredName(owned) === name && mayShareEnvironment(owned, cluster)),
  );
}

/** The resources with which CDK overwrites the cluster's aws-auth. Reading `cluster.awsAuth` would create one. */
export function awsAuthManifests(mapping: IConstruct, cluster: eks.IClusterRef): CfnResource[] {
  const { clusterName } = ownedCluster(mapping, cluster) ?? cluster.clusterRef;
  return findInStage(mapping, eks.AwsAuth)
    .map((awsAuth) => awsAuth.node.tryFindChild('manifest')?.node.defaultChild)
    .filter((manifest) => manifest instanceof CfnResource)
    .filter((manifest) => declaredProperties(manifest).ClusterName === clusterName);
}

// CDK allows no dependency between stages.
function findInStage<T extends IConstruct>(member: IConstruct, type: new (...args: never[]) => T): T[] {
  const stage = Stage.of(member);
  return (stage ?? member.node.root).node.findAll().filter((found): found is T => found instanceof type && Stage.of(found) === stage);
}

function mayShareEnvironment(a: IConstruct, b: IConstruct): boolean {
  return (['account', 'region'] as const).every(
    (part) => Token.compareStrings(Stack.of(a)[part], Stack.of(b)[part]) !== TokenComparison.DIFFERENT,
  );
}
