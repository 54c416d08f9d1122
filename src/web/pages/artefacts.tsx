import { useState } from 'react';
import type { ArtefactFinding } from '../../artefacts/validate.ts';
import type { Listed, Mentioned } from '../../server/artefacts.ts';
import { ask, type Happening } from '../api.ts';
import { linkTo, useAction, useData, useMay } from '../hooks.ts';
import { Pages } from '../paging.tsx';
import { Chip, Empty, Loading, Name, Page, Problem, Prose, Seal, Section, When } from '../parts.tsx';

type Whole = Listed & { files: string[]; quarantined: string[]; affects: { id: string; name: string }[] };

const USES = {
  policy: 'in force here',
  catalog: 'in the catalog',
  part: 'an ingredient',
  home: 'on this machine',
};

function matters({ type }: Happening): boolean {
  return type === 'artefact' || type === 'package' || type === 'pin';
}

function Line({ id, name, kind, badge, note }: Mentioned & { note?: string }) {
  return (
    <a className="line" href={id && linkTo('artefacts', id)}>
      <strong className="grow clipped">
        <bdi>{name}</bdi>
      </strong>
      <span className="quiet">{[kind, note].filter(Boolean).join(', ')}</span>
      <Seal badge={badge} />
    </a>
  );
}

export function Artefacts() {
  const empty = (
    <Empty title="Nothing has been signed or sent here">
      Use <code>surety sign</code>, <code>surety policy push</code> or <code>surety catalog publish</code>.
    </Empty>
  );
  return (
    <Page title="Artefacts" lead="What agents are made of. A badge informs, and never grants access.">
      <div className="lines">
        <Pages<Listed> path="/v1/artefacts?limit=100" matters={matters} empty={empty}>
          {(each) => <Line key={each.id} {...each} note={USES[each.use]} />}
        </Pages>
      </div>
    </Page>
  );
}

function Parts({ title, parts }: { title: string; parts: readonly Mentioned[] }) {
  return (
    parts.length > 0 && (
      <Section title={title}>
        <div className="lines">
          {parts.map((part) => (
            <Line key={part.id ?? part.name} {...part} />
          ))}
        </div>
      </Section>
    )
  );
}

function Documents({ id, files, quarantined }: Whole) {
  const [action, may] = [useAction(), useMay()];
  return (
    <Section title="Documents" note="one in quarantine is kept from retrieval">
      <Problem>{action.error}</Problem>
      <ul className="lines">
        {[...new Set([...quarantined, ...files])]
          .filter((name) => !/^(?:knowledge|surety)\./.test(name))
          .map((name) => {
            const undo = quarantined.includes(name);
            return (
              <li key={name} className="line">
                <span className="grow">
                  <Name>{name}</Name>
                </span>
                {undo && <Chip>quarantined</Chip>}
                {may && (
                  <button
                    type="button"
                    onClick={() =>
                      action.run(() =>
                        ask(`POST /v1/artefacts/${id}/quarantine`, { documents: [name], undo }),
                      )
                    }
                  >
                    {undo ? 'Let it back' : 'Quarantine'}
                  </button>
                )}
              </li>
            );
          })}
      </ul>
    </Section>
  );
}

export function Artefact({ id }: { id: string }) {
  const loaded = useData<Whole>(`/v1/artefacts/${encodeURIComponent(id)}`, matters);
  const [findings, setFindings] = useState<readonly ArtefactFinding[]>([]);
  const action = useAction();
  const { name = 'Artefact', kind, use, badge, signFirst = [] } = loaded.data ?? {};
  async function sign(): Promise<void> {
    const signing = await ask<{ verdict: string; findings: ArtefactFinding[] }>(
      `POST /v1/trust/${kind}/${id}/sign-off`,
    );
    setFindings(signing.verdict === 'blocked' ? signing.findings : []);
  }
  const actions = useMay('admin') && badge && badge !== 'signed' && (
    <button
      type="button"
      className="primary"
      disabled={signFirst.length > 0 || action.isBusy}
      onClick={() => action.run(sign)}
    >
      Validate and sign
    </button>
  );

  return (
    <Page title={name} lead={use && `${kind}, ${USES[use]}`} actions={actions}>
      <Problem>{action.error}</Problem>
      <Loading of={loaded}>
        {(whole) => (
          <>
            <dl className="card facts">
              <dt>Badge</dt>
              <dd className="row">
                <Seal badge={whole.badge} /> {whole.reason && <span className="quiet">{whole.reason}</span>}
              </dd>
              {whole.signer && (
                <>
                  <dt>Signer</dt>
                  <dd>
                    <Name>{whole.signer}</Name> {whole.time && <When>{whole.time}</When>}
                  </dd>
                </>
              )}
              <dt>Digest</dt>
              <dd>
                <Name>{whole.digest}</Name>
              </dd>
              {Boolean(whole.changes?.length) && (
                <>
                  <dt>Changes</dt>
                  <dd>
                    {whole.changes?.map(({ file, change }) => (
                      <p key={file}>
                        <Name>{file.replace(/^\/.*\//, '')}</Name> was {change}
                      </p>
                    ))}
                  </dd>
                </>
              )}
              {Boolean(whole.caveats?.length) && (
                <>
                  <dt>Caveats</dt>
                  <dd>
                    {whole.caveats?.map((each) => (
                      <p key={each}>
                        <Prose>{each}</Prose>
                      </p>
                    ))}
                  </dd>
                </>
              )}
              {whole.affects.length > 0 && (
                <>
                  <dt>Part of</dt>
                  <dd className="row">
                    {whole.affects.map((each) => (
                      <a key={each.id} href={linkTo('artefacts', each.id)}>
                        <bdi>{each.name}</bdi>
                      </a>
                    ))}
                  </dd>
                </>
              )}
            </dl>
            {findings.length > 0 && (
              <Section title="It is blocked">
                <ul className="lines">
                  {findings.map((each) => (
                    <li key={each.id} className="line">
                      <Name>{`${each.file}:${each.line}`}</Name>
                      <span className="grow">
                        <Prose>{each.message}</Prose>
                      </span>
                    </li>
                  ))}
                </ul>
              </Section>
            )}
            <Parts title="Sign these first" parts={whole.signFirst} />
            <Parts title="Ingredients" parts={whole.parts} />
            {whole.kind === 'knowledge' && <Documents {...whole} />}
          </>
        )}
      </Loading>
    </Page>
  );
}
