import { serverOf } from '../client/where.ts';
import { demand } from '../formats/errors.ts';
import { maskText } from '../guards/mask.ts';
import { runProxy } from '../mcp/proxy.ts';
import type { Remote } from '../mcp/remote.ts';
import { codeOf } from '../runtime/body.ts';
import { caged } from '../runtime/cage.ts';
import { loadPolicy } from '../runtime/load.ts';
import type { Ruling } from '../runtime/ruling.ts';
import { field, warn } from './output.ts';

interface Options {
  readonly policy?: string;
  readonly wait: number;
  readonly url?: string;
  readonly header?: string[];
  readonly listen?: number;
  readonly cage?: boolean;
  readonly secret?: string[];
}

/** Values come from the environment, so that no list of processes shows them. */
function remoteOf({ url = '', header = [] }: Options): Remote {
  const parsed = URL.parse(url);
  demand(parsed !== null && /^https?:$/.test(parsed.protocol), '`--url` must start with http:// or https://');
  const headers = header.map((each) => {
    const [, name, variable = ''] = /^([\w-]+)=(\w+)$/.exec(each) ?? [];
    demand(name !== undefined, '`--header` takes NAME=VARIABLE, as in Authorization=CRM_TOKEN');
    demand(process.env[variable] !== undefined, `the variable that \`--header ${name}\` names is not set`);
    return [name.toLowerCase(), process.env[variable]];
  });
  return { url: parsed, headers: Object.fromEntries(headers) };
}

/** `surety mcp` */
export async function mcp([program, ...words]: string[], options: Options): Promise<void> {
  const { url, wait, listen, cage, secret } = options;
  demand(options.policy !== '-', 'standard input carries MCP, so the policy must be a file');
  demand(
    (program === undefined) !== (url === undefined),
    "give either `--url`, or `--` and the server's command",
  );
  demand(program ? !options.header : !cage, '`--header` is for a `--url`, and `--cage` for a command');
  demand(cage === true || !secret, '`--secret` is for a server in the `--cage`');

  const served = serverOf();
  const records = served
    ? await (await import('../client/records.ts')).recordsAt(served, { policy: options.policy })
    : undefined;
  demand(records !== undefined || options.policy !== undefined, 'give a `--policy`, or set SURETY_URL');
  const policy = records?.gate.policy ?? (await loadPolicy(options.policy ?? ''));
  const command = [program ?? '', ...words] as const;
  const server = url ? remoteOf(options) : cage ? caged(policy, command, secret) : { command };
  process.exitCode = await runProxy({
    policy,
    records,
    server,
    words,
    wait,
    listen,
    refused,
    warn: (problem) => warn(`surety: ${problem}`),
  });
}

// Standard error goes to the client's log, which the owner reads and the model does not.
function refused({ decision, request, review }: Ruling): void {
  const isHeld = decision.decision === 'ask';
  warn(
    `surety: ${isHeld ? 'held' : 'denied'} ${codeOf(request.call.tool)}`,
    ...field('why', ...decision.reasons.map(maskText)),
    ...(isHeld
      ? field('next', `surety reviews, then surety approve ${review} or surety deny ${review}`)
      : []),
  );
}
