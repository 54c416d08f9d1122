/**
 * A signal that aborts after some time, or with another. `AbortSignal.any` holds a timeout's signal weakly, so on
 * Node 20 the garbage collector can take that before it fires.
 */
export function deadline(ms: number, other?: AbortSignal): AbortSignal {
  const timer = new AbortController();
  setTimeout(() => timer.abort(new DOMException('its time ran out', 'TimeoutError')), ms).unref();
  return other ? AbortSignal.any([timer.signal, other]) : timer.signal;
}
