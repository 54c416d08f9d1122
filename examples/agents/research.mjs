// An agent that searches and reads the public web unprompted. Its calls are scripted here, in place of a model's.
import { openSurety } from 'surety';

const surety = await openSurety({ policy: { agent: 'researcher', extends: 'research' } });
const tools = surety.govern({
  web_search: ({ query }) => `for ${query}, see https://cells.example.org/review`,
  web_fetch: ({ url }) => `read ${url}`,
});

await surety.turn({ message: 'What is new in batteries?' }, async () => {
  console.log(String(await tools.web_search({ query: 'solid-state cells' })));
  console.log(String(await tools.web_fetch({ url: 'https://cells.example.org/review' })));
  console.log(String(await tools.web_fetch({ url: 'https://papers.example.org/?q=sulfide' })));
});
