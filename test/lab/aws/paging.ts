import { randomUUID } from 'node:crypto';
import { type Call, editXml } from './call.ts';

const LISTS: Record<string, string> = {
  DescribeLoadBalancers: 'LoadBalancers',
  DescribeTargetGroups: 'TargetGroups',
  DescribeSecurityGroups: 'securityGroupInfo',
  DescribeNetworkInterfaces: 'networkInterfaceSet',
  DescribeInstances: 'reservationSet',
};

/** moto pages few listings. This pages them all, with an empty page first, as AWS may. */
export class Pager {
  readonly #later = new Map<string, string>();

  /** The page that a token stands for. */
  resume({ params }: Call): string | undefined {
    return this.#later.get(params.NextToken ?? params.Marker ?? '');
  }

  /** Returns the first page of a whole reply, and keeps the others. */
  split(call: Call, xml: string, size: number): string {
    const list = LISTS[call.action];
    if (!list || !(call.params.MaxResults ?? call.params.PageSize)) return xml;
    const [member, tokenField] = call.service === 'ec2' ? ['item', 'nextToken'] : ['member', 'NextMarker'];
    const page = (start: number): string =>
      editXml(xml, call, (result) => {
        const items = result[list]?.[member] ?? [];
        result[list] = { [member]: start < 0 ? [] : items.slice(start, start + size) };
        if (start + size >= items.length) return;
        result[tokenField] = randomUUID();
        this.#later.set(result[tokenField], page(start + size));
      });
    return page(-size);
  }
}
