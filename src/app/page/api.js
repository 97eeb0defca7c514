// Reaching remem: over HTTP in a browser, or through the host's postMessage bridge in an MCP Apps frame.

const isFramed = window.parent !== window;
/** The project that calls are about. Empty means the folder that the app was started in. */
const scope = { project: '' };

class Locked extends Error {}

/** Moves the link's token out of the address bar, into storage that only this origin can read. */
const token = (() => {
  if (isFramed) return '';
  const address = new URL(location.href);
  const given = address.searchParams.get('token');
  if (given) {
    localStorage.setItem('token', given);
    address.searchParams.delete('token');
    history.replaceState(null, '', address);
  }
  return localStorage.getItem('token') ?? '';
})();

/** @type {Map<unknown, (reply: { result?: unknown, error?: { message: string } }) => void>} */
const awaited = new Map();
let lastRequest = 0;

/** @type {(message: object) => void} */
const tellHost = (message) => window.parent.postMessage({ jsonrpc: '2.0', ...message }, '*');

/** @type {(method: string, params: object) => Promise<unknown>} */
const askHost = (method, params) =>
  new Promise((resolve, reject) => {
    awaited.set(++lastRequest, (reply) => (reply.error ? reject(new Error(reply.error.message)) : resolve(reply.result)));
    tellHost({ id: lastRequest, method, params });
  });

/** @type {(context?: { theme?: string }) => void} */
const followHost = (context) => {
  if (context?.theme) document.documentElement.dataset.theme = context.theme;
};

const connectToHost = async () => {
  window.addEventListener('message', ({ source, data }) => {
    if (source !== window.parent || data?.jsonrpc !== '2.0') return;
    if (data.method === 'ui/notifications/host-context-changed') followHost(data.params);
    else if (data.method && 'id' in data) tellHost({ id: data.id, result: {} });
    else if (!data.method) awaited.get(data.id)?.(data);
    if (!data.method) awaited.delete(data.id);
  });
  const hello = { protocolVersion: '2026-01-26', appInfo: { name: 'remem', version: '1' }, appCapabilities: {} };
  followHost(/** @type {{ hostContext?: { theme?: string } }} */ (await askHost('ui/initialize', hello)).hostContext);
  tellHost({ method: 'ui/notifications/initialized' });
  tellHost({ method: 'ui/notifications/size-changed', params: { height: 720 } });
};

/** @type {<Name extends keyof Results>(operation: Name, given?: object) => Promise<Results[Name]>} */
const call = async (operation, given = {}) => {
  const request = { project: scope.project || null, ...given };
  if (isFramed) {
    const reply = await askHost('tools/call', { name: 'dashboard_call', arguments: { operation, arguments: request } });
    const { isError, content } = /** @type {{ isError?: boolean, content: [{ text: string }] }} */ (reply);
    if (isError) throw new Error(content[0].text);
    return JSON.parse(content[0].text);
  }
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  const response = await fetch(`/api/${operation}`, { method: 'POST', headers, body: JSON.stringify(request) }).catch(() => {
    throw new Error('remem is not running. Start it again with: remem app');
  });
  if (response.status === 401) throw new Locked();
  if (response.ok) return response.json();
  throw new Error(response.status === 422 ? (await response.json()).error : await response.text());
};

/** @type {(path: string, query?: Record<string, string | number | null | undefined>) => string} */
const address = (path, query = {}) => {
  const given = Object.entries({ project: scope.project, ...query }).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
};

/** @type {(text: Child, path: string, query?: Parameters<typeof address>[1]) => HTMLElement} */
const link = (text, path, query) => h('a', { href: address(path, query) }, text);
