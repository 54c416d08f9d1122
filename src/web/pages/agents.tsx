import type { AgentSummary } from '../../runtime/grades.ts';
import type { Happening } from '../api.ts';
import { linkTo } from '../hooks.ts';
import { Pages } from '../paging.tsx';
import { Chip, Empty, Page, Ring, Seal, toneOf, When } from '../parts.tsx';

const STEADY = 0.05;

/** Whether an entry can change where an agent stands. */
export function isOfStanding({ type }: Happening): boolean {
  return ['verdict', 'judgement', 'evidence', 'control', 'terms', 'enrol', 'presence'].includes(type);
}

function Card({
  agent,
  authority,
  standing,
  badge,
  frozen,
  tripped,
  status,
  health,
  trend = 0,
  turns,
  last,
  failing,
}: AgentSummary) {
  const worst = Object.entries(failing).sort(([, a], [, b]) => b - a)[0];
  return (
    <a className="card agent" href={linkTo('agents', agent)}>
      <div className="row between top">
        <div className="stack tight">
          <h2>
            <bdi>{agent}</bdi>
          </h2>
          <div className="row">
            <Chip>{standing}</Chip>
            {frozen && <Chip>frozen</Chip>}
            {tripped && <Chip>tripped</Chip>}
            <Seal badge={badge} />
          </div>
        </div>
        <Ring authority={authority} standing={standing} />
      </div>
      {health === undefined ? (
        <p className="quiet">No turn has been scored yet, so it has no health.</p>
      ) : (
        <div className="stack tight">
          <div className="row between">
            <span className={`dot ${toneOf(status)}`}>
              {Math.round(health * 100)}% passed,{' '}
              {status === 'review' ? 'to review' : status === 'danger' ? 'in danger' : status}
            </span>
            <span className="quiet">
              {Math.abs(trend) < STEADY ? '' : trend > 0 ? 'improving' : 'slipping'}
            </span>
          </div>
          <div className={`bar ${toneOf(status)}`}>
            <span style={{ width: `${health * 100}%` }} />
          </div>
          <p className="quiet">
            {turns.toLocaleString()} {turns === 1 ? 'turn' : 'turns'}, the last {last && <When>{last}</When>}
          </p>
          {worst && <p className="quiet">Most often fails {worst[0]}</p>}
        </div>
      )}
    </a>
  );
}

export function Agents() {
  const empty = (
    <Empty title="No agent has run yet">
      Send a policy with <code>surety policy push</code>, and give its agent a token from{' '}
      <code>surety token create</code>.
    </Empty>
  );
  return (
    <Page
      title="Agents"
      lead="The worst health comes first. The ring is authority, and the seal is the badge."
    >
      <div className="cards">
        <Pages<AgentSummary> path="/v1/agents?limit=60" matters={isOfStanding} empty={empty}>
          {(each) => <Card key={each.agent} {...each} />}
        </Pages>
      </div>
    </Page>
  );
}
