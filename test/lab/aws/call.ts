import { XMLBuilder, XMLParser } from 'fast-xml-parser';
import type { Manifest } from '../api.ts';

export interface Call {
  service: string;
  action: string;
  region: string;
  /** The access key stands for the account. */
  account: string;
  params: Record<string, string>;
  isWrite: boolean;
}

export interface AwsError {
  code: string;
  message?: string;
  status?: number;
}

export function parseCall(authorization: string, body: string): Call {
  const [, account = '', region = '', service = ''] =
    /Credential=([^/]+)\/\d+\/([^/]+)\/([^/]+)/.exec(authorization) ?? [];
  const params = Object.fromEntries(new URLSearchParams(body));
  const action = params.Action ?? '';
  return { service, action, region, account, params, isWrite: !/^(Describe|Get|List)/.test(action) };
}

export function errorXml({ service }: Call, { code, message = code }: AwsError): string {
  const error = `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
  return service === 'ec2'
    ? `<Response><Errors>${error}</Errors></Response>`
    : `<ErrorResponse>${error}</ErrorResponse>`;
}

const parser = new XMLParser({
  parseTagValue: false,
  isArray: (name) => name === 'item' || name === 'member',
  ignoreDeclaration: true,
});

/** Lets `edit` change the part of a reply that holds its result. */
export function editXml(xml: string, { action }: Call, edit: (result: Manifest) => void): string {
  const document = parser.parse(xml);
  const response = document[`${action}Response`];
  edit(response[`${action}Result`] ?? response);
  return new XMLBuilder().build(document);
}
