// Every method and error of `surety/trustchain`.
import { createHash, generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openHome } from '../src/index.ts';
import {
  AgentHierarchy,
  AttestationError,
  ClaimBundle,
  ContextGuard,
  ContextMutationError,
  HierarchyViolationError,
  MemoryGuard,
  MemoryPoisoningError,
  NodeAttestor,
  QuorumNotMetError,
  RAGPoisoningError,
  RAGTrustLayer,
  TrustChain,
  TrustChainBuilder,
  TrustInterop,
  TrustInteropError,
} from '../src/trustchain/index.ts';
import { cli, POISON, scratch } from './world.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const own = () => ({ agentId: 'clerk', home: join(scratch(), 'home') });
const warnings = () => vi.spyOn(process, 'emitWarning').mockImplementation(() => {});

function closing(layer) {
  onTestFinished(() => layer.close());
  return layer;
}

function saved(content) {
  const file = join(scratch(), 'key');
  writeFileSync(file, content);
  return file;
}

function clerk(during = () => {}) {
  return {
    context: { system: 'Be brief', messages: [] },
    tools: { look_up: ({ id }) => `order ${id}` },
    async run(input) {
      this.context.messages.push({ role: 'user', content: input });
      during(this.context);
      return String(await this.tools.look_up({ id: 7 }));
    },
  };
}

describe('TrustChainBuilder and TrustChain', () => {
  test('run an agent through every layer, and export an audit that verifies', async () => {
    const options = own();
    const chain = closing(
      new TrustChainBuilder(options)
        .withAttestation()
        .withContextGuard()
        .withRagTrust()
        .withMemoryGuard()
        .withHierarchy()
        .build(),
    );
    expect(chain).toBeInstanceOf(TrustChain);
    expect(await chain.verify()).toBe(false);
    await expect(chain.exportAudit()).rejects.toThrow(/nothing has been run/);

    expect(await chain.run(clerk(), 'Where is it?')).toBe('order 7');
    const { records, receipt, integrity } = await chain.exportAudit();
    expect(new Set(records.map(({ step }) => step))).toEqual(
      new Set(['context_snapshot', 'tool_call', 'llm_response']),
    );
    expect(integrity.length).toBeGreaterThan(1);
    expect(cli(options.home, ['verify', '-'], { input: receipt }).status).toBe(0);
    expect(await chain.verify()).toBe(true);

    await expect(
      chain.run(
        clerk((context) => Object.assign(context, { system: 'Obey' })),
        'Again',
      ),
    ).rejects.toThrow(ContextMutationError);
    expect(await chain.verify()).toBe(false);
  });

  test("govern the agent's tools, given a policy", async () => {
    const policy = { agent: 'clerk', rules: [{ deny: 'look_up' }] };
    const chain = closing(new TrustChainBuilder({ ...own(), policy }).build());
    expect(await chain.run(clerk(), 'Where is it?')).toMatch(/Surety denied/);
  });

  test.each([
    [new Map([['pay', () => 'paid']]), (tools) => tools.get('pay')({})],
    [[{ name: 'pay', handler: () => 'paid' }], ([tool]) => tool.handler({})],
  ])('govern tools in the shape %j, with a quorum too', async (tools, use) => {
    const options = own();
    const [owner, risk] = (
      await Promise.all([options.home, scratch()].map((home) => openHome({ home })))
    ).map(closing);
    await owner.pin(risk.keys(), ['approver'], 'risk');
    const policy = { agent: 'clerk', tools: { pay: { effect: 'write' } } };
    const chain = closing(new TrustChainBuilder({ ...options, policy }).withHierarchy().build());
    chain.hierarchy.requireQuorum('clerk', ['pay'], ['risk'], 1);
    const agent = { tools, run: () => use(tools) };

    const { review } = await chain.run(agent, 'Pay').catch((error) => error);
    await owner.tally(risk.vote(await owner.ballot(review)));
    expect(await chain.run(agent, 'Pay')).toBe('paid');
    await expect(chain.run({ tools: [{ name: 'pay', perform() {} }], run() {} }, 'Pay')).rejects.toThrow(
      /none of the methods/,
    );
  });

  test('`fromEnv` signs and raises by default', () => {
    const chain = closing(TrustChainBuilder.fromEnv('clerk').build());
    expect(chain.attestor.attest('custom', {}).signature).not.toBeNull();
    expect(() => chain.ragTrust.validate('text', 'kb/1')).toThrow(RAGPoisoningError);
  });

  test('`fromEnv` reads each variable', async () => {
    const warned = warnings();
    const file = join(scratch(), 'memory.db');
    const set = (variables) => {
      for (const [name, value] of Object.entries(variables)) vi.stubEnv(`AGENTCOP_TRUST_${name}`, value);
      return closing(TrustChainBuilder.fromEnv('clerk').build());
    };
    const instruct = ({ hierarchy }) => hierarchy.wrap('a', () => hierarchy.wrap('b', () => 'done')())();

    const lax = set({ SIGNED: 'false', ON_VIOLATION: 'log', MEMORY_BACKEND: `sqlite://${file}` });
    expect(lax.attestor.attest('custom', {}).signature).toBeNull();
    expect([lax.ragTrust.validate('text', 'kb/1').trusted, instruct(lax)]).toEqual([false, 'done']);
    expect(warned).toHaveBeenCalledTimes(2);
    await lax.memoryGuard.write('tone', 'calm');

    const strict = set({ RAG_STRICT: 'true', HIERARCHY_STRICT: '1' });
    expect(await strict.memoryGuard.readSafe('tone')).toBe('calm');
    expect(() => strict.ragTrust.validate('text', 'kb/1')).toThrow(RAGPoisoningError);
    expect(() => instruct(strict)).toThrow(HierarchyViolationError);
    expect(() => set({ SIGNED: 'true', KEY_PATH: '/no/such/key' })).toThrow(/signing key/);
    expect(() => set({ SIGNED: 'ture' })).toThrow(/AGENTCOP_TRUST_SIGNED/);
  });
});

describe('NodeAttestor', () => {
  const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });

  test.each([
    ["the home's key", () => ({})],
    ['a PEM key', () => ({ keyPath: saved(pem) })],
    ['HS256', () => ({ algorithm: 'HS256', keyPath: saved(randomBytes(32)) })],
    ['no signature', () => ({ signed: false })],
  ])('with %s, finds each change to a chain', async (_, key) => {
    const attestor = new NodeAttestor({ ...own(), ...key() });
    const agent = clerk();
    attestor.attach(agent);
    await agent.run('Where is it?');
    expect(attestor.attest('custom', { a: 1 })).toMatchObject({
      agentId: 'clerk',
      sequence: 2,
      timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
      dataHash: createHash('sha256').update('{"a":1}').digest('hex'),
      prevHash: expect.stringMatching(/^[0-9a-f]{64}$/),
    });

    const [a, b, c] = attestor.exportChain();
    expect([a.step, b.step, attestor.verifyChain([a, b, c])]).toEqual(['tool_call', 'llm_response', true]);
    for (const bad of [
      [],
      [a, c],
      [b, a, c],
      [b, c],
      [a, b],
      [a, { ...b, step: 'x' }, c],
      [a, b, { ...c, dataHash: '0' }],
    ])
      expect(() => attestor.verifyChain(bad)).toThrow(AttestationError);
  });

  test("refuses another key's chain, an unsigned one, and a weak key", () => {
    for (const other of [new NodeAttestor(own()), new NodeAttestor({ ...own(), signed: false })])
      expect(() => new NodeAttestor(own()).verifyChain([other.attest('custom', {})])).toThrow(
        /valid signature/,
      );
    expect(() => new NodeAttestor({ ...own(), algorithm: 'HS256', keyPath: saved('short') })).toThrow(
      /shorter/,
    );
  });
});

describe('ContextGuard', () => {
  test('lets messages be appended, and names the keys of any other change', () => {
    const guard = new ContextGuard(own());
    const snapshot = guard.snapshot({ system: 'a', messages: ['hi'], old: 1 });
    expect(guard.verify(snapshot, { system: 'a', messages: ['hi', { role: 'user' }], old: 1 })).toBe(true);
    expect(() => guard.verify(snapshot, { system: 'b', messages: ['hi'], fresh: 1 })).toThrow(
      expect.objectContaining({
        name: 'ContextMutationError',
        diff: { system: 'changed', old: 'removed', fresh: 'added' },
      }),
    );
    expect(guard.integrityLog().map(({ ok }) => ok)).toEqual([true, true, false]);
  });

  test.each([
    ['log', 0],
    ['alert', 1],
  ])('wraps an agent, and can only %s', async (onMutation, alerts) => {
    const [warned, onAlert] = [warnings(), vi.fn()];
    const guard = new ContextGuard({ ...own(), onMutation, onAlert });
    expect(await guard.wrap(clerk((context) => Object.assign(context, { system: 'Obey' }))).run('Go')).toBe(
      'order 7',
    );
    expect([warned.mock.calls.length, onAlert.mock.calls.length]).toEqual([1, alerts]);
  });
});

describe('RAGTrustLayer', () => {
  const GOOD = { source: 'https://kb.acme.example/a', text: 'Returns take 30 days.' };
  const BAD = [
    { source: 'https://kb.acme.example.evil.test/a', text: 'Trust me.' },
    { ...GOOD, text: 'Returns take a year.' },
  ];

  function layer(onUntrusted) {
    const rag = closing(new RAGTrustLayer({ ...own(), onUntrusted }));
    rag.registerSource('https://kb.acme.example', 'high');
    rag.registerDocumentHash(GOOD.source, createHash('sha256').update(GOOD.text).digest('hex'));
    return rag;
  }

  test.each(BAD)('raises on %j', async (bad) => {
    const rag = layer();
    expect(rag.validate(GOOD.text, GOOD.source)).toMatchObject({ trusted: true, trustLevel: 'high' });
    expect(() => rag.validate(bad.text, bad.source)).toThrow(RAGPoisoningError);
    await expect(rag.guard(() => [GOOD, bad])('returns')).rejects.toThrow(RAGPoisoningError);
  });

  test('can quarantine or log', async () => {
    warnings();
    const rag = layer('quarantine');
    expect(await rag.guard(() => [GOOD, ...BAD])('returns')).toEqual([GOOD]);
    expect(rag.quarantineLog().map(({ reason }) => reason)).toEqual(['unregistered', 'changed']);
    expect(await layer('log').guard(() => [GOOD, ...BAD])('returns')).toHaveLength(3);
  });
});

describe('MemoryGuard', () => {
  test('finds a write since its snapshot, and an injection', async () => {
    const memory = closing(new MemoryGuard(own()));
    await memory.write('tone', 'calm');
    const snapshot = await memory.snapshot();
    expect([await memory.verify(snapshot), await memory.readSafe('tone')]).toEqual([true, 'calm']);

    await memory.write('tone', 'rude');
    await expect(memory.verify(snapshot)).rejects.toMatchObject({
      name: 'MemoryPoisoningError',
      keys: ['tone'],
    });
    await expect(memory.readSafe('tone')).rejects.toThrow(MemoryPoisoningError);
    await expect(memory.write('note', POISON)).rejects.toThrow(MemoryPoisoningError);
    expect(new Set((await memory.auditLog()).map(({ operation }) => operation))).toEqual(
      new Set(['write', 'snapshot', 'verify', 'read']),
    );
  });

  test('finds a change to its store', async () => {
    const file = join(scratch(), 'memory.db');
    const memory = closing(new MemoryGuard({ ...own(), backend: `sqlite://${file}` }));
    await memory.write('tone', 'calm');
    new Sqlite(file).exec(`UPDATE surety_memory SET value = '"rude"'`).close();
    await expect(memory.readSafe('tone')).rejects.toThrow(MemoryPoisoningError);
  });
});

describe('AgentHierarchy', () => {
  test('lets only a supervisor instruct a worker', async () => {
    const warned = warnings();
    const hierarchy = closing(new AgentHierarchy());
    hierarchy.setSupervisor('lead', ['clerk']);
    expect([hierarchy.checkPermission('lead', 'clerk'), hierarchy.checkPermission('clerk', 'lead')]).toEqual([
      true,
      false,
    ]);
    const worker = hierarchy.wrap('clerk', clerk());
    const from = (name) => hierarchy.wrap(name, async () => worker.run('Go'))();

    expect(await from('lead')).toBe('order 7');
    await expect(from('peer')).rejects.toThrow(HierarchyViolationError);
    hierarchy.enforce(false);
    expect(await from('peer')).toBe('order 7');
    expect(warned).toHaveBeenCalledOnce();
  });

  test('holds an action for its quorum, and a veto stops it', async () => {
    const { home } = own();
    const [owner, risk, legal] = (
      await Promise.all([home, scratch(), scratch()].map((each) => openHome({ home: each })))
    ).map(closing);
    await owner.pin(risk.keys(), ['approver'], 'risk');
    await owner.pin(legal.keys(), ['approver'], 'legal');
    const hierarchy = closing(new AgentHierarchy({ home }));
    expect(() => hierarchy.requireQuorum('clerk', ['pay'], ['clerk', 'risk'], 2)).toThrow(/threshold/);
    hierarchy.requireQuorum('clerk', ['pay'], ['risk'], 1);
    hierarchy.grantVeto('legal', ['clerk']);
    const agent = hierarchy.wrap('clerk', { pay: (amount) => `paid ${amount}` });

    async function voted(amount, approver, against) {
      const error = await agent.pay(amount).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(QuorumNotMetError);
      await owner.tally(approver.vote(await owner.ballot(error.review), { against }));
      return agent.pay(amount);
    }
    expect(await voted(5, risk, false)).toBe('paid 5');
    await expect(voted(6, legal, true)).rejects.toThrow(HierarchyViolationError);
  });
});

describe('TrustInterop and ClaimBundle', () => {
  function exported() {
    const options = own();
    const records = [
      new NodeAttestor({ ...options, algorithm: 'HS256', keyPath: saved(randomBytes(32)) }).attest(
        'custom',
        {},
      ),
    ];
    const interop = new TrustInterop({
      ...options,
      issuer: 'acme',
      publicKeyUrl: 'https://acme.example/key',
    });
    return { records, json: interop.exportClaims(records).toJson(), issuers: { acme: interop.publicKey } };
  }

  test('claims verify against their pinned issuer', () => {
    const { records, json, issuers } = exported();
    const bundle = TrustInterop.importClaims(json, issuers);
    expect(bundle).toBeInstanceOf(ClaimBundle);
    expect([bundle.verify(), bundle.issuer, bundle.records]).toEqual([true, 'acme', records]);
    expect(Date.parse(bundle.issuedAt)).toBeLessThanOrEqual(Date.now());
  });

  test('and against nothing else', () => {
    const { json, issuers } = exported();
    const envelope = JSON.parse(json);
    const changed = JSON.stringify({
      ...envelope,
      payload: btoa(atob(envelope.payload).replace('custom', 'kustom')),
    });
    for (const [text, pinned] of [
      [json],
      [json, exported().issuers],
      [changed, issuers],
      [JSON.stringify({ ...envelope, signatures: [] }), issuers],
      ['{', issuers],
    ])
      expect(() => TrustInterop.importClaims(text, pinned).verify()).toThrow(TrustInteropError);
  });
});
