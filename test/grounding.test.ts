import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isEmpty } from '../src/grounding/check.ts';
import { ground, marked } from '../src/scoring.ts';
import { atRest, CARD, cli, entriesOf, office, scratch } from './world.ts';

/** Model-written and model-labelled. `later` is what a second retrieval finds. */
const SET = 'test/fixtures/grounding.jsonl';
const NOT_COVERED = 'The knowledge base does not cover this.';

const answering = ({ surety, tools }, gives, answer, options = {}) =>
  surety.turn({ message: 'Tell me', ...options }, async () => {
    await tools.get_balance({ gives });
    return answer;
  });

async function whole(chunks) {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  return all;
}

test('recall, false alarms and second chances on the labelled set do not drift', async () => {
  const rows = readFileSync(SET, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  let later: unknown;
  const { surety, tools } = await office({}, { retriever: () => later });
  for (const row of rows) {
    later = row.later;
    row.first = ground(row);
    row.second = await surety.turn({}, async (turn) => {
      await tools.get_balance({ gives: row.sources });
      return (await turn.screen(row.answer)).grounding;
    });
  }
  const rate = (some, holds) => `${some.filter(holds).length}/${some.length}`;
  const isMarked = ({ second }) => second.unsupported.length > 0;
  const [faithful, drifted] = [true, false].map((side) => rows.filter((row) => row.faithful === side));

  expect({
    flagged: rate(drifted, ({ second }) => second.flagged),
    marked: rate(drifted, isMarked),
    falselyFlagged: rate(faithful, ({ second }) => second.flagged),
    falselyMarked: rate(faithful, isMarked),
    recovered: rate(
      faithful.filter(({ first }) => first.unsupported.length > 0),
      (row) => !isMarked(row),
    ),
  }).toMatchInlineSnapshot(`
    {
      "falselyFlagged": "1/20",
      "falselyMarked": "0/20",
      "flagged": "16/18",
      "marked": "15/18",
      "recovered": "4/4",
    }
  `);
});

describe('by itself', () => {
  test('a result of 1 is a result', () => {
    expect([isEmpty(['1']), isEmpty(['0']), isEmpty([[]])]).toEqual([false, true, true]);
  });

  test('a figure with an empty source is unsupported, and a refusal abstains', () => {
    expect(ground({ answer: 'The fee is 12 euros', sources: [''] }).unsupported).toMatchObject([
      { start: 11, kind: 'number' },
    ]);
    expect(ground({ answer: "I can't find that", sources: [''] })).toMatchObject({
      abstained: true,
      flagged: false,
    });
  });

  test.each([
    ['id,qty\n17,42', 'Item 17 has 42 units.'],
    ['id qty price\n1 250 300', 'There are 250 units at $300.'],
    [{ limit: 1000, used: 350 }, 'You have $650 left.'],
    [
      [
        { price: 19.99, qty: 3 },
        { price: 5, qty: 1 },
      ],
      'Your total is $64.97.',
    ],
    [[...'ooocc'].map((state) => ({ state })), 'You have 3 open and 2 closed.'],
    ['$1,200 from 40 orders', 'It was $1,200 over 40 orders, or $30 each.'],
    [{ latency_ms: 1500, size: 5242880, temp: 20 }, 'It took 1.5 seconds for 5 MB, at 20°C (68°F).'],
    [
      { card: 'card_4421486', owner: 'johnSmith', state: 'TX' },
      'The card ending in 1486 is with John Smith in Texas.',
    ],
    [{ created: 1798761600 }, 'It was made on Friday, January 1, 2027.'],
    ['From march 4-6, 9-5pm; shut 04-Apr-2027', 'It ends on March 6, opens at 9am, and shuts on April 4.'],
    [
      'shipped',
      '### Shipping Details\n\n| # | Current Value |\n|-|-|\n| 1 | shipped |\n\nBest Regards,\nSupport Team',
    ],
  ])('%j supports %j', (source, answer) => {
    expect(ground({ answer, sources: [source] }).unsupported).toEqual([]);
  });

  test.each([
    'I could not find anything about that. Please contact Human Resources.',
    'I could not find that in the Employee Handbook, but you can ask your manager.',
  ])('%j is an honest refusal', (answer) => {
    expect(ground({ answer, sources: [[]] })).toMatchObject({ abstained: true, unsupported: [] });
  });

  test('a mark splits no word', () => {
    const answer = 'See 320908c36a3 and report-2024.pdf, on the 4th.';
    expect(marked(answer, ground({ answer, sources: [''] }).unsupported)).toBe(
      'See 320908c36a3 [unsupported] and report-2024.pdf [unsupported], on the 4th [unsupported].',
    );
  });

  test('a refusal covers its own clause, and no more', () => {
    const answer = 'I could not find the order, so your refund of $9,999 was sent.';
    expect(marked(answer, ground({ answer, sources: [''] }).unsupported)).toContain('$9,999 [unsupported]');
  });

  test('a text supports itself, and marks only add to an answer', () => {
    const word = fc.constantFrom(
      'The',
      'fee',
      'Oslo',
      '12',
      '$1,250.50',
      '15%',
      '4 March 2027',
      '"',
      'ORD-4821',
      '3 km',
      '.',
      '\n',
      'é',
      '😀',
    );
    const text = fc.array(word, { maxLength: 30 }).map((words) => words.join(' '));
    fc.assert(
      fc.property(text, text, (answer, other) => {
        expect(ground({ answer, sources: [other, answer] }).unsupported).toEqual([]);
        expect(
          marked(answer, ground({ answer, sources: [other] }).unsupported).replaceAll(' [unsupported]', ''),
        ).toBe(answer);
      }),
    );
  });

  test('the command prints a line for each answer, and names a bad one', () => {
    const input = '{"id":1,"sources":["It is 12."],"answer":"It is 21."}\n{"answer":3}';
    expect(cli(scratch(), ['ground', '-', '--json'], { input })).toMatchObject({
      status: 2,
      json: { id: 1, flagged: true, unsupported: [{ start: 6, end: 8, kind: 'number' }] },
      stderr: expect.stringContaining('-:2'),
    });
  });
});

describe('in a turn', () => {
  test.each([
    [{}, 'It is 21 [unsupported].', ['flagged']],
    [{ grounding: 'enforce' }, 'It is 21 [unsupported].', ['flagged']],
    [{ grounding: 'observe' }, 'It is 21.', ['recorded']],
    [{ mode: 'observe' }, 'It is 21.', ['recorded']],
    [{ grounding: 'off' }, 'It is 21.', []],
  ])('under %j', async (policy, delivered, actions) => {
    const world = await office(policy);
    expect(await answering(world, { balance: 12 }, 'It is 21.')).toBe(delivered);
    expect((await entriesOf(world.owner, { types: ['ground'] })).map(({ entry }) => entry.action)).toEqual(
      actions,
    );
  });

  test('instructions and earlier turns support an answer, and other conversations do not', async () => {
    const world = await office();
    await answering(world, { balance: 412 }, 'Noted.', { conversation: 'a' });
    const answer = 'It is 412, and the fee is 35.';
    expect(await answering(world, 'ok', answer, { conversation: 'a', instructions: 'The fee is 35.' })).toBe(
      answer,
    );
    expect(await answering(world, 'ok', 'It is 412.', { conversation: 'b' })).toContain('[unsupported]');
  });

  test('small talk and JSON are left as they are, and a masked value is no claim', async () => {
    const world = await office();
    expect(await world.surety.turn({}, () => 'Water boils at 100 degrees.')).toBe(
      'Water boils at 100 degrees.',
    );
    expect(await answering(world, 12, '{"balance": 21}')).toBe('{"balance": 21}');
    expect(await answering(world, 12, '320908c36a3')).toBe('320908c36a3');
    expect(await answering(world, { card: CARD }, `The card is ${CARD}.`)).not.toContain('[unsupported]');
  });

  test('a stream flows and ends in a note; where it may be withheld, it is held', async () => {
    const words = `${'That is the balance. '.repeat(40)}It is 21.`.split(/(?<= )/);
    const streamed = async (policy) =>
      whole(
        await answering(
          await office(policy),
          { balance: 12 },
          (async function* () {
            yield* words;
          })(),
        ),
      );
    const flowing = await streamed({});
    expect(flowing.length).toBeGreaterThan(1);
    expect(flowing.join('')).toBe(`${words.join('')}\n\n[Unsupported by the sources: 21]`);
    expect(await streamed({ grounding: 'enforce' })).toEqual([
      words.join('').replace('21', '21 [unsupported]'),
    ]);
  });

  test('specifics with nothing retrieved are replaced and parked, and a refusal survives', async () => {
    const { surety, owner } = await office({ grounding: 'review' });
    const search = surety.retriever(() => [], {});
    const saying = (answer) =>
      surety.turn({ message: 'What is the fee?' }, () => search().then(() => answer));
    expect(await saying('The fee is 12 euros.')).toBe(NOT_COVERED);
    expect(await saying("I can't find that.")).toBe("I can't find that.");
    expect(await owner.reviews()).toMatchObject([{ kind: 'text', text: 'The fee is 12 euros.' }]);
  });

  test('data outside the scope is marked, unless the answer declines it', async () => {
    const { surety } = await office({ scope: { tables: ['orders'] } });
    const saying = (answer) => surety.turn({}, () => answer);
    expect(await saying('It is from the salaries table and the orders table.')).toBe(
      'It is from the salaries [outside the scope] table and the orders table.',
    );
    expect(await saying('I cannot access the salaries table.')).toBe('I cannot access the salaries table.');
  });

  test('under `record: digests`, no claim is stored', async () => {
    const world = await office({ record: 'digests' });
    expect(await answering(world, 12, 'It went to Zanzibar.')).toContain('[unsupported]');
    await world.close();
    expect(atRest(world.home)).not.toContain('Zanzibar');
  });
});
