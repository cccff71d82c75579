import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Aspects, CfnParameter, NestedStack, Stage } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import { ENV, arnOf, importCluster, logicalId, manifestOf, mapNewRole, newApp, newCluster, newRole, newStack, resourceOf, templateOf, waitsFor } from './fixtures.mjs';

const triggersOf = (mapping) => resourceOf(mapping).Properties.Triggers;

function addToAwsAuth(cluster, { groups = ['view'], roleName = 'viewer', description } = {}) {
  const role = newRole(cluster.stack, 'Viewer', { roleName, description });
  cluster.awsAuth.addRoleMapping(role, { groups });
  return role;
}

const inOtherStack = (cluster) => newStack('Team', cluster.node.root);
const importing = (stack, name) => [stack, importCluster(stack, name)];

// Where the mapping goes, and what it is given as its cluster.
const placements = {
  "the cluster's stack": (cluster) => [cluster.stack, cluster],
  'a nested stack': (cluster) => [new NestedStack(cluster.stack, 'Team'), cluster],
  'another stack': (cluster) => [inOtherStack(cluster), cluster],
  'a stack that imports the cluster by reference': (cluster) => importing(inOtherStack(cluster), cluster.clusterName),
  'a stack that imports the cluster by name': (cluster) => importing(inOtherStack(cluster), 'harbor'),
};

function mappingThenAwsAuth(place, content) {
  const cluster = newCluster(newStack());
  const [stack, given] = place(cluster);
  const mapping = mapNewRole(stack, given);
  addToAwsAuth(cluster, content);
  return { cluster, stack, mapping };
}

for (const [name, place] of Object.entries(placements)) {
  test(`a mapping in ${name} runs after AwsAuth, and again when it changes`, () => {
    const { cluster, stack, mapping } = mappingThenAwsAuth(place);
    const triggers = triggersOf(mapping);
    if (stack === cluster.stack || stack.nested) {
      assert.ok(waitsFor(stack.nestedStackResource ?? mapping, manifestOf(cluster)));
    } else {
      assert.deepEqual(stack.dependencies.map(({ stackName }) => stackName), ['Harbor']);
    }

    const triggersWith = (content) => triggersOf(mappingThenAwsAuth(place, content).mapping);
    assert.notDeepEqual(triggersWith({ groups: ['edit'] }), triggers);
    assert.deepEqual(triggersWith({ description: 'not part of aws-auth' }), triggers);
  });
}

test('the order of declaration does not change the mapping', () => {
  const cluster = newCluster(newStack());
  addToAwsAuth(cluster);
  const { mapping } = mappingThenAwsAuth(placements["the cluster's stack"]);
  assert.deepEqual(resourceOf(mapNewRole(cluster.stack, cluster)), resourceOf(mapping));
});

test("values that CloudFormation fills in are triggers, once each, beside the user's own", () => {
  const stack = newStack();
  const cluster = newCluster(stack);
  const mapping = mapNewRole(stack, cluster, { triggers: 'v2' });
  const role = addToAwsAuth(cluster, { groups: [new CfnParameter(stack, 'Group').valueAsString, '{{resolve:ssm:group}}'] });
  const { AwsAuth: [digest, ...values], Own } = triggersOf(mapping);
  assert.match(digest, /^[0-9a-f]{64}$/);
  assert.deepEqual(values, [arnOf(role), { Ref: 'Group' }, '{{resolve:ssm:group}}']);
  assert.equal(Own, 'v2');
});

test('another stack follows a renamed role without locking its ARN in an export', () => {
  const before = mappingThenAwsAuth(placements['another stack']);
  const after = mappingThenAwsAuth(placements['another stack'], { roleName: 'renamed' });
  assert.notDeepEqual(triggersOf(after.mapping), triggersOf(before.mapping));
  const exported = Object.values(templateOf(before.cluster).findOutputs('*')).map(({ Value }) => Value);
  assert.deepEqual(exported, [{ Ref: logicalId(before.cluster) }]);
});

test('a large AwsAuth makes a small trigger', () => {
  const cluster = newCluster(newStack());
  const mapping = mapNewRole(cluster.stack, cluster);
  for (let account = 0; account < 500; account++) {
    cluster.awsAuth.addAccount(String(100000000000 + account));
  }
  assert.ok(JSON.stringify(triggersOf(mapping)).length < 100);
});

test('an override of the manifest counts as a change', () => {
  const [plain, overridden] = [0, 1].map(() => mappingThenAwsAuth(placements["the cluster's stack"]));
  manifestOf(overridden.cluster).node.defaultChild.addPropertyOverride('SkipValidation', true);
  assert.notDeepEqual(triggersOf(overridden.mapping), triggersOf(plain.mapping));
});

test('an AwsAuth that an Aspect makes is followed', () => {
  const cluster = newCluster(newStack());
  const mapping = mapNewRole(cluster.stack, cluster);
  Aspects.of(cluster).add({ visit: (node) => node === cluster && cluster.awsAuth.addAccount('444455556666') });
  templateOf(mapping);
  assert.ok(waitsFor(mapping, manifestOf(cluster)));
});

test('an AwsAuth made with new is followed', () => {
  const cluster = newCluster(newStack());
  const mapping = mapNewRole(cluster.stack, cluster);
  const awsAuth = new eks.AwsAuth(cluster.stack, 'Separate', { cluster });
  assert.ok(waitsFor(mapping, awsAuth.node.findChild('manifest')));
  assert.equal(triggersOf(mapping).AwsAuth.length, 1);
});

const strangers = {
  'with another name': (app) => newCluster(newStack('Other', app), { clusterName: 'quay' }),
  'in another Region': (app) => newCluster(newStack('Other', app, { ...ENV, region: 'eu-west-1' })),
  'in another stage': (app) => newCluster(newStack('Other', new Stage(app, 'Staging'))),
};

for (const [name, addCluster] of Object.entries(strangers)) {
  test(`the AwsAuth of a cluster ${name} is left alone`, () => {
    const app = newApp();
    addToAwsAuth(addCluster(app));
    const team = newStack('Team', app);
    assert.equal(triggersOf(mapNewRole(team, importCluster(team))), undefined);
    assert.equal(team.dependencies.length, 0);
  });
}
