import type { ProviderOptions } from '../../../model/external.ts';
import { at, text } from '../../../model/json.ts';
import { AWS_REGION, VPC_ID } from '../../../model/options/aws.ts';
import type { ProviderCluster } from '../../../model/provider.ts';
import { placedLabel } from '../../../model/ref.ts';
import { Doubt } from '../look.ts';
import { type Place, signIn, vpcExists } from '../place.ts';
import { credentialsFor } from './identity.ts';
import { vpcOf, type WorkloadCluster } from './workload-cluster.ts';

/** A workload cluster lies where its own object says, not where the management cluster's Nodes do. */
export async function capaPlace(
  cluster: ProviderCluster,
  { name, infrastructure }: WorkloadCluster,
  options: ProviderOptions,
): Promise<Place> {
  const source = placedLabel(infrastructure);
  const region = text(infrastructure.body, 'spec.region') ?? options.region;
  const vpc = vpcOf(infrastructure) ?? options.vpc;
  if (!region || !AWS_REGION.test(region)) throw new Doubt(`${source} names no region; give --region`);
  if (!vpc || !VPC_ID.test(vpc)) throw new Doubt(`${source} names no VPC; give --vpc`);
  const reference = at(infrastructure.body, 'spec.identityRef');
  const credentials = await credentialsFor({ cluster, namespace: infrastructure.namespace ?? '', region }, reference);
  const { clients, account } = await signIn(region, credentials);
  const given = [
    { flag: '--cluster-name', value: options.clusterName, actual: name },
    { flag: '--region', value: options.region, actual: region },
    { flag: '--vpc', value: options.vpc, actual: vpc },
    { flag: '--aws-account', value: options.awsAccount, actual: account },
  ];
  const clash = given.find(({ value, actual }) => value && value !== actual);
  const proof = credentials
    ? `from ${text(reference, 'kind')} ${text(reference, 'name')}`
    : (await vpcExists(clients, vpc))
      ? 'it holds the VPC'
      : options.awsAccount && 'from --aws-account';
  return {
    clients,
    account,
    region,
    vpc,
    clusterName: name,
    evidence: [
      `cluster ${name}, region ${region} and VPC ${vpc} (from ${source})`,
      `account ${account} (${proof ?? 'from the credentials alone'})`,
    ],
    isPlaceProven: proof !== undefined,
    isNameProven: true,
    contradiction: clash && `${clash.flag} is ${clash.value}, but for ${source} it is ${clash.actual}`,
    machines: [],
    nodeAddresses: [],
    hasNodesElsewhere: false,
  };
}
