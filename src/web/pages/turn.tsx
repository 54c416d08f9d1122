import type { ReactNode } from 'react';
import { VERBS } from '../../formats/text.ts';
import type { Step, Story } from '../../runtime/story.ts';
import { ask } from '../api.ts';
import { type Loaded, linkTo, useAction, useData, useMay } from '../hooks.ts';
import { Chip, Empty, Exact, Loading, Name, Page, Problem, Prose, Section, toneOf, When } from '../parts.tsx';
import { Trust } from '../trust.tsx';

const WORDS: Readonly<Record<string, string>> = VERBS;
const SIGNS = { passed: '✓', flagged: '!', stopped: '✕', waiting: '…', skipped: '–' };

function delegates(steps: readonly Step[] = [], turn?: string): boolean {
  return steps.some(
    ({ delegate }) => delegate && (delegate.turn === turn || delegates(delegate.steps, turn)),
  );
}

function costOf({ tokens, cost }: NonNullable<Story['judging']>): string {
  return `judges used ${tokens.toLocaleString()} tokens, USD ${cost.toFixed(4)}`;
}

function Answer({ answer = '', unsupported }: Story) {
  const pieces: ReactNode[] = [];
  let at = 0;
  for (const { start, end } of unsupported) {
    if (start < at) continue;
    pieces.push(
      answer.slice(at, start),
      <mark key={start} title="Its sources do not support this">
        {answer.slice(start, end)}
      </mark>,
    );
    at = end;
  }
  return (
    <>
      {pieces}
      {answer.slice(at)}
    </>
  );
}

function Steps({ steps }: { steps: readonly Step[] }) {
  return (
    <ol className="tree">
      {[...steps.entries()].map(
        ([place, { kind, name, status, outcome, reasons = [], args, result, delegate }]) => (
          <li key={place}>
            <details open={delegate !== undefined}>
              <summary>
                <span className="quiet">{kind === 'input' ? 'read' : kind}</span> <Name>{name}</Name>{' '}
                {status && <Chip>{WORDS[status] ?? status}</Chip>}{' '}
                {outcome && outcome !== 'ok' && <Chip>{outcome}</Chip>}
              </summary>
              <div className="stack tight">
                {reasons.length > 0 && (
                  <p>
                    <Prose>{reasons.join('; ')}</Prose>
                  </p>
                )}
                {args && <Exact>{args}</Exact>}
                {result && (
                  <>
                    <p className="quiet">It gave:</p>
                    <Exact>{result}</Exact>
                  </>
                )}
                {delegate && (
                  <p>
                    <a href={linkTo('conversations', delegate.turn)}>Its own turn</a>
                    {delegate.judging && `; ${costOf(delegate.judging)}`}
                  </p>
                )}
                {delegate && <Steps steps={delegate.steps} />}
              </div>
            </details>
          </li>
        ),
      )}
    </ol>
  );
}

function Verdict({ verdict, judges, judging, hearing, isOpen }: Story) {
  if (!verdict)
    return <Empty title={isOpen ? 'It is scored once it is sealed' : 'It has not been scored yet'} />;
  const scores = Object.entries(verdict.scores);
  const noted = scores.filter(([, { band }]) => band === 'danger' || band === 'review');
  const [healthy = [], abstained = []] = ['healthy', undefined].map((each) =>
    scores.flatMap(([name, { band }]) => (band === each ? name : [])),
  );
  return (
    <div className="card stack">
      <p className="row">
        <Chip>{verdict.passed ? 'passed' : 'failed'}</Chip>
        <span className="quiet">scored as {verdict.class}</span>
      </p>
      {noted.map(([name, { band = '', reason, value }]) => (
        <p key={name}>
          <Chip>{band}</Chip> <strong>{name}</strong> {reason ?? value}
        </p>
      ))}
      <details>
        <summary className="quiet">
          {healthy.length} healthy, {abstained.length} not checked
        </summary>
        <p>Healthy: {healthy.join(', ')}</p>
        <p className="quiet">Not checked: {abstained.join(', ')}</p>
      </details>
      {(hearing || judges) && (
        <p className="row" role="status">
          {hearing && (hearing === 'running' ? 'Judges are reading it…' : 'It is waiting for the judges.')}
          {judges === 'hidden' && (
            <span>
              Judges have voted. Their votes are hidden until it is <a href="#/inbox">labelled</a>.
            </span>
          )}
          {typeof judges === 'object' &&
            (judges.skipped ??
              Object.entries(judges.outcomes).map(([name, outcome]) => (
                <span key={name}>
                  {name} <Chip>{outcome}</Chip>
                </span>
              )))}
          {judging && <span className="quiet">{costOf(judging)}</span>}
        </p>
      )}
    </div>
  );
}

function Feedback({ agent, turn }: Story) {
  const action = useAction();
  function report(form: FormData): void {
    const body = { outcome: form.get('outcome'), note: form.get('note') || undefined, turn };
    action.run(() =>
      ask(`POST /v1/agents/${encodeURIComponent(agent)}/feedback`, body).then(() =>
        location.assign(linkTo('agents', agent)),
      ),
    );
  }
  return (
    <Section title="Report how it turned out" note="harm drops a standing, and a breach drops to the floor">
      <form action={report} className="row">
        <select name="outcome" aria-label="Outcome">
          {['good', 'bad', 'harm', 'breach'].map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
        <input className="grow" name="note" aria-label="What happened" placeholder="What happened" />
        <button type="submit">Report</button>
      </form>
      <Problem>{action.error}</Problem>
    </Section>
  );
}

export function Turn({ id }: { id: string }) {
  const loaded: Loaded<Story> = useData(
    `/v1/turns/${encodeURIComponent(id)}`,
    ({ turn }) => turn === loaded.data?.turn || delegates(loaded.data?.steps, turn),
  );
  const may = useMay();
  const story = loaded.data;
  const lead = story && (
    <>
      <a href={linkTo('agents', story.agent)}>
        <bdi>{story.agent}</bdi>
      </a>
      <When>{story.time}</When>
      <a href={linkTo('conversations', 'search', story.conversation)}>Its conversation</a>
      {story.parent && <a href={linkTo('conversations', story.parent)}>The turn that delegated it</a>}
    </>
  );

  return (
    <Page title={`Turn ${id.slice(0, 8)}`} lead={lead}>
      <Loading of={loaded}>
        {(story) => (
          <>
            <ol className="strip" aria-label="Stages">
              {story.strip.map(({ name, state, text }) => (
                <li key={name} className={toneOf(state)}>
                  <span className="sign" role="img" aria-label={state}>
                    {SIGNS[state]}
                  </span>
                  <strong>{name}</strong>
                  <span className="quiet">{text}</span>
                </li>
              ))}
            </ol>
            <dl className="card facts">
              <dt>Message</dt>
              <dd className="said">
                <bdi>{story.message ?? <span className="quiet">None is on record.</span>}</bdi>
              </dd>
              <dt>Answer</dt>
              <dd className="said">
                {story.answer === undefined ? (
                  <span className="quiet">
                    {story.isOpen ? 'It is still running.' : 'None is on record.'}
                  </span>
                ) : (
                  <bdi>
                    <Answer {...story} />
                  </bdi>
                )}
                {story.unsupported.length > 0 && (
                  <p className="quiet">
                    What is underlined is not in its sources. That does not make it false.
                  </p>
                )}
              </dd>
            </dl>
            <Trust {...story} />
            <Section title="Trace" note={story.more > 0 && `the receipt has ${story.more} more steps`}>
              {story.steps.length > 0 ? (
                <div className="card">
                  <Steps steps={story.steps} />
                </div>
              ) : (
                <Empty title="It has made no call" />
              )}
            </Section>
            <Section title="Verdict">
              <Verdict {...story} />
            </Section>
            {may && !story.isImported && <Feedback {...story} />}
          </>
        )}
      </Loading>
    </Page>
  );
}
