import { useState } from 'react';
import type { Entry } from '../../formats/entry.ts';
import { VERBS } from '../../formats/text.ts';
import { ask } from '../api.ts';
import { useAction } from '../hooks.ts';
import { Chip, Name, Page, Problem, Prose, When } from '../parts.tsx';

interface Checked {
  readonly ok: boolean;
  readonly problems: readonly string[];
  readonly signer?: string;
  readonly says?: string;
  readonly entries?: readonly Entry[];
}

/** The input covers the whole box, so that the browser itself takes what is dropped there. */
function Drop({
  label,
  hint,
  file,
  onFile,
}: {
  label: string;
  hint: string;
  file?: File;
  onFile: (file?: File) => void;
}) {
  return (
    <label className="drop">
      <strong>{label}</strong>
      <span className="quiet">{file?.name ?? hint}</span>
      <input type="file" onChange={({ target }) => onFile(target.files?.[0])} />
    </label>
  );
}

function Result({ ok, problems, signer = '', says = '', entries = [] }: Checked) {
  const start = entries.find(({ type }) => type === 'turn');
  return (
    <div className="card stack">
      <h2 className={`dot ${ok ? 'good' : 'bad'}`}>{ok ? 'It verifies' : 'It does not verify'}</h2>
      {problems.map((problem) => (
        <p key={problem}>{problem}</p>
      ))}
      {ok && (
        <p>
          Signed by <Name>{signer}</Name>
        </p>
      )}
      {ok && !start && (
        <p>
          It is <Prose>{says}</Prose>
        </p>
      )}
      {start && (
        <p>
          {entries.length} entries, of a turn of <bdi>{start.agent}</bdi>,{' '}
          <When>{new Date(start.time).toISOString()}</When>
          {start.mode === 'observe' && '. It was only observed: nothing was enforced'}
        </p>
      )}
      {entries.map(
        (entry) =>
          entry.type === 'call' && (
            <p key={entry.n}>
              <Name>{entry.tool}</Name> <Chip>{VERBS[entry.decision]}</Chip>
            </p>
          ),
      )}
    </div>
  );
}

export function Verify() {
  const [files, setFiles] = useState<{ evidence?: File; key?: File }>({});
  const [checked, setChecked] = useState<Checked>();
  const action = useAction();
  function choose(more: typeof files): void {
    setFiles({ ...files, ...more });
    setChecked(undefined);
  }
  async function verify(): Promise<void> {
    setChecked(
      await ask('POST /v1/trust/verify', {
        evidence: await files.evidence?.text(),
        key: await files.key?.text(),
      }),
    );
  }

  return (
    <Page
      title="Verify"
      lead={
        <span>
          This server does the checking. To rely on no server, run <code>surety verify</code>.
        </span>
      }
    >
      <div className="cards">
        <Drop
          label="Receipt"
          hint="Drop it here, or choose it"
          file={files.evidence}
          onFile={(evidence) => choose({ evidence })}
        />
        <Drop
          label="Public key"
          hint="With none, this server's own keys are used"
          file={files.key}
          onFile={(key) => choose({ key })}
        />
      </div>
      <p>
        <button
          type="button"
          className="primary"
          disabled={!files.evidence}
          onClick={() => action.run(verify)}
        >
          Verify
        </button>
      </p>
      <Problem>{action.error}</Problem>
      <div role="status">{checked && <Result {...checked} />}</div>
    </Page>
  );
}
