import { randomUUID } from 'node:crypto';
import { type Call, editXml } from './call.ts';

/** moto pages few listings. This pages them all, with an empty page first, as AWS may. */
export class Pager {
  readonly #later = new Map<string, string>();

  /** The page that a token stands for. */
  resume({ params }: Call): string | undefined {
    return this.#later.get(params.NextToken ?? params.Marker ?? '');
  }

  /** Returns the first page of a whole reply, and keeps the others. */
  split(call: Call, xml: string, size: number): string {
    if (!(call.params.MaxResults ?? call.params.PageSize ?? call.params.MaxRecords)) return xml;
    const member = call.service === 'ec2' ? 'item' : 'member';
    const tokenField = { ec2: 'nextToken', autoscaling: 'NextToken' }[call.service] ?? 'NextMarker';
    const page = (start: number): string =>
      editXml(xml, call, (result) => {
        const list = Object.keys(result).find((key) => result[key]?.[member]);
        if (!list) return;
        const items = result[list][member];
        result[list] = { [member]: start < 0 ? [] : items.slice(start, start + size) };
        if (start + size >= items.length) return;
        result[tokenField] = randomUUID();
        this.#later.set(result[tokenField], page(start + size));
      });
    return page(-size);
  }
}
