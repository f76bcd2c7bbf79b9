import type { Change, Verdict } from '../model/change.ts';
import { isObject, type JsonObject, type PatchOperation, text, texts } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import type { Reply, Request, Transport } from './connection/transport.ts';
import { parseObject } from './parse-object.ts';
import { collectionPath, objectPath } from './paths.ts';
import { isNotFound, isSuccess, rejectionFrom } from './replies.ts';
import { needsStatusRoute } from './status-route.ts';

const MAX_ATTEMPTS = 4;

export function patchRequest(object: Ref, operations: PatchOperation[]): Request {
  return {
    method: 'PATCH',
    path: objectPath(object),
    contentType: 'application/json-patch+json',
    // The name may have passed to another object since it was read.
    body: [{ op: 'test', path: '/metadata/uid', value: object.uid }, ...operations],
  };
}

function mergeRequest(object: Ref, metadata: object): Request {
  const body = { metadata: { ...metadata, uid: object.uid } };
  return { method: 'PATCH', path: objectPath(object), contentType: 'application/merge-patch+json', body };
}

function removeAt(list: string, index: number, field: string, value: string): PatchOperation[] {
  return [
    { op: 'test', path: `/metadata/${list}/${index}${field}`, value },
    { op: 'remove', path: `/metadata/${list}/${index}` },
  ];
}

/** The request for a change, given the object as last read. Undefined if there is nothing left to do. */
function requestFor(change: Change, current: unknown): Request | undefined {
  const { object } = change;
  switch (change.op) {
    case 'release': {
      const index = (current ? texts(current, 'metadata.finalizers[]') : object.finalizers).indexOf(change.finalizer);
      if (index < 0) return undefined;
      return patchRequest(object, [...removeAt('finalizers', index, '', change.finalizer), ...(change.repair ?? [])]);
    }
    case 'disown': {
      const owners = current ? texts(current, 'metadata.ownerReferences[].uid') : object.owners.map(({ uid }) => uid);
      const index = owners.indexOf(change.ownerUid);
      return index < 0 ? undefined : patchRequest(object, removeAt('ownerReferences', index, '/uid', change.ownerUid));
    }
    case 'finalize': {
      const finalizers = texts(current, 'spec.finalizers[]');
      if (!isObject(current) || !finalizers.includes(change.finalizer)) return undefined;
      // This subresource takes no patch. The UID and resourceVersion in the body are its preconditions.
      const body: JsonObject = {
        ...current,
        spec: { finalizers: finalizers.filter((name) => name !== change.finalizer) },
      };
      return { method: 'PUT', path: `${objectPath(object)}/finalize`, body };
    }
    case 'delete': {
      // A policy replaces the one that the object's finalizer or an earlier DELETE has set.
      const policy = object.deletedAt === undefined &&
        !object.finalizers.some((name) => name === 'orphan' || name === 'foregroundDeletion') && {
          propagationPolicy: change.inForeground ? 'Foreground' : 'Background',
        };
      const body = { preconditions: { uid: object.uid }, ...policy, ...(change.force && { gracePeriodSeconds: 0 }) };
      return { method: 'DELETE', path: objectPath(object), body };
    }
    case 'annotate':
      // A JSON patch would have to know whether the object has any annotation yet.
      return mergeRequest(object, { annotations: { [change.key]: change.value } });
    case 'keep': {
      const request = mergeRequest(object, Object(change.patch.metadata));
      return { ...request, body: { ...change.patch, ...Object(request.body) } };
    }
    case 'scale': {
      // A Scale leaves out a count of zero.
      const request = patchRequest(object, [
        { op: 'test', path: '/spec', value: change.from === 0 ? {} : { replicas: change.from } },
        { op: 'add', path: '/spec/replicas', value: change.to },
      ]);
      return { ...request, path: `${request.path}/scale` };
    }
    case 'patch': {
      const request = patchRequest(object, change.operations);
      return change.subresource ? { ...request, path: `${request.path}/${change.subresource}` } : request;
    }
    case 'touch':
      return patchRequest(object, []);
    case 'create':
      return { method: 'POST', path: collectionPath(object), body: object.body };
  }
}

function asDryRun(request: Request): Request {
  // A DELETE that has a body takes its options from there alone, and ignores the query.
  const body =
    request.method === 'DELETE' && isObject(request.body) ? { ...request.body, dryRun: ['All'] } : request.body;
  return { ...request, body, query: { dryRun: 'All' } };
}

/** The same request, to go through only on this version of the object. */
function onVersion(request: Request, version: string | undefined): Request {
  const { method, body } = request;
  if (version === undefined) return request;
  if (Array.isArray(body))
    return { ...request, body: [{ op: 'test', path: '/metadata/resourceVersion', value: version }, ...body] };
  if (!isObject(body)) return request;
  const field = method === 'DELETE' ? 'preconditions' : 'metadata';
  return { ...request, body: { ...body, [field]: { ...Object(body[field]), resourceVersion: version } } };
}

export interface WriteOptions extends Pick<Request, 'mayRetry'> {
  dryRun: boolean;
  /** Makes the write conditional on the version that was read. If there is a newer one, this says whether that will do. */
  stillHolds?: ((now: KubeObject) => boolean) | undefined;
}

function verdictFrom(reply: Reply, object: Ref): Verdict {
  if (isSuccess(reply)) return { kind: 'accepted' };
  return isNotFound(reply, object) ? { kind: 'gone' } : rejectionFrom(reply);
}

/** The only way in which an object is changed. Every request but a create is bound to the object's UID. */
export async function perform(transport: Transport, change: Change, options: WriteOptions): Promise<Verdict> {
  const [{ object }, { mayRetry }] = [change, options];
  const stillHolds = change.op === 'create' ? undefined : options.stillHolds;
  for (let attempt = 1; ; attempt++) {
    let current: unknown;
    let { version } = object;
    if (attempt > 1 || change.op === 'finalize' || (stillHolds && !version)) {
      const read = await transport.send({ path: objectPath(object) });
      if (!isSuccess(read)) return verdictFrom(read, object);
      if (text(read.body, 'metadata.uid') !== object.uid) return { kind: 'gone' };
      current = read.body;
    }
    const request = requestFor(change, current);
    if (!request) return { kind: 'accepted' };
    if (stillHolds && current) {
      const now = parseObject(current, { ...object, name: object.type, namespaced: object.namespace !== undefined });
      if (!stillHolds(now))
        return { kind: 'conflict', message: 'it changed after closeout read it, so the step was not run' };
      version = now.version;
    }
    const sent = options.dryRun ? asDryRun(request) : { ...onVersion(request, stillHolds && version), mayRetry };
    let reply = await transport.send(sent);
    if (await needsStatusRoute(transport, change, reply))
      reply = await transport.send({ ...sent, path: `${sent.path}/status` });
    const verdict = verdictFrom(reply, object);
    if (verdict.kind !== 'conflict' || change.op === 'create' || attempt === MAX_ATTEMPTS) return verdict;
  }
}

/** For a reconciler that works from a watch: it goes through only on that very version of that very object. */
export function patchMetadata(transport: Transport, object: Ref & { version: string }, patch: object): Promise<Reply> {
  return transport.send(mergeRequest(object, { ...patch, resourceVersion: object.version }));
}
