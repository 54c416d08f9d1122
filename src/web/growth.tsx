// How an agent has grown: its proposals, and its tools' stages.
import { sayGrowth } from '../growth/telling.ts';
import type { AgentReport } from '../runtime/explaining.ts';
import { ask } from './api.ts';
import { linkTo, useAction, useMay } from './hooks.ts';
import { Chip, Name, Problem, Prose, Section, When } from './parts.tsx';

const SHOWN = 20;
const MOVES: Readonly<Record<string, readonly string[]>> = {
  approved: ['Quarantine', 'Retire'],
  active: ['Quarantine', 'Retire'],
  quarantined: ['Release', 'Retire'],
  retired: ['Release'],
};

export function Growth({ agent, growth, tools }: AgentReport) {
  const [action, may] = [useAction(), useMay()];
  const move = (tool: string, label: string) => () =>
    action.run(() =>
      ask(`POST /v1/agents/${encodeURIComponent(agent)}/tools`, { tool, move: label.toLowerCase() }),
    );
  return (
    growth.length > 0 && (
      <>
        <Section title="Growth" note="its latest proposals, and its tools' changes">
          <ol className="lines">
            {growth
              .slice(-SHOWN)
              .toReversed()
              .map((each) => (
                <li key={`${each.time} ${each.name} ${each.outcome} ${each.review}`} className="line">
                  <span className="grow">
                    <Prose>{sayGrowth(each)}</Prose>{' '}
                    {each.review && <a href={linkTo('inbox', each.review)}>its review</a>}
                  </span>
                  <span className="quiet">
                    <When>{each.time}</When>
                  </span>
                </li>
              ))}
          </ol>
        </Section>
        <Section title="Tools">
          <Problem>{action.error}</Problem>
          <ul className="lines">
            {tools.map(({ tool, stage }) => (
              <li key={tool} className="line">
                <span className="grow">
                  <Name>{tool}</Name> <Chip>{stage}</Chip>
                </span>
                {may &&
                  MOVES[stage]?.map((label) => (
                    <button
                      key={label}
                      type="button"
                      className="plain"
                      aria-label={`${label} ${tool}`}
                      onClick={move(tool, label)}
                    >
                      {label}
                    </button>
                  ))}
              </li>
            ))}
          </ul>
        </Section>
      </>
    )
  );
}
