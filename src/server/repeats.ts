// Idempotency keys. A key is claimed in the database before its request does anything, so that no two servers both do.
import { hash } from 'node:crypto';
import { demand, SuretyError } from '../formats/errors.ts';
import type { Vault } from '../ledger/vault.ts';

const KEPT_MS = 3_600_000;
const FAILED = 500;

interface Kept {
  /** The digest of the request. */
  readonly asked: string;
  readonly reply?: { readonly status: number; readonly type: string; readonly body: string };
}

/** Answers a request, unless its token has used this key already. A repeat then gets the first reply. */
export async function once(
  { store: { board }, keyring, sources }: Vault,
  { token, key, request }: { token: string; key: string; request: readonly (string | Buffer)[] },
  answer: () => Promise<Response>,
): Promise<Response> {
  demand(/^[ -~]{1,255}$/.test(key), 'an `Idempotency-Key` is 1 to 255 characters of ASCII');
  const id = `replies/${keyring.hash(`${token}\n${key}`)}`;
  const asked = request.map((part) => hash('sha256', part, 'base64')).join();
  const sealed = (kept: Kept): Buffer => keyring.encrypt(id, Buffer.from(JSON.stringify(kept)), sources);
  const now = sources.now();

  if (await board.claim(id, sealed({ asked }), now, now + KEPT_MS)) {
    const response = await answer();
    const reply = {
      status: response.status,
      type: response.headers.get('content-type') ?? '',
      body: await response.text(),
    };
    // A request that was refused did nothing, so its key is free again. After a failure, a repeat is told that the outcome is not known.
    if (reply.status < FAILED)
      await board.post(id, sealed({ asked, reply }), response.ok ? now + KEPT_MS : 0).catch(() => {});
    return responseOf(reply);
  }

  const [posted] = await board.read(id, now, 1);
  const kept: Partial<Kept> = JSON.parse(String((posted && keyring.decrypt(id, posted.value, 0)) ?? '{}'));
  demand(
    kept.asked === undefined || kept.asked === asked,
    'this `Idempotency-Key` was used for another request',
  );
  if (kept.reply) return responseOf(kept.reply);
  throw new SuretyError(
    'conflict',
    'the first request with this `Idempotency-Key` is under way, or failed and its outcome is not known',
  );
}

function responseOf({ status, type, body }: NonNullable<Kept['reply']>): Response {
  return new Response(body, { status, headers: { 'content-type': type } });
}
