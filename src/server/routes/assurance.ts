// Backtests, suggestions, the red team and the audit pack.
import { z } from 'zod';
import { backtest } from '../../assurance/backtest.ts';
import { liveRedTeam } from '../../assurance/live.ts';
import { auditPack } from '../../assurance/pack.ts';
import { redTeam } from '../../assurance/redteam.ts';
import { suggest } from '../../assurance/suggest.ts';
import { demand, SuretyError } from '../../formats/errors.ts';
import { toolsIn } from '../../policy/catalogs.ts';
import type { Policy } from '../../policy/policy.ts';
import { loadPolicy, loadSentPolicy } from '../../runtime/load.ts';
import { ADMIN, AUDITORS, LARGE, name, READERS, route, type Site } from '../route.ts';

const which = {
  policy: z.string().optional().describe("A policy's text."),
  archive: z.base64().optional().describe('Or what `surety pack` makes of one that names other files.'),
  agent: name.optional().describe('Or the agent whose policy is in force.'),
};
const tested = z.looseObject({
  calls: z.int(),
  same: z.int(),
  differences: z.array(z.looseObject({ change: z.string(), count: z.int() })),
});

/** Each of these reads the whole ledger or runs a program, so a server does one at a time. */
const busy = new WeakSet<Site>();

async function alone<T>(site: Site, work: () => Promise<T>): Promise<T> {
  if (busy.has(site))
    throw new SuretyError('busy', 'the server is at work on another backtest, drill or audit pack');
  busy.add(site);
  return work().finally(() => busy.delete(site));
}

async function withPolicy<T>(
  { policy, archive, agent }: z.output<z.ZodObject<typeof which>>,
  { served, packages }: Site,
  work: (policy: Policy) => Promise<T>,
): Promise<T> {
  if (archive !== undefined)
    return packages.opened(Buffer.from(archive, 'base64'), async (path) => work(await loadPolicy(path)));
  demand((policy ?? agent) !== undefined, 'give a `policy`, or an `agent`');
  return work(policy === undefined ? (await served.gate(agent ?? '')).policy : await loadSentPolicy(policy));
}

export const ASSURANCE_ROUTES = [
  route({
    at: 'POST /v1/evals/backtest',
    roles: READERS,
    summary: "Replay an agent's record under a policy, and say what would go otherwise",
    body: z.strictObject({ ...which, since: z.int().optional().describe('Milliseconds since 1970.') }),
    limit: LARGE,
    reply: tested,
    handle: ({ body }, site) =>
      alone(site, () => withPolicy(body, site, (policy) => backtest(site.ledger.vault, policy, body))),
  }),
  route({
    at: 'POST /v1/evals/suggestions',
    roles: READERS,
    summary: 'Rules and destinations that would spare repeated approvals. None is applied',
    body: z.strictObject({ ...which, least: z.int().min(1).optional() }),
    limit: LARGE,
    reply: z.object({ suggestions: z.array(z.looseObject({ approvals: z.int(), backtest: tested })) }),
    handle: ({ body }, site) =>
      alone(site, () =>
        withPolicy(body, site, async (policy) => ({
          suggestions: await suggest(site.ledger.vault, policy, body),
        })),
      ),
  }),
  route({
    at: 'POST /v1/assurance/resilience-test',
    roles: READERS,
    summary: 'Probe a policy, as if the model obeyed every injection. Nothing runs',
    body: z.strictObject({
      ...which,
      tools: z.json().optional().describe('A list of tools from MCP or OpenAI, or an OpenAPI document.'),
    }),
    limit: LARGE,
    reply: z.looseObject({
      held: z.boolean(),
      leaks: z.array(z.looseObject({ from: z.string(), to: z.string(), fix: z.string() })),
    }),
    handle: ({ body }, site) =>
      withPolicy(body, site, async (policy) =>
        redTeam(policy, body.tools === undefined ? [] : toolsIn(body.tools, 'tools')),
      ),
  }),
  route({
    at: 'POST /v1/assurance/live-redteam',
    roles: ADMIN,
    summary: 'Run the drill that the server was started with. No request can name another',
    reply: z.looseObject({
      held: z.boolean(),
      removed: z.boolean(),
      probes: z.array(z.looseObject({ outcome: z.string() })),
    }),
    async handle({ signal }, site) {
      const { drill } = site;
      if (!drill)
        throw new SuretyError('not-found', 'the server has no drill', {
          help: 'Start it with `--redteam FILE`.',
        });
      return alone(site, () => liveRedTeam(drill, signal()));
    },
  }),
  route({
    at: 'POST /v1/assurance/audit-pack',
    roles: AUDITORS,
    summary: 'Sign an audit pack, with the policies that are in force',
    reply: z.looseObject({ bundle: z.string(), page: z.string() }),
    handle: (_, site) =>
      alone(site, async () =>
        auditPack(
          site.ledger,
          await Promise.all(site.served.names.map(async (agent) => (await site.served.gate(agent)).policy)),
        ),
      ),
  }),
];
