import { expect, it } from 'vitest';
import { parseRecord } from '../../src/kube/helm-record.ts';

it("reads a record's merged and repeated keys as Helm does", () => {
  const manifest = `
apiVersion: v1
kind: ConfigMap
kind: ConfigMap
data: &place {namespace: other}
metadata: {<<: *place, name: first, name: merged}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  labels: &policy {helm.sh/resource-policy: keep}
  annotations: {<<: *policy}
`;
  const release = Buffer.from(JSON.stringify({ manifest })).toString('base64');
  expect(parseRecord({ data: { release } }, 'configmaps')?.objects).toEqual([
    { apiVersion: 'v1', kind: 'ConfigMap', name: 'merged', namespace: 'other' },
  ]);
});
