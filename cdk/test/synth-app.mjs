// Prints the template that the end-to-end test sends through an API server.
import process from 'node:process';
import * as iam from 'aws-cdk-lib/aws-iam';
import { AwsAuthMapping, NodegroupMapping } from '../lib/index.js';
import { newCluster, newProvider, newRole, newStack, templateOf } from './fixtures.mjs';

const orders = new Map([
  ['admins-first', [addAdmins, addNodes]],
  ['nodes-first', [addNodes, addAdmins]],
]);
const [order, ...options] = process.argv.slice(2);
if (!orders.has(order) || options.some((option) => option !== 'extra-role')) {
  process.stderr.write('usage: node synth-app.mjs <admins-first|nodes-first> [extra-role]\n');
  process.exit(2);
}

const stack = newStack();
const cluster = newCluster(stack);
const provider = newProvider();
provider.allowAssumeAdminRole(cluster);

function addAdmins() {
  for (const [id, roleName] of [['AdminA', 'harbor-admin-a'], ['AdminB', 'harbor-admin-b']]) {
    const principal = newRole(stack, `${id}Role`, { roleName });
    new AwsAuthMapping(stack, `${id}Mapping`, { provider, cluster, principal, kubernetesGroups: ['system:masters'] });
  }
}

function addNodes() {
  const nodeRole = newRole(stack, 'NodeRole', { roleName: 'harbor-nodes', assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
  const nodegroup = cluster.addNodegroupCapacity('Nodes', { nodeRole });
  new NodegroupMapping(stack, 'NodeMapping', { provider, nodegroup });
}

for (const declare of orders.get(order)) {
  declare();
}
if (options.includes('extra-role')) {
  cluster.awsAuth.addRoleMapping(newRole(stack, 'ExtraRole', { roleName: 'harbor-extra' }), { groups: ['harbor:extra'] });
}
process.stdout.write(`${JSON.stringify(templateOf(stack).toJSON(), null, 2)}\n`);
