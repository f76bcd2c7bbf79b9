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

it('reads lines that are under-indented within brackets or quotes, as Helm does', () => {
  const documentOf = (name: string) => `
apiVersion: v1
kind: ConfigMap
data: {
a: "x
kind: Secret"
}
metadata:
  name: ${name}
  finalizers: [
  ]
`;
  const hooks = [{ events: ['pre-delete'], manifest: documentOf('hook') }];
  const release = Buffer.from(JSON.stringify({ manifest: documentOf('member'), hooks })).toString('base64');
  expect(parseRecord({ data: { release } }, 'configmaps')).toMatchObject({
    objects: [{ kind: 'ConfigMap', name: 'member' }],
    hooks: [{ kind: 'ConfigMap', name: 'hook' }],
  });
});

it("reads a typed list's bare items, and a policy with no value, as Helm does", () => {
  const manifest = `
apiVersion: v1
kind: ConfigMapList
items:
- metadata: {name: bare}
- {apiVersion: v1, kind: Secret, metadata: {name: typed}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations:
    helm.sh/resource-policy:
`;
  const release = Buffer.from(JSON.stringify({ manifest })).toString('base64');
  expect(parseRecord({ data: { release } }, 'configmaps')?.objects).toEqual([
    { apiVersion: 'v1', kind: 'ConfigMap', name: 'bare' },
    { apiVersion: 'v1', kind: 'Secret', name: 'typed' },
  ]);
});
