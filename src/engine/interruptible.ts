/** Stops waiting for work that only reads. A write in flight is always waited for. */
export function interruptible<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((done, fail) => {
    const abort = (): void => fail(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(done, fail).finally(() => signal.removeEventListener('abort', abort));
  });
}
