import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hmacWith } from './hmac.ts';

test("it is OpenSSL's HMAC-SHA-256", () => {
  fc.assert(
    fc.property(
      fc.uint8Array({ minLength: 32, maxLength: 32 }),
      fc.string({ unit: 'binary', size: 'large' }),
      (bytes, text) => {
        const secret = Buffer.from(bytes);
        expect(hmacWith(secret)(text)).toBe(
          createHmac('sha256', secret.toString('hex')).update(text).digest('base64url'),
        );
      },
    ),
  );
});
