import { causeOf } from '../../authority/causes.ts';
import type { AgentReport } from '../../runtime/explaining.ts';
import { ask } from '../api.ts';
import { Chart, type Point } from '../chart.tsx';
import { Growth } from '../growth.tsx';
import { linkTo, useAction, useData, useMay } from '../hooks.ts';
import { Chip, Empty, Loading, Page, Problem, Prose, Ring, Seal, Section, When } from '../parts.tsx';
import { isOfStanding } from './agents.tsx';
import { Turns } from './conversations.tsx';

type Report = AgentReport & { health: { day: string; health: number }[] };
type Change = Report['changes'][number];

const SHOWN = 12;

function History({ agent, history, health, changes }: Report) {
  const endOf = (day: string): number => Math.min(Date.now(), Date.parse(`${day}T23:59:59Z`));
  const marks = changes.flatMap((change) =>
    change.standing
      ? {
          point: [Date.parse(change.time), change.to] as Point,
          label: `To ${change.standing}: ${causeOf(change)}`,
          href: change.turn ? linkTo('conversations', change.turn) : linkTo('agents', agent),
        }
      : [],
  );
  const authority = [
    ...history.map(({ day, authority }): Point => [endOf(day), authority]),
    ...marks.map(({ point }) => point),
    // One day's figure makes no line.
    ...(history.length > 1 ? [] : changes.map(({ time, to }): Point => [Date.parse(time), to])),
  ].sort(([a], [b]) => a - b);
  if (authority.length + health.length === 0)
    return (
      <Empty title="Nothing to chart yet">Its authority and health appear here once it has had a turn.</Empty>
    );
  return (
    <Chart
      authority={authority}
      health={health.map(({ day, health }) => [endOf(day), health])}
      marks={marks}
    />
  );
}

function Row(change: Change & { note?: string }) {
  const { time, from, to, standing, turn, note } = change;
  return (
    <li className="line">
      <span className={`figure ${to < from ? 'bad' : to > from ? 'good' : ''}`}>
        {from.toFixed(3)} → {to.toFixed(3)}
      </span>
      <span className="grow">
        {standing && <Chip>{standing}</Chip>}{' '}
        {turn ? <a href={linkTo('conversations', turn)}>{causeOf(change)}</a> : causeOf(change)}
        {note && <bdi className="quiet"> “{note}”</bdi>}
      </span>
      <span className="quiet">
        <When>{time}</When>
      </span>
    </li>
  );
}

export function Agent({ name }: { name: string }) {
  const id = encodeURIComponent(name);
  const loaded = useData<Report>(
    `/v1/trust/agent/${id}`,
    (each) =>
      (isOfStanding(each) || each.type === 'proposal' || each.type === 'stage') &&
      (each.agent ?? name) === name,
  );
  const action = useAction();
  const { frozen, tripped, isNew = true } = loaded.data ?? {};
  const actions = useMay() && !isNew && (
    <>
      {tripped && (
        <button type="button" onClick={() => action.run(() => ask(`POST /v1/agents/${id}/reset`))}>
          Reset the breaker
        </button>
      )}
      <button
        type="button"
        onClick={() => action.run(() => ask(`POST /v1/agents/${id}/freeze`, { undo: frozen }))}
      >
        {frozen ? 'Unfreeze' : 'Freeze'}
      </button>
    </>
  );

  return (
    <Page title={name} actions={actions}>
      <Problem>{action.error}</Problem>
      {loaded.data?.isNew && (
        <Empty title="No agent of this name has run">This is where it would start.</Empty>
      )}
      <Loading of={loaded}>
        {(report) => (
          <>
            <div className="card row top summary">
              <Ring authority={report.authority} standing={report.standing} />
              <div className="stack tight grow">
                <div className="row">
                  <Chip>{report.standing}</Chip>
                  {frozen && <Chip>frozen</Chip>}
                  {tripped && <Chip>tripped</Chip>}
                  <Seal badge={report.badge} />
                </div>
                {report.next.length > 0 ? (
                  <strong>What would raise it</strong>
                ) : (
                  <p className="quiet">It has the highest standing.</p>
                )}
                <ul className="points quiet">
                  {report.next.map((way) => (
                    <li key={way}>
                      <Prose>{way}</Prose>
                    </li>
                  ))}
                </ul>
              </div>
            </div>
            <History {...report} />
            <Section title="Changes" note="the latest, and each change of standing">
              {report.changes.length === 0 && <Empty title="Its authority has not moved" />}
              <ol className="lines">
                {report.changes
                  .filter(({ standing }, index, all) => standing || index >= all.length - SHOWN)
                  .toReversed()
                  .map((change) => (
                    <Row key={`${change.n} ${change.cause} ${change.time}`} {...change} />
                  ))}
              </ol>
            </Section>
            <Growth {...report} />
            <Section title="Latest turns">
              <Turns agent={name} limit={8} />
            </Section>
          </>
        )}
      </Loading>
    </Page>
  );
}
