// A running app on a store that was backfilled from recorded transcripts, and a browser to look at it.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

const root = path.resolve(import.meta.dirname, '../..');
const binary = process.env.REMEM_UNDER_TEST ?? path.join(root, 'target/debug/remem');

export function scratchHome() {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'remem-app-')));
  const shop = path.join(home, 'shop');
  const options = { cwd: shop, encoding: 'utf8', env: { HOME: home, PATH: '/usr/local/bin:/usr/bin:/bin', REMEM_OFFLINE: '1' } };
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(home, file)), { recursive: true });
    fs.writeFileSync(path.join(home, file), text);
  };
  const remem = (args, input) => execFileSync(binary, args, { ...options, input });
  write('shop/total.py', 'def total(cents):\n    return sum(cents)\n');
  execFileSync('sh', ['-c', 'git init -qb main && git add -A && git -c user.name=dev -c user.email=dev@example.invalid commit -qm Start'], options);
  const start = (args, errors) => spawn(binary, args, { ...options, stdio: ['ignore', 'pipe', errors] });
  return { home, shop, write, remem, start, remove: () => fs.rmSync(home, { recursive: true }) };
}

export async function startApp({ filled, prepare }) {
  const { home, shop, write, remem, start, remove } = scratchHome();
  if (filled) {
    for (const [name, folder] of [['claude', '.claude/projects/p'], ['codex', '.codex/sessions']]) {
      write(`${folder}/t.jsonl`, fs.readFileSync(path.join(root, `tests/transcripts/${name}.jsonl`), 'utf8').replaceAll('/home/dev/shop', shop));
    }
    remem(['backfill']);
    remem(['save', 'Money in total.py is kept as integer cents', '--kind', 'decision', '--title', 'Money']);
    remem(['on', 'session-start', '--host', 'claude'], JSON.stringify({ session_id: '7a0a301e-d468-45ba-abc6-81f3098af8ba' }));
  }
  prepare?.(remem, write, shop);
  const server = start(['app', '--port', '0', '--no-open'], 'inherit');
  const [link] = await once(createInterface(server.stdout), 'line');
  const { origin, port, searchParams } = new URL(link);
  const token = searchParams.get('token');
  const mcp = async (method, params) => {
    const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json', Accept: 'application/json, text/event-stream' };
    return (await (await fetch(`${origin}/mcp`, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }) })).json()).result;
  };
  const stop = async () => {
    server.kill();
    await once(server, 'exit');
    remove();
  };
  return { home, link, origin, port, token, remem, write, mcp, stop };
}

export function startBrowser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  return chromium.launch({ executablePath, args: ['--disable-background-networking', '--disable-component-update'] });
}

/** A page that fails the test on any script error, breach of the policy, or request to another server. */
export async function open(t, browser, url, options = {}) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(url);
  return page;
}

export const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const press = (page, name) => page.getByRole('button', { name, exact: true }).first().click();
export const follow = (page, name) => page.getByRole('link', { name }).first().click();

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate('axe.run()');
  assert.deepEqual(violations.map(({ id, nodes }) => `${page.url()} ${id}: ${nodes[0].html}`), []);
  assert.ok(await page.evaluate('document.documentElement.scrollWidth <= innerWidth'), `${page.url()} scrolls sideways`);
}
