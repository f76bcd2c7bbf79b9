import { beforeAll, it } from 'vitest';
import { startTap } from '../faults/tap.ts';
import { REGION } from '../lab/aws/clients.ts';
import { stageRegion } from '../lab/aws/cluster-story.ts';
import { owned } from '../lab/aws/kit.ts';
import { persistentVolume } from '../lab/aws/manifests.ts';
import { CLUSTER, stageSite } from '../lab/ingress-story.ts';
import { describeLive } from '../lab/live.ts';

describeLive('facts that change while a write is under way', { moto: true }, (lab) => {
  beforeAll(() => stageSite(lab.kit, lab.moto));

  async function deletedVolume(name: string) {
    const { aws, direct, env, proxy } = await stageRegion(lab.moto, REGION);
    const disk = await aws.volume({ CSIVolumeName: name, ...owned(CLUSTER) });
    const finalizers = ['external-provisioner.volume.kubernetes.io/finalizer'];
    const volume = await lab.api.create(persistentVolume({ name, finalizers }, disk));
    await lab.api.delete(volume);
    return {
      ...{ proxy, disk, left: () => direct.existing([disk]) },
      retain: () => lab.api.patch(volume, { spec: { persistentVolumeReclaimPolicy: 'Retain' } }),
      finish: () => lab.kit.user(env).run(`finish pv/${name} --yes -o json`),
    };
  }

  it.concurrent('a disk stays that is set to Retain after AWS has throttled its deletion', async ({ expect }) => {
    const { proxy, disk, left, retain, finish } = await deletedVolume('throttled');
    proxy.before = async ({ action }) => {
      if (action !== 'DeleteVolume') return undefined;
      proxy.before = () => undefined;
      await retain();
      return { code: 'RequestLimitExceeded' };
    };
    const { code, output } = await finish();
    expect([code, await left()], output).toEqual([0, [disk]]);
  });

  it.concurrent('a disk is not called kept that is set to Retain once it has been deleted', async ({ expect }) => {
    const { proxy, left, retain, finish } = await deletedVolume('late');
    proxy.after = async ({ action }) => {
      if (action === 'DeleteVolume') await retain();
    };
    const run = await finish();
    expect([run.code, await left(), run.json().kept ?? []], run.output).toEqual([1, [], []]);
    expect(run.stdout).toContain('is not kept: closeout had deleted it');
  });

  it.concurrent('a claim stays that comes into use after the API server has throttled its deletion', async ({
    expect,
  }) => {
    const { kit, api } = lab;
    const namespace = await kit.namespace();
    const claim = await api.create({
      ...{ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace } },
      spec: { accessModes: ['ReadWriteOnce'], storageClassName: 'none', resources: { requests: { storage: '1Gi' } } },
    });
    const { server, tls, token, kubeconfigFor } = kit.cluster;
    let isThrottled = false;
    const tap = await startTap(
      'kubernetes',
      server,
      async ({ call, forward }) => {
        if (!call.isWrite || isThrottled) return forward();
        isThrottled = true;
        const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
        await kit.pod(namespace, 'app', { spec: { volumes } });
        return { status: 429, headers: { 'retry-after': '2' }, body: Buffer.from('Too many requests') };
      },
      tls,
    );
    const user = kit.user({ KUBECONFIG: kubeconfigFor({ token }, { server: tap.url }) });
    const { code, output } = await user.run(`delete pvc/data -n ${namespace} --yes --timeout 10s`).finally(tap.stop);
    expect([code, (await api.get(claim))?.metadata.deletionTimestamp], output).toEqual([1, undefined]);
  });
});
