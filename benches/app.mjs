// The app at 100,000 records with a 2,000-turn session: `REMEM_UNDER_TEST=$PWD/target/release/remem node benches/app.mjs`.

import { startApp, startBrowser } from '../tests/app/support.mjs';

const DAY = 86_400_000;
const words = 'refund invoice queue retry cache token deploy schema index worker timeout webhook ledger export import limit'.split(' ');
const text = (number) => Array.from({ length: 40 }, (_, at) => `${words[(number * (at + 7) + at * at) % 16]}${at % 4 ? '' : (number * at) % 997}`).join(' ');
const line = (number) => ({
  text: `${number} ${text(number)}`,
  created_at: Date.now() - (number < 4000 ? 0 : (number / 500) * DAY),
  ...((number < 4000 || number % 10) && { session: number < 4000 ? 'long' : `s${Math.floor(number / 50)}`, speaker: ['user', 'assistant'][number % 2] }),
});

async function median(runs, work) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[Math.floor(runs / 2)];
}

const app = await startApp({ prepare: (remem) => remem(['import', '-'], Array.from({ length: 100_000 }, (_, number) => JSON.stringify(line(number))).join('\n')) });
const headers = { Authorization: `Bearer ${app.token}`, 'Content-Type': 'application/json' };
const baseline = await median(31, async () => (await fetch(app.origin)).text());
const row = (name, time, target) => console.log(`| ${name} | ${time.toFixed(1)} ms | ${target} | the bare page: ${baseline.toFixed(1)} ms | ${(baseline / time).toFixed(2)} |`);
const requests = { overview: { all_projects: true }, sessions: {}, session: { session: 'long', from: 3000 }, search: { query: 'refund webhook timeout' }, timeline: { limit: 40 }, review: {}, doctor: {} };
for (const [operation, request] of Object.entries(requests)) {
  const send = async () => {
    const response = await fetch(`${app.origin}/api/${operation}`, { method: 'POST', headers, body: JSON.stringify(request) });
    if (!response.ok) throw new Error(await response.text());
    await response.json();
  };
  row(`App request: ${operation}`, await median(11, send), 50);
}
row('Search, MCP over HTTP', await median(31, () => app.mcp('tools/call', { name: 'agent_search', arguments: requests.search })), 50);

const browser = await startBrowser();
const page = await browser.newPage();
for (const [name, url, shown] of [['overview', app.link, '.figures'], ['2,000-turn session', `${app.origin}/session?id=long`, '.badge']]) {
  row(`First view: ${name}`, await median(7, () => page.goto(url).then(() => page.waitForFunction((selector) => document.querySelector(selector), shown))), 300);
}
await Promise.all([browser.close(), app.stop()]);
