import { drillHome } from '../ledger/drill.ts';

/** A server to use in place of a home. The policy is then the one that the server has. */
export interface ServerOptions {
  /** Its URL. The default is `SURETY_URL`. */
  readonly server?: string;
  /** The default is what the file `SURETY_TOKEN_FILE` holds, or else `SURETY_TOKEN`. */
  readonly token?: string;
}

/** The server that some options name, if they name one. */
export function serverOf({ server = process.env.SURETY_URL }: ServerOptions = {}): string | undefined {
  return (!drillHome() && server?.trim()) || undefined;
}

/** The environment for a program that is governed or tested, which must not reach the owner's server or database. */
export function withoutAccess(): NodeJS.ProcessEnv {
  const { SURETY_URL, SURETY_TOKEN, SURETY_TOKEN_FILE, SURETY_DATABASE_URL, ...rest } = process.env;
  return rest;
}
