/** UTF-8, or the UTF-16 that PowerShell's `>` writes, with or without a byte-order mark. */
export function decodeText(bytes: Buffer): string {
  const [first, second] = bytes;
  const even = bytes.subarray(0, bytes.length - (bytes.length % 2));
  let decoded: string;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) decoded = even.toString('utf16le');
  else if ((first === 0xfe && second === 0xff) || (first === 0 && second))
    decoded = Buffer.from(even).swap16().toString('utf16le');
  else decoded = bytes.toString('utf8');
  // Joining files leaves a mark at the start of each.
  return decoded.includes('\ufeff') ? decoded.replace(/^\ufeff/gm, '') : decoded;
}
