// A server cannot see an agent's files. It judges paths as they are written, and by what the agent's machine says of them.
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { AGENT_SETTINGS, comparable, type Own } from '../policy/paths.ts';
import type { View } from './calls.ts';
import { spellingsOf } from './resolve.ts';

type Answers<Answer> = (readonly [asked: string, answer: Answer])[];

/** A {@link View} as JSON, with its answers about one call where they are not what the text alone would give. */
export interface Survey extends Pick<View, 'own' | 'roots' | 'starts' | 'home'> {
  readonly paths: Answers<ReturnType<View['pathsOf']>>;
  readonly globs: Answers<string[]>;
  readonly expansions: Answers<string>;
}

/** The survey of a machine of which only these folders are known. */
export function surveyAt(roots: readonly string[], folder = '/workspace', home = '/~'): Survey {
  const settings = [folder, home].flatMap((each) =>
    AGENT_SETTINGS.map((name) => comparable(join(each, name))),
  );
  const secret = [comparable(join(home, '.local/state/surety'))];
  const all = [
    folder,
    ...roots.map((root) =>
      resolve(
        folder,
        root.replace(/^~/, () => home),
      ),
    ),
  ];
  return {
    own: { all: [...secret, ...settings], secret },
    roots: all,
    starts: [folder],
    home,
    paths: [],
    globs: [],
    expansions: [],
  };
}

/** The view that a survey gives. `also` are more of Surety's own files. It never looks at this machine. */
export function viewOf(survey: Survey, also: Own = { all: [], secret: [] }): View {
  const { own, roots, starts, home } = survey;
  const [paths, globs, expansions] = [
    new Map(survey.paths),
    new Map(survey.globs),
    new Map(survey.expansions),
  ];
  const expand = (text: string): string =>
    expansions.get(text) ?? text.replace(/^(?:~|\$HOME|\$\{HOME\})(?=$|\/)/, () => home);
  return {
    own: { all: [...own.all, ...also.all], secret: [...own.secret, ...also.secret], fixed: own.fixed },
    roots,
    starts,
    home,
    expand,
    glob: (from, pattern) => globs.get(`${from}\0${pattern}`),
    pathsOf: (text) =>
      paths.get(text) ?? {
        real: [
          ...new Set(
            spellingsOf(text, expand).flatMap((each) => starts.map((start) => resolve(start, each))),
          ),
        ],
        written: [],
      },
  };
}

/** A view that notes its answers in a survey. */
export function surveying(view: View): View & { readonly survey: Survey } {
  const { own, roots, starts, home } = view;
  const survey: Survey = { own, roots, starts, home, paths: [], globs: [], expansions: [] };
  const plain = viewOf(survey);
  const noted = <Answer>(
    answers: Answers<Answer>,
    asked: string,
    answer: Answer,
    otherwise?: Answer,
  ): Answer => {
    if (!isDeepStrictEqual(answer, otherwise)) answers.push([asked, answer]);
    return answer;
  };
  return {
    ...plain,
    own,
    survey,
    expand: (text) => noted(survey.expansions, text, view.expand(text), plain.expand(text)),
    pathsOf: (text) => noted(survey.paths, text, view.pathsOf(text), plain.pathsOf(text)),
    glob(from, pattern) {
      const found = view.glob(from, pattern);
      return found && noted(survey.globs, `${from}\0${pattern}`, found);
    },
  };
}
