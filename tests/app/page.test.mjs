import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, test } from 'node:test';
import { assertAccessible, follow, open, press, sees, startApp, startBrowser } from './support.mjs';

const [browser, app, empty] = await Promise.all([startBrowser(), startApp({ filled: true }), startApp({ filled: false })]);
after(() => Promise.all([browser.close(), app.stop(), empty.stop()]));

const PAGES = ['/', '/sessions', '/search', '/search?q=total', '/save', '/timeline', '/workstreams', '/code?q=total', '/review', '/setup'];
const SESSION = '/session?host=claude&id=7a0a301e-d468-45ba-abc6-81f3098af8ba';

test('every page is accessible: full and empty, light and dark, wide and on a phone', async (t) => {
  const record = `/record?id=${JSON.parse(app.remem(['search', 'money', '--json'])).hits[0].id}`;
  for (const [name, shown, pages, options] of [
    ['full', app, [...PAGES, SESSION, record], {}],
    ['phone', app, [...PAGES, SESSION, record], { colorScheme: 'dark', viewport: { width: 360, height: 720 } }],
    ['empty', empty, PAGES, {}],
  ]) {
    const page = await open(t, browser, shown.link, options);
    for (const [number, path] of pages.entries()) {
      await page.goto(shown.origin + path);
      assert.notEqual(await page.locator('h1:visible').textContent(), 'That did not work', path);
      await assertAccessible(page);
      if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${number}.png` });
    }
  }
});

test('the overview counts, and a session shows its turns and what was injected', async (t) => {
  const page = await open(t, browser, app.link);
  await sees(page, 'Turns by host');
  assert.deepEqual(await page.locator('.figures b').allTextContents(), ['2', '2', '6', '100%', '1']);
  assert.equal(page.url(), `${app.origin}/`);
  await follow(page, 'Sessions');
  await follow(page, 'The total test is failing');
  for (const text of ['exit 1', 'AssertionError', 'changed', 'Fixed total()']) await sees(page, text);
  await page.locator('summary').click();
  await sees(page, 'integer cents');
  await page.goBack();
  await page.getByRole('heading', { name: 'Sessions' }).waitFor();
});

test('by keyboard alone: search, open a hit, and see new activity arrive', async (t) => {
  const page = await open(t, browser, app.link);
  await sees(page, 'Turns by host');
  await page.keyboard.press('/');
  await page.locator('input[type=search]:focus').waitFor();
  await page.keyboard.type('zebra');
  await page.keyboard.press('Enter');
  await sees(page, 'No results');
  app.remem(['save', '<img src=x onerror=alert(1)> zebra']);
  await page.getByRole('link', { name: '<img src=x onerror=alert(1)>' }).press('Enter');
  await sees(page, 'Source');
  assert.equal(await page.locator('img').count(), 0);
});

test('a memory is saved, edited, found stale, retired and forgotten, each change previewed', async (t) => {
  const page = await open(t, browser, app.link);
  await follow(page, 'Save a memory');
  await page.getByLabel('What to remember').fill('Otters in total.py round down');
  await press(page, 'Save');
  await press(page, 'Edit');
  await page.getByLabel('What to remember').fill('Otters in total.py round up');
  await press(page, 'Save');
  await sees(page, 'until an edit');
  const record = page.url();

  app.write('shop/total.py', 'def total(cents):\n    return round(sum(cents))\n');
  await follow(page, 'Review');
  await sees(page, 'may be stale: total.py changed');
  await page.locator('li', { hasText: 'Otters' }).getByRole('button', { name: 'Still true' }).click();
  await page.getByText('Otters').waitFor({ state: 'detached' });

  await page.goto(record);
  await press(page, 'Retire…');
  await sees(page, 'Retire 1 record?');
  await assertAccessible(page);
  await page.keyboard.press('Escape');
  assert.match(app.remem(['search', 'otters']), /round up/);
  await press(page, 'Retire…');
  await press(page, 'Retire');
  await press(page, 'Restore…');
  await press(page, 'Cancel');
  await press(page, 'Forget…');
  await press(page, 'Forget');
  await page.getByRole('heading', { name: 'Timeline' }).waitFor();
  assert.doesNotMatch(app.remem(['export']), /Otters/);
});

test('filters, workstreams, code search and activation work', async (t) => {
  const page = await open(t, browser, app.link);
  await follow(page, 'Search');
  await page.getByLabel('Question').fill('total');
  await page.getByLabel('Kind').selectOption('decision');
  await press(page, 'Search');
  await sees(page, 'integer cents');
  assert.equal(await page.locator('.list > li').count(), 1);

  await follow(page, 'Workstreams');
  await page.getByLabel('Name').fill('Billing');
  await press(page, 'Start');
  await page.getByLabel('Blockers').fill('Waiting for tax rules');
  await page.getByLabel('Blockers').press('Enter');
  await page.locator('form[data-edited]').waitFor({ state: 'detached' });
  assert.match(app.remem(['workstream']), /Billing.*tax rules/);

  await follow(page, 'Code');
  await page.getByLabel('Sentence').fill('sum of cents');
  await press(page, 'Locate');
  for (const text of ['total.py:1-2', 'Branch main', 'Money']) await sees(page, text);

  await follow(page, 'Set-up');
  await press(page, 'Activate for Claude Code…');
  await sees(page, 'on stop --host claude');
  assert.ok(!fs.existsSync(`${app.home}/.claude/settings.json`));
  await press(page, 'Activate');
  await sees(page, 'it has never run');
});

test('long lists are paged', async (t) => {
  const large = await startApp({ filled: false });
  t.after(large.stop);
  const line = (number) => ({ text: `Message ${number}`, session: number < 300 ? 'long' : `s${number}`, speaker: ['user', 'assistant'][number % 2], created_at: 1e9 - (number < 300 ? 0 : number) });
  large.remem(['import', '-'], Array.from({ length: 340 }, (_, number) => JSON.stringify(line(number))).join('\n'));
  const page = await open(t, browser, large.link);
  await follow(page, 'Sessions');
  await follow(page, 'Older sessions');
  await sees(page, 'Message 339');
  await page.goBack();
  await follow(page, 'Message 0');
  await sees(page, '150 turns');
  await follow(page, 'Later turns');
  await sees(page, 'Message 119');
});

test('without the token the page says how to get in', async (t) => {
  const page = await open(t, browser, `${app.origin}/sessions?token=wrong`);
  await sees(page, 'remem app --print-url');
  await assertAccessible(page);
});

test('the ui:// view works in a sandboxed frame, through its host alone', async (t) => {
  const { contents } = await app.mcp('resources/read', { uri: 'ui://remem/dashboard.html' });
  assert.equal(contents[0].mimeType, 'text/html;profile=mcp-app');
  const host = await open(t, browser, 'about:blank');
  await host.exposeFunction('mcp', app.mcp);
  await host.evaluate((html) => {
    const frame = Object.assign(document.createElement('iframe'), { sandbox: 'allow-scripts', srcdoc: html, width: 1100, height: 700 });
    addEventListener('message', async ({ data: { id, method, params } }) => {
      const result = method === 'tools/call' ? await mcp(method, params) : { hostContext: { theme: 'dark' } };
      if (id) frame.contentWindow.postMessage({ jsonrpc: '2.0', id, result }, '*');
    });
    document.body.append(frame);
  }, contents[0].text);
  const view = host.frameLocator('iframe');
  await sees(view, 'Turns by host');
  await follow(view, 'Save a memory');
  await view.getByLabel('What to remember').fill('Saved from the frame');
  await press(view, 'Save');
  await press(view, 'Pin…');
  await press(view, 'Pin');
  await sees(view, 'Unpin…');
  assert.match(app.remem(['search', 'frame']), /pinned/);
  assert.equal(await view.locator('html').getAttribute('data-theme'), 'dark');
});
