import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { startApp } from './support.mjs';

const app = await startApp({ filled: true });
after(app.stop);

async function request(route, headers) {
  const method = route === '/' ? 'GET' : 'POST';
  const [response] = await once(http.request(app.origin + route, { method, headers: { 'Content-Type': 'application/json', ...headers } }).end(method === 'POST' ? '{}' : ''), 'response');
  return response.resume();
}

test('only its own page, with the token, gets in', async () => {
  const Authorization = `Bearer ${app.token}`;
  for (const route of ['/', '/api/overview', '/mcp']) {
    for (const foreign of [{ Host: 'evil.test' }, { Host: `localhost.evil.test:${app.port}` }, { Origin: 'null' }, { Origin: 'http://127.0.0.1:1' }]) {
      assert.equal((await request(route, { Authorization, ...foreign })).statusCode, 403, route);
    }
  }
  for (const route of ['/api/overview', '/mcp', `/api/overview?token=${app.token}`]) {
    for (const headers of [{}, { Authorization: 'Bearer wrong' }]) assert.equal((await request(route, headers)).statusCode, 401, route);
  }
  const allowed = await request('/api/overview', { Authorization, Origin: app.origin });
  assert.deepEqual([allowed.statusCode, allowed.headers['access-control-allow-origin']], [200, undefined]);
  assert.match((await request('/', {})).headers['content-security-policy'], /^default-src 'none'.*frame-ancestors 'none'$/);
});

test('the link can be printed again, and a busy port is named', () => {
  assert.equal(app.remem(['app', '--print-url', '--port', app.port]).trim(), app.link);
  assert.throws(() => app.remem(['app', '--port', app.port, '--no-open']), /is in use/);
});

test('/mcp has the same tools, and those of the view beside them', async () => {
  const { tools } = await app.mcp('tools/list', {});
  assert.deepEqual(tools.slice(-3).map((tool) => [tool.name, tool._meta?.ui.visibility]), [['code_locate', undefined], ['open_dashboard', undefined], ['dashboard_call', ['app']]]);
  assert.match((await app.mcp('tools/call', { name: 'agent_search', arguments: { query: 'money' } })).content[0].text, /integer cents/);
});

test('the conformance scenarios that need no fixture tools pass', async (t) => {
  // The tool cannot send a token, so a proxy adds it and passes on all else as it is.
  const proxy = http.createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, authorization: `Bearer ${app.token}` } };
    incoming.pipe(http.request(app.origin + incoming.url, options, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers))));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  const tool = path.join(import.meta.dirname, '../node_modules/.bin/conformance');
  for (const scenario of ['server-initialize', 'ping', 'tools-list', 'resources-list', 'dns-rebinding-protection']) {
    const args = ['--import', path.join(import.meta.dirname, 'node-20.mjs'), tool, 'server', '--url', `http://127.0.0.1:${proxy.address().port}/mcp`, '--scenario', scenario];
    assert.match((await promisify(execFile)(process.execPath, args, { cwd: app.home })).stdout, /Passed: [1-9]\d*\/\d+, 0 failed/, scenario);
  }
});
