import { Option } from 'commander';
import { POLICY, parseCount, parseSeconds, repeated } from '../options.ts';
import { command, program, run } from './command.ts';

const DEFAULT_WAIT_SECONDS = 45;

/** Adds the commands that put Surety in front of an agent. */
export function addConnecting(): void {
  program.commandsGroup('Put Surety in front of an agent:');
  command(
    'init [command...]',
    'draft a policy from a live MCP server, a list of tools or an OpenAPI document',
    { example: '-- npx -y @modelcontextprotocol/server-filesystem ~/notes' },
  )
    .usage('[options] (--tools FILE | -- COMMAND...)')
    .option('--tools <file>', 'a list of tools from MCP or OpenAI, or an OpenAPI document')
    .option('-o, --out <file>', 'where to write it; - is standard output', POLICY)
    .option('--agent <name>', "the agent's name")
    .addOption(
      new Option('--user <user>', 'who writes the prompts')
        .choices(['owner', 'stranger'])
        .default('stranger'),
    )
    .option('--force', 'replace the file if it exists')
    .passThroughOptions()
    .action(run(() => import('../init.ts'), 'init'));

  const install = program.command('install').description("put Surety into a client's settings");
  command('claude-code', "add Surety's hooks to Claude Code, for this folder", {
    example: '--global',
    under: install,
  })
    .option('--policy <file>', 'the policy; the default is surety.yaml beside the settings, made if need be')
    .option('--global', 'for every folder')
    .option('--settings <file>', 'another settings file')
    .option('--undo', 'remove the hooks')
    .action(run(() => import('../install.ts'), 'claudeCode'));
  command('mcp <file>', "put the proxy in front of the servers in an MCP client's configuration", {
    example: '.mcp.json --server files',
    under: install,
  })
    .option('--policy <file>', 'the policy', POLICY)
    .option('--server <name>', 'only this server; can be repeated', repeated)
    .option('--undo', 'take the proxy out again')
    .action(run(() => import('../install.ts'), 'mcp'));

  command('mcp [command...]', 'run an MCP server behind the proxy', {
    example: '--policy /home/me/surety.yaml -- node server.js',
  })
    .usage('--policy FILE [options] (--url URL | -- COMMAND...)')
    .option('--policy <file>', "the policy; with SURETY_URL, the server's is in force")
    .option(
      '--wait <seconds>',
      'how long a held call waits for an answer',
      parseSeconds,
      DEFAULT_WAIT_SECONDS,
    )
    .option('--url <url>', 'a server on Streamable HTTP, in place of a command')
    .option(
      '--header <name=variable>',
      "send it this header, with that variable's value; can be repeated",
      repeated,
    )
    .option('--listen <port>', 'serve Streamable HTTP on loopback, in place of stdio', parseCount)
    .option('--unattended', 'nobody is watching')
    .option('--cage', 'run the command in the cage')
    .option('--secret <name>', 'give the caged command this variable; can be repeated', repeated)
    .passThroughOptions()
    .action(run(() => import('../mcp.ts'), 'mcp'));

  command('hook', 'answer a Claude Code hook: its event on standard input, the answer on standard output', {
    example: '--policy /home/me/surety.yaml < event.json',
  })
    .option('--policy <file>', "the policy; with SURETY_URL, the server's is in force")
    .option('--unattended', 'nobody is watching')
    .action(run(() => import('../hook.ts'), 'hook'));

  command(
    'cage <command...>',
    'run a program with no network, and no files but those that the policy mounts',
    { example: '--policy surety.yaml -- python3 report.py' },
  )
    .usage('[options] -- COMMAND...')
    .option('--policy <file>', 'the policy', POLICY)
    .option('--secret <name>', 'give it this variable; can be repeated', repeated)
    .passThroughOptions()
    .action(run(() => import('../cage.ts'), 'cage'));

  const policy = program.command('policy').description('work with policies');
  command('check [file]', `check a policy; the default is ${POLICY}`, {
    example: 'surety.yaml --tools tools.json',
    under: policy,
  })
    .option('--tools <file>', 'also check its argument names against a list of tools')
    .action(run(() => import('../policy.ts'), 'check'));
  command('preset [name]', 'list the presets that `extends` can name, or print one', {
    example: 'claude-code',
    under: policy,
  }).action(run(() => import('../policy.ts'), 'preset'));

  command('push <file>', 'make the server enforce a policy, with the parts that it names', {
    example: 'surety.yaml',
    under: policy,
  }).action(run(() => import('../team.ts'), 'push'));
}
