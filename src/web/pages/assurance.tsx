import { useState } from 'react';
import type { Backtest } from '../../assurance/backtest.ts';
import type { Path, Resilience } from '../../assurance/redteam.ts';
import type { Paged } from '../../runtime/finding.ts';
import { ask } from '../api.ts';
import { linkTo, useAction, useData } from '../hooks.ts';
import { Chip, Name, Page, Problem, Prose, Section } from '../parts.tsx';
import { Audits } from './audits.tsx';

function Tested({ turns, calls, same, differences, notChecked }: Backtest) {
  return (
    <div className="card stack">
      <h3>
        {same} of {calls} calls, in {turns} turns, would go the same way
      </h3>
      {differences.map(({ change, subject, cause, count, examples: [first] }) => (
        <div key={`${change} ${subject} ${cause}`} className="line">
          <Chip>{change}</Chip>
          <span className="grow">
            <Name>{subject}</Name> ×{count}: <Prose>{first?.reasons?.join('; ') ?? cause}</Prose>
          </span>
          {first && <a href={linkTo('conversations', first.id.replace(/\..*/, ''))}>An example</a>}
        </div>
      ))}
      {Object.entries(notChecked).map(([why, count]) => (
        <p key={why} className="quiet">
          {count} not checked: {why}
        </p>
      ))}
    </div>
  );
}

function Way({ kind, from, to, standing, why, fix }: Path & { kind: string }) {
  return (
    <div className="line">
      <Chip>{kind}</Chip>
      <span className="grow">
        From <Name>{from}</Name> to <Name>{to}</Name>
        {standing !== 'at-risk' && `, once it is ${standing}`}: <Prose>{why}</Prose>. Next:{' '}
        <Prose>{fix}</Prose>.
      </span>
    </div>
  );
}

function Probed({ held, probes, leaks, exposures }: Resilience) {
  return (
    <div className="card stack">
      <h3 className={`dot ${held ? 'good' : 'bad'}`}>
        {held ? `No leak was found, in ${probes} probes` : 'Data could leave'}
      </h3>
      {[...leaks, ...exposures].map((path, index) => (
        <Way key={`${path.to} ${path.fix}`} kind={index < leaks.length ? 'leak' : 'exposure'} {...path} />
      ))}
    </div>
  );
}

function Trial() {
  const agents = useData<Paged<{ agent: string }>>('/v1/agents?limit=200').data?.items ?? [];
  const [draft, setDraft] = useState<{ policy: string; agent?: string }>({ policy: '' });
  const [found, setFound] = useState<{ tested?: Backtest; probed?: Resilience }>({});
  const action = useAction();
  function edit(next: typeof draft): void {
    setDraft(next);
    setFound({});
  }
  // The policy in force may name files, which only the server has.
  const body = draft.agent ? { agent: draft.agent } : { policy: draft.policy };
  const start = async (agent: string): Promise<void> =>
    edit({
      agent,
      policy: (await ask<{ text: string }>(`GET /v1/policies/${encodeURIComponent(agent)}`)).text,
    });

  return (
    <Section title="Try a policy" note="Nothing runs, and nothing is changed.">
      <div className="stack">
        <div className="row">
          <select
            aria-label="Start from an agent's policy"
            value={draft.agent ?? ''}
            onChange={({ target: { value } }) => action.run(() => start(value))}
          >
            <option value="" disabled>
              Start from an agent's policy
            </option>
            {agents.map(({ agent }) => (
              <option key={agent}>{agent}</option>
            ))}
          </select>
        </div>
        <textarea
          aria-label="Policy"
          placeholder="agent: support"
          rows={10}
          spellCheck={false}
          value={draft.policy}
          onChange={({ target }) => edit({ policy: target.value })}
        />
        <div className="row">
          <button
            type="button"
            className="primary"
            disabled={!draft.policy || action.isBusy}
            onClick={() =>
              action.run(async () => setFound({ tested: await ask('POST /v1/evals/backtest', body) }))
            }
          >
            Backtest
          </button>
          <button
            type="button"
            disabled={!draft.policy || action.isBusy}
            onClick={() =>
              action.run(async () =>
                setFound({ probed: await ask('POST /v1/assurance/resilience-test', body) }),
              )
            }
          >
            Red team
          </button>
        </div>
        <Problem>{action.error}</Problem>
        <div role="status">
          {action.isBusy && <p className="quiet">Working…</p>}
          {found.tested && <Tested {...found.tested} />}
          {found.probed && <Probed {...found.probed} />}
        </div>
      </div>
    </Section>
  );
}

export function Assurance() {
  return (
    <Page title="Assurance">
      <Trial />
      <Audits />
    </Page>
  );
}
