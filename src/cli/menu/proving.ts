import { ROLES } from '../../formats/entry.ts';
import { listOf, repeated } from '../options.ts';
import { command, program, run } from './command.ts';

/** Adds the commands for evidence, and for the keys that sign it. */
export function addProving(): void {
  program.commandsGroup('Prove what happened:');
  const evidence = () => import('../evidence.ts');
  const keys = () => import('../keys.ts');

  command('receipt [id]', "write a turn's receipt; the default is the turn of the latest call", {
    example: '--out receipt.json',
  })
    .option('-o, --out <file>', 'write to a file')
    .option('--no-bodies', 'leave out prompts, arguments and results')
    .action(run(evidence, 'receipt'));

  command('verify [file]', 'check a receipt, an audit report or an audit pack, or with no file the ledger', {
    example: 'receipt.json --key surety.pub',
  })
    .option('--key <file>', 'the public keys to trust')
    .option('--checkpoint <file>', 'a checkpoint that was kept elsewhere')
    .action(run(evidence, 'verify'));

  command('checkpoint', "print a signed statement of the ledger's size and root", {
    example: '--since last-week.txt',
  })
    .option('--since <file>', 'check that it extends an earlier one; --json adds the proof')
    .action(run(evidence, 'checkpoint'));

  const key = command('key', 'print the public key', { example: '> surety.pub' })
    .option('--all', 'the retired keys too')
    .option('--pem', 'as PEM, for OpenSSL')
    .action(run(keys, 'key'));
  command('pin <file>', "trust somebody else's public keys", {
    example: 'partner.pub --role publisher',
    under: key,
  })
    .option('--role <roles>', `what for, with commas between: ${ROLES.join(', ')}`, listOf(ROLES))
    .option('--name <name>', 'what policies call their holder; the default is the key itself')
    .option('--stage <stages>', 'the stages that they may attest, with commas between, or *', repeated)
    .hook('preAction', (pin) => {
      if (!pin.opts().role && !pin.opts().stage) pin.error('error: give `--role`, or `--stage`');
    })
    .action(run(keys, 'pin'));
  command('unpin <file>', 'stop trusting them', { example: 'partner.pub', under: key }).action(
    run(keys, 'pin'),
  );
  command('pins', 'list the pinned keys', { under: key }).action(run(keys, 'pins'));
  command('rotate', 'replace the signing key', { under: key }).action(run(keys, 'rotate'));

  command('webhook', "print the secret that a server's webhooks are signed with", { under: key }).action(
    run(() => import('../serve.ts'), 'webhookKey'),
  );
  command('auditor', 'print the public key of AUDIT_SIGNING_SEED', { example: '--new', under: key })
    .option('--new', 'print a new seed instead')
    .action(run(() => import('../release.ts'), 'auditorKey'));
}
