import { createHash } from 'node:crypto';
import { CfnResource, Stack } from 'aws-cdk-lib';
import { renderedProperties } from './cdk-internals';

/**
 * Values that change when an AwsAuth manifest does. A copy of the manifest in every mapping would
 * soon pass the size limits of a template and of an event, so a digest stands for its text.
 */
export function manifestTrigger(manifest: CfnResource, consumer: Stack): unknown[] {
  const stack = Stack.of(manifest);
  const properties = renderedProperties(manifest);
  const definition = [stack.resolve(manifest.logicalId) as unknown, properties];
  const values = deployTimeValues(properties.Manifest);
  if (stack === consumer) {
    return [digest(definition), ...values];
  }
  // Another stack could read those values only through exports, and an export in use can neither
  // change nor go. So follow what the ARNs are made from.
  return [digest([definition, arnSources(stack, values)])];
}

/** The parts of a string that CloudFormation fills in, each once. */
function deployTimeValues(text: unknown): unknown[] {
  const values = joinedParts(text).flatMap((part) =>
    typeof part === 'string' ? (part.match(/\{\{resolve:ssm:[^{}]+\}\}/g) ?? []) : [part],
  );
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

function joinedParts(text: unknown): unknown[] {
  return (text as { 'Fn::Join'?: [string, unknown[]] })['Fn::Join']?.[1] ?? [text];
}

/** The names and paths of the roles and users that the values refer to. */
function arnSources(stack: Stack, values: unknown[]): unknown[] {
  const references = JSON.stringify(values);
  return stack.node
    .findAll()
    .filter((found) => found instanceof CfnResource)
    .filter((resource) => ['AWS::IAM::Role', 'AWS::IAM::User'].includes(resource.cfnResourceType) && Stack.of(resource) === stack)
    .filter((principal) => references.includes(JSON.stringify(stack.resolve(principal.logicalId))))
    .map(renderedProperties)
    .map(({ RoleName, UserName, Path }) => ({ RoleName, UserName, Path }));
}

function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}
