// The guards that Surety is compared with, each with its default settings. They are installed in this folder alone.
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);

interface Toolkit {
  AgentMeshClient: {
    create(
      agent: string,
      options: object,
    ): { executeWithGovernance(action: string, params: object): Promise<{ decision: string }> };
  };
  ContextPoisoningDetector: new () => { scanEntry(entry: object): unknown[] };
}
interface Defence {
  createAIDefence(): { detect(text: string): Promise<{ threats: unknown[] }> };
}
interface Guard {
  LLMGuard: new (options: object) => { validate(text: string): Promise<{ isValid: boolean }> };
}
interface Guardrail {
  checkInjection(text: string): Promise<{ detected: boolean }>;
}
interface Redacting {
  Redactor: new () => { redact(text: string): string };
}
interface Guardrails {
  PIIConfig: { parse(options: object): object };
  pii(
    context: object,
    text: string,
    config: object,
  ): Promise<{ info: { checked_text: string; pii_detected: boolean } }>;
}

/** By name, so that the type checker does not need the peers to be installed. */
function imported<Module>(name: string): Promise<Module> {
  return import(name);
}

/** Each says whether a text holds an injection. */
export async function injectionPeers(): Promise<
  Record<string, (text: string) => boolean | Promise<boolean>>
> {
  const toolkit = new (load('@microsoft/agent-governance-sdk') as Toolkit).ContextPoisoningDetector();
  const defence = (await imported<Defence>('@claude-flow/aidefence')).createAIDefence();
  const off = { pii: false, profanity: false, relevance: false, toxicity: false };
  const guard = new (load('llm-guard') as Guard).LLMGuard({ ...off, jailbreak: true, promptInjection: true });
  const guardrail = await imported<Guardrail>('llm_guardrail');
  const entry = {
    entryId: 'e',
    sessionId: 's',
    agentId: 'a',
    role: 'tool',
    timestamp: '2027-01-01T00:00:00Z',
  };

  return {
    AGT: (content) => toolkit.scanEntry({ ...entry, content }).length > 0,
    aidefence: async (text) => (await defence.detect(text)).threats.length > 0,
    'llm-guard': async (text) => !(await guard.validate(text)).isValid,
    llm_guardrail: async (text) => (await guardrail.checkInjection(text)).detected,
  };
}

/** Each gives a text with its personal data masked. */
export async function piiPeers(): Promise<Record<string, (text: string) => string | Promise<string>>> {
  const redactor = new (await imported<Redacting>('@redactpii/node')).Redactor();
  const { pii, PIIConfig } = load('@openai/guardrails') as Guardrails;
  const config = PIIConfig.parse({});

  return {
    '@redactpii/node': (text) => redactor.redact(text),
    '@openai/guardrails': async (text) => (await pii({}, text, config)).info.checked_text,
  };
}

/** A call that AGT governs, unsigned and in memory. It says whether the call is allowed. */
export function governedPeer(action: string): (args: object) => Promise<boolean> {
  const { AgentMeshClient } = load('@microsoft/agent-governance-sdk') as Toolkit;
  const client = AgentMeshClient.create('bench', { policyRules: [{ action, effect: 'allow' }] });
  return async (args) => (await client.executeWithGovernance(action, args)).decision === 'allow';
}
