// An audit pack as one page, with no script and no outside request.
import { harmless } from '../formats/text.ts';
import type { Control } from './controls.ts';
import type { Gathered } from './gather.ts';

/** What a pack says. */
export interface Contents extends Gathered {
  readonly made: string;
  /** The signed note. */
  readonly checkpoint: string;
  readonly controls: readonly Control[];
}

const STYLE = `:root{color-scheme:light dark}body{font:15px/1.5 system-ui,sans-serif;max-width:72rem;margin:2rem auto;padding:0 1rem}
div{overflow-x:auto;margin:.8rem 0}table{border-collapse:collapse;min-width:60%}h2{margin-top:2.2rem}
th,td{text-align:left;vertical-align:top;padding:.35rem .7rem;border-bottom:1px solid #8884}th{white-space:nowrap}em{color:light-dark(#9a4a00,#ffb066);font-style:normal}pre{overflow-x:auto}`;

function text(value: unknown): string {
  const written =
    typeof value === 'object'
      ? JSON.stringify(value)
      : typeof value === 'boolean'
        ? value
          ? 'yes'
          : 'no'
        : String(value ?? '');
  return harmless(written).replace(/[&<>"']/g, (each) => `&#${each.charCodeAt(0)};`);
}

function grid(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const lines = rows.map((cells) => `<tr><td>${cells.join('</td><td>')}</td></tr>`);
  return `<div tabindex="0"><table>\n<tr><th>${head.map(text).join('</th><th>')}</th></tr>\n${lines.join('\n')}\n</table></div>`;
}

function table(rows: readonly object[], none: string): string {
  const head = [...new Set(rows.flatMap(Object.keys))];
  if (rows.length === 0) return `<p><em>${none}</em></p>`;
  return grid(
    head,
    rows.map((row) => head.map((key) => text(Reflect.get(row, key)))),
  );
}

function series({ count, latest }: Gathered['incidents']): string {
  return (
    (count > latest.length ? `<p>The latest ${latest.length} of ${count}.</p>` : '') +
    table(latest, 'None is on record.')
  );
}

function controlRow({ framework, control, evidence, gaps }: Control): string[] {
  const links = evidence.map(({ section, says }) => `<a href="#${section}">${text(says)}</a>`).join('<br>');
  return [
    text(framework),
    text(control),
    links || '<em>There is no evidence.</em>',
    gaps.map(text).join('<br>'),
  ];
}

/** The page. */
export function pageOf(pack: Contents): string {
  const { posture, redTeam, audits } = pack;
  const paths = redTeam.flatMap(({ agent, leaks, exposures }) =>
    [...leaks, ...exposures].map(({ from, to, standing, why }, index) => ({
      agent,
      kind: index < leaks.length ? 'leak' : 'exposure',
      from,
      to,
      standing,
      why,
    })),
  );
  const sections: [id: string, title: string, ...parts: string[]][] = [
    [
      'controls',
      'Control map',
      grid(['Framework', 'Control', 'Evidence', 'Gaps'], pack.controls.map(controlRow)),
    ],
    [
      'posture',
      'Posture',
      table(posture.policies, 'No policy was given.'),
      table(posture.agents, 'No agent has run.'),
    ],
    ['standings', 'Standings', table(pack.standings, 'No agent has a standing.')],
    [
      'evaluations',
      'Evaluations',
      table(pack.evaluations, 'No turn has been scored.'),
      table(pack.judges, 'No judge has been calibrated.'),
    ],
    ['incidents', 'Incidents', series(pack.incidents)],
    ['decisions', 'Decisions by people', series(pack.decisions)],
    [
      'redTeam',
      'Red team',
      table(
        redTeam.map(({ agent, held, probes }) => ({ agent, held, probes })),
        'It has not been run, since no policy was given.',
      ),
      paths.length > 0 ? table(paths, '') : '',
    ],
    [
      'audits',
      'Audits',
      table(audits.reports, 'No report has been filed.'),
      table(audits.owed, 'No debt is owed.'),
      table(audits.deployments, 'No deployment is on record.'),
    ],
    [
      'ledger',
      'Ledger',
      table([{ ...pack.ledger, problems: pack.ledger.problems.join('; ') }], ''),
      `<pre>${pack.checkpoint.split('\n').map(text).join('\n')}</pre>`,
    ],
  ];
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Audit pack</title><style>${STYLE}</style>
<main><h1>Audit pack</h1>
<p>Made at ${text(pack.made)}. It shows what Surety has on record. Whether that meets a law or a standard is for an auditor to judge.</p>
${sections.map(([id, title, ...parts]) => `<h2 id="${id}">${title}</h2>\n${parts.join('\n')}`).join('\n')}
</main></html>
`;
}
