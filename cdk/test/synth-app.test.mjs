import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import process from 'node:process';
import { test } from 'node:test';
import { Template } from 'aws-cdk-lib/assertions';
import { MAPPING } from './fixtures.mjs';

function printedMappings(...args) {
  const output = execFileSync(process.execPath, [join(import.meta.dirname, 'synth-app.mjs'), ...args], { encoding: 'utf8' });
  return Template.fromString(output).findResources(MAPPING);
}

test('the end-to-end app has the same three mappings in both orders, and an extra role triggers each', () => {
  const mappings = printedMappings('admins-first');
  assert.equal(Object.keys(mappings).length, 3);
  assert.deepEqual(printedMappings('nodes-first'), mappings);
  const changed = printedMappings('nodes-first', 'extra-role');
  for (const [id, { Properties }] of Object.entries(mappings)) {
    assert.notDeepEqual(changed[id].Properties.Triggers, Properties.Triggers);
  }
});
