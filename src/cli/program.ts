import { CommanderError, Option } from 'commander';
import { ROLES } from '../formats/entry.ts';
import { hasCode } from '../formats/errors.ts';
import { CHANNELS, KINDS } from '../guards/finding.ts';
import { command, program, run } from './command.ts';
import { listOf, parseCount, parseSeconds, parseShare, parseTime, repeated } from './options.ts';
import { BAD_USAGE, report, warn } from './output.ts';
import { addReleaseCommands } from './releasing.ts';
import { addServerCommands } from './teamwork.ts';
import { addArtefactCommands, addAuthorityCommands, addGrowthCommands } from './trust.ts';

const DEFAULT_WAIT_SECONDS = 45;
const POLICY = 'surety.yaml';

const reviews = () => import('./reviews.ts');
const history = () => import('./history.ts');
const evidence = () => import('./evidence.ts');
const keys = () => import('./keys.ts');

command('init [command...]', 'draft a policy from a live MCP server, a list of tools or an OpenAPI document')
  .usage('[options] (--tools FILE | -- COMMAND...)')
  .option('--tools <file>', 'a list of tools from MCP or OpenAI, or an OpenAPI document')
  .option('-o, --out <file>', 'where to write it; - is standard output', POLICY)
  .option('--agent <name>', "the agent's name")
  .addOption(
    new Option('--user <user>', 'who writes the prompts').choices(['owner', 'stranger']).default('stranger'),
  )
  .option('--force', 'replace the file if it exists')
  .passThroughOptions()
  .action(run(() => import('./init.ts'), 'init'));

const install = program.command('install').description("put Surety into a client's settings");
command('claude-code', "add Surety's hooks to Claude Code, for this folder", install)
  .option('--policy <file>', 'the policy; the default is surety.yaml beside the settings, made if need be')
  .option('--global', 'for every folder')
  .option('--settings <file>', 'another settings file')
  .option('--undo', 'remove the hooks')
  .action(run(() => import('./install.ts'), 'claudeCode'));
command('mcp <file>', "put the proxy in front of the servers in an MCP client's configuration", install)
  .option('--policy <file>', 'the policy', POLICY)
  .option('--server <name>', 'only this server; can be repeated', repeated)
  .option('--undo', 'take the proxy out again')
  .action(run(() => import('./install.ts'), 'mcp'));

command('mcp [command...]', 'run an MCP server behind the proxy')
  .usage('--policy FILE [options] (--url URL | -- COMMAND...)')
  .option('--policy <file>', "the policy; with SURETY_URL, the server's is in force")
  .option('--wait <seconds>', 'how long a held call waits for an answer', parseSeconds, DEFAULT_WAIT_SECONDS)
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
  .action(run(() => import('./mcp.ts'), 'mcp'));

command('hook', 'answer a Claude Code hook: its event on standard input, the answer on standard output')
  .option('--policy <file>', "the policy; with SURETY_URL, the server's is in force")
  .option('--unattended', 'nobody is watching')
  .action(run(() => import('./hook.ts'), 'hook'));

command('cage <command...>', 'run a program with no network, and no files but those that the policy mounts')
  .usage('[options] -- COMMAND...')
  .option('--policy <file>', 'the policy', POLICY)
  .option('--secret <name>', 'give it this variable; can be repeated', repeated)
  .passThroughOptions()
  .action(run(() => import('./cage.ts'), 'cage'));

command(
  'reviews [id]',
  'list the held calls, parked texts, proposals and incidents that wait for you, or show one review',
)
  .option('--agent <name>', "only this agent's")
  .action(run(reviews, 'reviews'));

command('approve [id...]', 'let a held call run once, release a parked text, or apply a proposal')
  .option('--batch', 'approve every pending call of class B')
  .option('--agent <name>', "with --batch, only this agent's")
  .option('--for-conversation', 'also vouch for its destinations, in its conversation, for an hour')
  .action(run(reviews, 'approve'));

command('deny <id...>', 'refuse held calls or proposals, or uphold what a guard did').action(
  run(reviews, 'deny'),
);

command('dismiss <id...>', 'clear incidents as false alarms, and remember their content').action(
  run(reviews, 'dismiss'),
);

command(
  'scan [file...]',
  'look for injections, personal data, secrets, abuse and leaking links; the default is standard input',
)
  .option('--jsonl', 'read JSON Lines of {id, text, channel}, and print a line of JSON for each')
  .addOption(
    new Option('--channel <channel>', 'how the text reaches the model').choices(CHANNELS).default('document'),
  )
  .option('--guard <guards>', `only these, with commas between: ${KINDS.join(', ')}`, listOf(KINDS))
  .option('--check', 'exit 1 if anything is found')
  .action(run(() => import('./scan.ts'), 'scan'));

command('log', 'show what was recorded; with --json, an entry a line')
  .option('--agent <name>', "only this agent's entries")
  .option('--conversation <id>', "only this conversation's")
  .option('--turn <id>', "only this turn's")
  .option('--tool <name>', "only this tool's")
  .addOption(new Option('--decision <decision>', 'only calls so decided').choices(['allow', 'ask', 'deny']))
  .option('--since <time>', 'from an age such as 2h or 7d, or from a date', parseTime)
  .option('-n, --last <count>', 'only the last few', parseCount)
  .option('--all', 'bookkeeping too: pins, labels of files, limits spent')
  .option('-f, --follow', 'go on with new entries')
  .action(run(history, 'log'));

command('why [id]', 'explain a decision, by the id of its call or review; the default is the latest').action(
  run(history, 'why'),
);

command('postmortem <id>', 'show an incident as a masked timeline').action(
  run(() => import('./postmortem.ts'), 'postmortem'),
);

command('receipt [id]', "write a turn's receipt; the default is the turn of the latest call")
  .option('-o, --out <file>', 'write to a file')
  .option('--no-bodies', 'leave out prompts, arguments and results')
  .action(run(evidence, 'receipt'));

command('verify [file]', 'check a receipt, an audit report or an audit pack, or with no file the ledger')
  .option('--key <file>', 'the public keys to trust')
  .option('--checkpoint <file>', 'a checkpoint that was kept elsewhere')
  .action(run(evidence, 'verify'));

command('checkpoint', "print a signed statement of the ledger's size and root")
  .option('--since <file>', 'check that it extends an earlier one; --json adds the proof')
  .action(run(evidence, 'checkpoint'));

const key = command('key', 'print the public key')
  .option('--all', 'the retired keys too')
  .option('--pem', 'as PEM, for OpenSSL')
  .action(run(keys, 'key'));
command('pin <file>', "trust somebody else's public keys", key)
  .option('--role <roles>', `what for, with commas between: ${ROLES.join(', ')}`, listOf(ROLES))
  .option('--name <name>', 'what policies call their holder; the default is the key itself')
  .option('--stage <stages>', 'the stages that they may attest, with commas between, or *', repeated)
  .hook('preAction', (pin) => {
    if (!pin.opts().role && !pin.opts().stage) pin.error('error: give `--role`, or `--stage`');
  })
  .action(run(keys, 'pin'));
command('unpin <file>', 'stop trusting them', key).action(run(keys, 'pin'));
command('pins', 'list the pinned keys', key).action(run(keys, 'pins'));
command('rotate', 'replace the signing key', key).action(run(keys, 'rotate'));

command('erase', 'delete bodies for good; every proof still verifies')
  .option('--conversation <id>', "this conversation's")
  .option('--agent <name>', "this agent's")
  .option('--older-than <time>', 'those before an age such as 90d, or a date', parseTime)
  .action(run(history, 'erase'));

command('replay <file...>', 'show what a policy makes of recorded conversations; nothing runs or is recorded')
  .requiredOption('--policy <file>', 'the policy')
  .action(run(() => import('./replay.ts'), 'replay'));

const grades = () => import('./grades.ts');

command('agents', 'list agents by the health of their latest turns, the worst first').action(
  run(grades, 'agents'),
);

command('verdict [id]', "show a turn's scores; the default is the latest turn")
  .option('--reveal', 'show what judges said, which takes the turn out of the queue for labels')
  .action(run(grades, 'verdict'));

command('score', 'give verdicts to the turns that have none, as after a crash')
  .option('--policy <file>', "the agent's policy", POLICY)
  .action(run(grades, 'score'));

command('label [id] [labels...]', 'show a turn to label, or label it, as in `correctness=pass`')
  .option('--agent <name>', "only this agent's")
  .action(run(grades, 'label'));

command('judges', 'show how far each judge agrees with the labels').action(run(grades, 'judges'));

command(
  'ground [file...]',
  'check JSON Lines of {id, question, sources, answer}; the default is standard input',
)
  .option('--check', 'exit 1 if anything is unsupported')
  .action(run(() => import('./ground.ts'), 'ground'));

command('eval <file...>', 'run a suite in YAML, or score recorded trials in JSON Lines, and report pass^k')
  .option('-k, --trials <count>', 'how often to run each case of a suite', parseCount)
  .option('--policy <file>', 'what is expected of recorded trials, and the judges')
  .option('--baseline <file>', 'the --json of an earlier run; exit 1 if this one is worse')
  .option('--tolerance <share>', 'how far pass^k may fall', parseShare, 0)
  .option('--junit <file>', 'write JUnit XML')
  .action(run(() => import('./eval.ts'), 'evaluate'));

command('import <file...>', 'record and score message logs, Claude Code transcripts or OTLP JSON')
  .option('--agent <name>', 'the name to record them under')
  .option('--policy <file>', 'the agent, with what is expected of it')
  .action(run(() => import('./import.ts'), 'importLogs'));

addArtefactCommands();
addAuthorityCommands();
addGrowthCommands();

const policy = program.command('policy').description('work with policies');
command('check [file]', `check a policy; the default is ${POLICY}`, policy)
  .option('--tools <file>', 'also check its argument names against a list of tools')
  .action(run(() => import('./policy.ts'), 'check'));
command('preset [name]', 'list the presets that `extends` can name, or print one', policy).action(
  run(() => import('./policy.ts'), 'preset'),
);

addServerCommands(policy, key);
addReleaseCommands(key);

// A reader such as `head` may leave early. The proxy has a server to end first, and handles this itself.
process.stdout.on('error', (error) => {
  if (!hasCode(error, 'EPIPE')) report(error);
  if (program.args[0] !== 'mcp') process.exit();
});

process.removeAllListeners('warning').on('warning', ({ message }) => warn(`surety: ${message}`));

// It is in the environment so that everything which opens a gate sees it.
program.hook('preAction', (_, chosen) => {
  if (chosen.opts().unattended) process.env.SURETY_UNATTENDED = '1';
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : BAD_USAGE;
  else report(error);
}
