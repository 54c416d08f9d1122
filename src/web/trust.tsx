// "Why trust this answer?"
import type { Step, Story } from '../runtime/story.ts';
import { request } from './api.ts';
import { linkTo, useAction } from './hooks.ts';
import { Chip, Exact, Name, Problem, Seal, Section, When } from './parts.tsx';

function sourcesIn(steps: readonly Step[]): Step[] {
  const all = steps.flatMap((step) =>
    step.delegate ? sourcesIn(step.delegate.steps) : step.outcome === 'ok' ? step : [],
  );
  return [...new Map(all.map((step) => [step.name, step])).values()];
}

async function download(turn: string): Promise<void> {
  const href = URL.createObjectURL(await (await request(`GET /v1/turns/${turn}/receipt`)).blob());
  Object.assign(document.createElement('a'), { href, download: `receipt-${turn}.json` }).click();
  URL.revokeObjectURL(href);
}

export function Trust({ turn, steps, findings, reviews, badge, isOpen, isImported }: Story) {
  const action = useAction();
  const sources = sourcesIn(steps);
  const queries = sources.flatMap(({ isGoverned }) => isGoverned ?? []);
  const decisions = reviews.filter(({ kind, status }) => kind !== 'incident' || status !== 'pending');
  const found = [
    ...new Set(
      findings.map(
        ({ found, channel, action }) => `${found.join(', ')} in the ${channel.replace('_', ' ')}: ${action}`,
      ),
    ),
  ];

  return (
    <Section title="Why trust this answer?">
      <dl className="card facts">
        <dt>Sources</dt>
        <dd className="stack tight">
          {sources.length === 0 && <span className="quiet">It read nothing.</span>}
          {sources.map(({ name, isUntrusted, provenance }) => (
            <span key={name} className="row">
              <Name>{name}</Name>
              {isUntrusted && <Chip>untrusted</Chip>}
              {provenance && <Seal badge={provenance.badge} />}
              {provenance?.signed && (
                <span className="quiet">
                  <When>{new Date(provenance.signed).toISOString()}</When>, {provenance.sensitivity}
                </span>
              )}
            </span>
          ))}
          {sources.some(({ provenance }) => provenance) && (
            <span className="quiet">A seal is a fact about a source, and not about the answer.</span>
          )}
        </dd>
        <dt>Data</dt>
        <dd className="row">
          {queries.length === 0 && (
            <span className="quiet">It ran no query that is declared governed or free-form.</span>
          )}
          {queries.includes(true) && <Chip>governed</Chip>}
          {queries.includes(false) && <Chip>free-form</Chip>}
        </dd>
        <dt>Findings</dt>
        <dd className="stack tight">
          {found.length === 0 ? (
            <span className="quiet">None are on record.</span>
          ) : (
            found.map((each) => <span key={each}>{each}</span>)
          )}
        </dd>
        <dt>People</dt>
        <dd className="stack tight">
          {decisions.length === 0 && <span className="quiet">Nobody has decided anything in it.</span>}
          {decisions.map(({ id, kind, tool, status, who, text }) => (
            <div key={id} className="stack tight">
              <span className="row">
                <a href={linkTo('inbox', id)}>
                  {kind === 'text' ? 'The parked original' : <Name>{tool}</Name>}
                </a>
                <Chip>{status}</Chip>
                {who && (
                  <span className="quiet">
                    {text === undefined ? 'answered' : 'released'} by <bdi>{who}</bdi>
                  </span>
                )}
              </span>
              {text !== undefined && <Exact>{text}</Exact>}
            </div>
          ))}
        </dd>
        <dt>Agent</dt>
        <dd>
          {isImported ? (
            <span className="quiet">This turn was imported from a log. Surety did not govern it.</span>
          ) : (
            <Seal badge={badge ?? 'unsigned'} />
          )}
        </dd>
        <dt>Proof</dt>
        <dd className="stack tight">
          <span className="row">
            <button type="button" disabled={isOpen} onClick={() => action.run(() => download(turn))}>
              Download the receipt
            </button>
            <span className="quiet">
              {isOpen ? 'It is ready once the turn is sealed.' : 'It verifies offline, with the public key.'}
            </span>
          </span>
          <Problem>{action.error}</Problem>
        </dd>
      </dl>
    </Section>
  );
}
