import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { type JsonObject, parseJson } from '../../model/json.ts';

const LONGEST_SILENCE = 60_000;

/** One request, with no redirects. Not `fetch`, whose own HTTP stack costs the controller much memory. */
export async function exchange(
  url: string,
  options: Pick<http.RequestOptions, 'method' | 'headers' | 'signal'>,
  body: JsonObject | undefined,
): Promise<{ status: number; reply: unknown }> {
  const response = await new Promise<http.IncomingMessage>((done, fail) => {
    const request = (url.startsWith('http:') ? http : https).request(url, options, done);
    request.setTimeout(LONGEST_SILENCE, () => request.destroy(new Error('the request timed out')));
    request.on('error', fail).end(body && JSON.stringify(body));
  });
  return { status: response.statusCode ?? 0, reply: parseJson(await text(response)) };
}
