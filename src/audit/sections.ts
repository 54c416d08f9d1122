// The four sections of a report, in Markdown.
import { harmless } from '../formats/text.ts';
import { RECORDS } from './checklist.ts';
import type { Examination, Result } from './examine.ts';

/** A package's own text must not become a link, a tag, a cell or a line. */
function plain(text: string): string {
  return harmless(text).replace(/[\\[\]<>|]|(?<=\w):(?=\/\/)/g, '\\$&');
}

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return 'None.';
  return [head, head.map(() => '---'), ...rows].map((row) => `| ${row.map(plain).join(' | ')} |`).join('\n');
}

function shown({ level, outcome }: Result): string {
  return level === 'info' && outcome !== 'not checked' ? 'on file' : outcome;
}

/** All that follows a report's header. */
export function sectionsOf({ stages, results }: Examination): string {
  const checks = results.filter(({ check }) => !check.startsWith(`${RECORDS}/`));
  const sections = {
    'Stage records': table(
      ['Stage', 'Status', 'Detail'],
      stages.map(({ stage, status, detail }) => [stage, status, detail]),
    ),
    'Rule checks': table(
      ['Check', 'Level', 'Result', 'It says', 'Detail'],
      checks.map((each) => [each.check, each.level, shown(each), each.says, each.detail]),
    ),
    Findings: table(
      ['Check', 'Level', 'Stage that fixes it', 'Finding', 'Why it matters'],
      results
        .filter((each) => shown(each) === 'finding')
        .map(({ check, level, stage, detail, why }) => [check, level, stage, detail, why]),
    ),
    'Not checked': table(
      ['Check', 'Level', 'Why not'],
      results
        .filter(({ outcome }) => outcome === 'not checked')
        .map(({ check, level, detail }) => [check, level, detail]),
    ),
  };
  return Object.entries(sections)
    .map(([title, text]) => `## ${title}\n\n${text}\n`)
    .join('\n');
}
