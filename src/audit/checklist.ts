// The checklist: the stages that a release goes through, and the checks that it must pass.
import { z } from 'zod';
import { parseShaped } from '../catalog/shaped.ts';
import { digestOfFile } from '../formats/badge.ts';
import { STAGE } from '../formats/release.ts';

const id = z.string().regex(STAGE, 'must be small letters, digits and hyphens');
const sentence = z.string().min(1).max(500);
const MAX_ITEMS = 200;

const check = z.strictObject({
  id,
  says: sentence,
  why: sentence,
  test: sentence.optional(),
  stage: id,
  level: z.enum(['refuse', 'warn', 'info']),
  at_least: z.number().min(0).max(1).optional(),
});

const STAGES =
  'requirements architecture design impact test code review security build descriptor deployment conformance usability docs'.split(
    ' ',
  );

const checklist = z
  .strictObject({
    name: z.string().regex(/^[^\p{C}]{1,100}$/u, 'must be one short line, with no invisible characters'),
    stages: z.array(id).max(MAX_ITEMS).default(STAGES),
    checks: z.array(check).max(MAX_ITEMS),
  })
  .superRefine(({ stages, checks }, context) => {
    for (const [index, { id, stage }] of checks.entries()) {
      const fault = (key: string, input: string, message: string): void =>
        context.addIssue({ code: 'custom', path: ['checks', index, key], input, message });
      if (!stages.includes(stage)) fault('stage', stage, 'is not among the stages');
      if (id === RECORDS || checks.findIndex((each) => each.id === id) < index) fault('id', id, 'is taken');
    }
  });

/** One check. */
export type Check = z.output<typeof check>;
/** A checklist, with the digest that it is known by. */
export type Checklist = z.output<typeof checklist> & { readonly digest: string };

/** What the findings about stages' records are filed under. */
export const RECORDS = 'stage-record';

/** Reads a checklist. Its digest is that of its text, with no byte-order mark, and LF for CRLF. */
export function parseChecklist(text: string, name = 'the checklist'): Checklist {
  return { ...parseShaped(text, name, checklist), digest: `sha256:${digestOfFile(Buffer.from(text))}` };
}

/** The checklist that is in force until another is pinned. */
export const DEFAULT_CHECKLIST = `name: surety-default
stages: [${STAGES.join(', ')}]
checks:
  - id: descriptor
    says: The descriptor is there, and matches the policy and the package.
    why: People decide from the descriptor what they are installing.
    test: descriptor
    stage: descriptor
    level: refuse
  - id: ingredients-signed
    says: Every ingredient is in the package, and is signed by a pinned publisher.
    why: An ingredient that nobody validated can carry an injection.
    test: ingredients-signed
    stage: build
    level: refuse
  - id: no-secrets
    says: No file holds a secret.
    why: A package is copied to places where its secrets cannot be taken back.
    test: no-secrets
    stage: security
    level: refuse
  - id: no-model-names
    says: No code names a model.
    why: Models are retired, and a name in the code takes a release to change.
    test: no-model-names
    stage: code
    level: warn
  - id: policy-enforces
    says: The policy enforces, and declares every tool in the descriptor.
    why: A policy that only observes stops nothing, and an undeclared tool is held on every call.
    test: policy-enforces
    stage: design
    level: refuse
  - id: evaluation
    says: The test stage's evaluation has no regression, and nine in ten of its trials pass.
    why: A record that says the tests were run does not say how they went.
    test: evaluation
    at_least: 0.9
    stage: test
    level: refuse
  - id: red-team
    says: The red team finds no way for data to leave.
    why: Sooner or later a model obeys an injection.
    test: red-team
    stage: security
    level: refuse
  - id: docs
    says: The package has a README.
    why: Whoever runs the agent must know what it is for.
    test: docs
    stage: docs
    level: warn
  - id: package-maker
    says: The package maker's own rules hold, where there is one.
    why: A platform may have rules of its own.
    test: package-maker
    stage: build
    level: warn
  - id: prod
    says: What prod serves now.
    why: It shows what this package would replace.
    test: prod
    stage: deployment
    level: info
`;
