// A server in this process, with a token of each role.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { ROUTES } from '../../src/server/app.ts';
import { serve } from '../../src/server/serve.ts';
import { failure } from '../../src/server/shapes.ts';
import { CLI, OFFICE, office, scratch } from '../world.ts';

/** Sends a request such as `GET /v1/agents`. */
export async function ask(url, token, at, body, headers = {}) {
  const [method, path] = at.split(' ');
  const isRaw = typeof body === 'string' || body instanceof Uint8Array;
  const response = await fetch(url + path, {
    method,
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
    body: isRaw ? body : JSON.stringify(body),
  });
  const isJson = response.headers.get('content-type') === 'application/json';
  const json = isJson ? await response.json() : undefined;
  // So the document is held to what the server really gives.
  const { reply } =
    ROUTES.find((route) => new RegExp(`^${route.at.replace(/\{\w+\}/g, '[^/]+')}(?:$|\\?)`).test(at)) ?? {};
  if (json) (response.ok ? reply : failure)?.parse(json);
  return { response, status: response.status, json };
}

export async function site(changes = {}, { home = join(scratch(), 'home'), ...options } = {}) {
  const logs = [];
  const running = await serve({
    port: 0,
    home,
    log: (event, fields) => logs.push({ event, ...fields }),
    ...options,
  });
  onTestFinished(running.close);
  const { url, home: owner } = running;

  const tokens = {};
  const as = (role) => (at, body, headers) => ask(url, tokens[role], at, body, headers);
  for (const role of ['reviewer', 'auditor', 'admin'])
    tokens[role] = (await owner.issueToken({ role, name: `the ${role}` })).secret;

  /** Gives an agent a policy and a token. */
  async function enrol(agent, more = {}) {
    const { json } = await as('admin')('POST /v1/policies', JSON.stringify({ ...OFFICE, ...more, agent }));
    if (json.error) throw new Error(json.error.message);
    tokens[agent] = (await owner.issueToken({ role: 'agent', name: agent })).secret;
    return tokens[agent];
  }
  tokens.agent = await enrol('office', changes);

  /** The library, on a machine of its own that has no key. */
  const library = (agent = 'office') => office({}, { policy: undefined, server: url, token: tokens[agent] });
  const env = (role) => ({ SURETY_URL: url, SURETY_TOKEN: tokens[role] });
  return { url, home, owner, tokens, logs, as, enrol, library, env, close: running.close };
}

/** Runs the command without blocking this process, where its server is. */
export function command(env, args, { input = '', cwd } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { PATH: process.env.PATH, SURETY_HOME: join(scratch(), 'home'), ...env } };
    execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve(
        Object.defineProperty({ status: error?.code ?? 0, stdout, stderr }, 'json', {
          get: () => JSON.parse(stdout),
        }),
      ),
    ).stdin.end(input);
  });
}

/** `surety serve`, in a process of its own. */
export async function spawnServer(env, ...args) {
  const child = spawn(process.execPath, [CLI, 'serve', '--port', '0', '--json', ...args], { env });
  const exited = once(child, 'exit');
  onTestFinished(() => child.kill('SIGKILL') && exited);
  const logs = [];
  createInterface({ input: child.stderr }).on('line', (line) => logs.push(line));
  const failed = exited.then(() => [JSON.stringify({ logs })]);
  const [line] = await Promise.race([once(createInterface({ input: child.stdout }), 'line'), failed]);
  if (!JSON.parse(line).url) throw new Error(line);
  return { ...JSON.parse(line), child, exited, logs };
}
