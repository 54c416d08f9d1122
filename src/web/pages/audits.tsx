import { useState } from 'react';
import type { Debt, Deployed } from '../../audit/platform.ts';
import type { ReportHeader } from '../../formats/report.ts';
import type { Happening } from '../api.ts';
import { useData } from '../hooks.ts';
import { Pages } from '../paging.tsx';
import { Chip, Empty, Exact, Loading, Name, Prose, Section, When } from '../parts.tsx';

type Filed = ReportHeader & { id: string; current_pass: boolean };

const SHORT_DIGEST = 19;

function isOfReleases({ type }: Happening): boolean {
  return ['audit', 'debt', 'transition', 'deploy', 'checklist', 'pin'].includes(type);
}

function Package({ agent, version, package_digest }: Pick<Filed, 'agent' | 'version' | 'package_digest'>) {
  return (
    <span className="grow">
      <bdi>{agent}</bdi> <bdi>{version}</bdi> <Name>{package_digest.slice(0, SHORT_DIGEST)}</Name>
    </span>
  );
}

function Text({ id }: { id: string }) {
  return (
    <Loading of={useData<{ report: string }>(`/v1/operator/audits/${id}`)}>
      {({ report }) => <Exact>{report}</Exact>}
    </Loading>
  );
}

function Report(report: Filed) {
  const [isOpen, setOpen] = useState(false);
  return (
    <div>
      <div className="line">
        <Chip>{report.verdict.replaceAll('_', ' ')}</Chip>
        <Package {...report} />
        <span className="quiet">
          {report.current_pass ? 'Opens the gates' : 'Opens no gate'}, <When>{report.audited_at}</When>
        </span>
        <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Report
        </button>
      </div>
      {isOpen && <Text id={report.id} />}
    </div>
  );
}

/** Reports, debts and deployments. */
export function Audits() {
  return (
    <>
      <Section title="Audits">
        <Pages<Filed>
          path="/v1/operator/audits?limit=10"
          matters={isOfReleases}
          empty={
            <Empty title="No report has been filed">
              <code>surety audit</code> files one. Until then, nothing can go to prod.
            </Empty>
          }
        >
          {(report) => <Report key={report.id} {...report} />}
        </Pages>
      </Section>
      <Section title="Debts">
        <Pages<Debt>
          path="/v1/operator/debt/items?state=owed&limit=20"
          matters={isOfReleases}
          empty={<p className="quiet">Nothing is owed.</p>}
        >
          {(debt) => (
            <div key={debt.n} className="line">
              <Chip>{debt.level}</Chip>
              <span className="grow">
                <Name>{debt.check}</Name> <Prose>{debt.summary}</Prose>
              </span>
              <span className="quiet">
                <bdi>{debt.agent}</bdi> <bdi>{debt.version}</bdi>, to fix at the stage {debt.stage}
              </span>
            </div>
          )}
        </Pages>
      </Section>
      <Section title="Deployments">
        <Pages<Deployed>
          path="/v1/operator/deployments?limit=10"
          matters={isOfReleases}
          empty={<p className="quiet">None is on record.</p>}
        >
          {(each) => (
            <div key={`${each.deployed_at} ${each.env} ${each.package_digest}`} className="line">
              <Chip>{each.env}</Chip>
              <Package {...each} />
              <span className="quiet">
                <When>{each.deployed_at}</When>
              </span>
            </div>
          )}
        </Pages>
      </Section>
    </>
  );
}
