import { expect, it } from 'vitest';
import { REGION } from '../lab/aws/clients.ts';
import { stageRegion } from '../lab/aws/cluster-story.ts';
import { owned } from '../lab/aws/kit.ts';
import { persistentVolume } from '../lab/aws/manifests.ts';
import { CLUSTER, stageSite } from '../lab/ingress-story.ts';
import { describeLive } from '../lab/live.ts';

async function forwardToFunction(aws, loadBalancer) {
  const {
    TargetGroups: [{ TargetGroupArn }],
  } = await aws.elb.createTargetGroup({ Name: 'fn', TargetType: 'lambda' });
  await aws.elb.registerTargets({
    TargetGroupArn,
    Targets: [{ Id: `arn:aws:lambda:${REGION}:123456789012:function:f` }],
  });
  await aws.listenerRule(loadBalancer, TargetGroupArn, 1);
}

describeLive('what others have come to use of a leftover', { moto: true }, (lab) => {
  it('a load balancer stays that forwards to a Lambda function', async () => {
    const [{ network }, { aws, direct, env }] = [
      await stageSite(lab.kit, lab.moto),
      await stageRegion(lab.moto, REGION),
    ];
    const [used, idle] = [
      await aws.ingressStack(network, CLUSTER, 'shop/used'),
      await aws.ingressStack(network, CLUSTER, 'shop/idle'),
    ];
    await forwardToFunction(aws, used.loadBalancer);
    const before = await direct.partsOf(used);
    const { output } = await lab.kit.user(env).run('orphans --cloud aws --older-than 0s --delete --yes');
    expect([await direct.partsOf(used), await direct.partsOf(idle)], output).toEqual([before, ['unrelated rule']]);
  });

  it('also in a sweep', async () => {
    const { aws, direct, env, name } = await stageRegion(lab.moto, 'us-west-1');
    const network = await aws.network();
    const [used, idle] = [
      await aws.ingressStack(network, name, 'shop/used'),
      await aws.ingressStack(network, name, 'shop/idle'),
    ];
    await forwardToFunction(aws, used.loadBalancer);
    const { output } = await lab.kit.user(env).run(`sweep aws --cluster-name ${name} --yes`);
    expect(await direct.existing([used.loadBalancer, idle.loadBalancer]), output).toEqual([used.loadBalancer]);
  });

  it('an instance stays that would take an adopted volume, and undo says what the sweep removed', async () => {
    const { aws, direct, env, name, proxy } = await stageRegion(lab.moto, 'us-east-2');
    const network = await aws.network();
    const [host, other] = [await aws.instance(network, owned(name)), await aws.instance(network, owned(name))];
    const volume = await aws.volume(owned(name), host);
    const BlockDeviceMappings = [{ DeviceName: '/dev/sdf', Ebs: { DeleteOnTermination: true } }];
    await aws.ec2.modifyInstanceAttribute({ InstanceId: host, BlockDeviceMappings });
    await lab.api.create(persistentVolume({ name: 'adopted' }, volume, { persistentVolumeReclaimPolicy: 'Retain' }));
    // moto's DescribeVolumes never shows the flag.
    proxy.edits.DescribeVolumes = ({ volumeSet }) => {
      for (const one of [volumeSet?.item ?? []].flat())
        for (const attachment of [one.attachmentSet?.item ?? []].flat()) attachment.deleteOnTermination = 'true';
    };
    const user = lab.kit.user(env);
    const { output } = await user.run(`sweep aws --cluster-name ${name} --yes`);
    expect(await direct.existing([host, volume, other]), output).toEqual([host, volume]);

    const undone = await user.run(`undo ${/as run (\S+)\./.exec(output)?.[1]} --yes`);
    expect([undone.code, undone.stdout], undone.output).toEqual([1, expect.stringContaining(other)]);
  });
});
