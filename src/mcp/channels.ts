// The labels and the channel of what a server sends, other than a tool's result.
import type { Labels } from '../formats/entry.ts';
import type { Channel } from '../guards/finding.ts';
import type { Policy } from '../policy/policy.ts';

/** Names, descriptions and acknowledgements. A proxy's conversation is untrusted already, so these add nothing. */
const ABOUT_THE_SERVER = new Set([
  'initialize',
  'server/discover',
  'ping',
  'logging/setLevel',
  'prompts/list',
  'resources/templates/list',
  'resources/subscribe',
  'resources/unsubscribe',
  'subscriptions/listen',
  'roots/list',
  'notifications/cancelled',
  'notifications/tools/list_changed',
  'notifications/prompts/list_changed',
  'notifications/resources/list_changed',
  'notifications/subscriptions/acknowledged',
  // A tool that is running may say anything in these, so they are labelled as its result will be.
  'notifications/progress',
  'notifications/message',
]);

const RESOURCES = /^(?:notifications\/)?(?:resources|prompts|skills|completion|sampling|elicitation)\//;

/** The labels of a method's result, or of a server's own message. Undefined if it carries no data of its own. */
export function labelsOf(policy: Policy, method: string): Labels | undefined {
  if (ABOUT_THE_SERVER.has(method)) return undefined;
  // Anything else could be any tool's result, as with tasks that an earlier connection started.
  return RESOURCES.test(method) ? { untrusted: true, data: policy.resources } : policy.unseen;
}

/** The channel that it is screened on. Prompts, lists and a server's instructions are there to guide the model. */
export function channelOf(method: string): Channel {
  return /^(?:initialize$|server\/|prompts\/|skills\/|sampling\/|elicitation\/)|\/list$/.test(method)
    ? 'description'
    : 'tool_result';
}
