// Addresses, the sidebar, and keeping the page current.

/** Each path with its view, and its name if it is in the sidebar. @type {Record<string, [View, string?]>} */
const ROUTES = {
  '/': [overviewView, 'Overview'],
  '/sessions': [sessionsView, 'Sessions'],
  '/search': [searchView, 'Search'],
  '/save': [saveView, 'Save a memory'],
  '/timeline': [timelineView, 'Timeline'],
  '/workstreams': [workstreamsView, 'Workstreams'],
  '/code': [codeView, 'Code'],
  '/review': [reviewView, 'Review'],
  '/setup': [setupView, 'Set-up'],
  '/session': [sessionView],
  '/record': [recordView],
};
const POLL_MS = isFramed ? 15_000 : 2000;

const lockedNotice = byId('locked');
/** A frame has no address bar, so its address is kept here. */
let framedAddress = '/';
let latestRender = 0;
let shownPulse = '';

/** @type {(path: string, names: string[]) => Child} */
const sidebar = (path, names) => {
  const picker = field('Project', 'project', scope.project, { choices: names });
  picker.addEventListener('change', ({ target }) => go(address(ROUTES[path]?.[1] ? path : '/', { project: /** @type {HTMLSelectElement} */ (target).value, only: Number(path === '/') })));
  const links = Object.entries(ROUTES).map(([to, [, name]]) => name && h('a', { href: address(to), 'aria-current': to === path && 'page' }, name));
  return [h('strong', {}, 'remem'), names.length > 0 && picker, h('nav', { 'aria-label': 'Pages' }, links)];
};

/**
 * Draws the current address. A `quiet` refresh leaves the page alone if nothing on it would change.
 * @type {(quiet?: boolean) => Promise<void>}
 */
const render = async (quiet) => {
  const turn = ++latestRender;
  const { pathname, searchParams } = new URL(isFramed ? framedAddress : location.href, 'http://remem');
  const query = Object.fromEntries(searchParams);
  const main = h('main');
  try {
    const [pulse, { projects, here }] = await Promise.all([call('pulse', { project: null }), call('projects', { project: null })]);
    [shownPulse, scope.project] = [String(pulse), query.project ?? here ?? projects[0]?.name ?? ''];
    const side = h('header', {}, sidebar(pathname, projects.map(({ name }) => name)));
    if (side.innerHTML !== byId('sidebar').innerHTML) byId('sidebar').replaceChildren(...side.childNodes);
    main.append(...nodes(await (ROUTES[pathname]?.[0](query) ?? [h('h1', {}, 'No such page'), link('Go to the overview', '/')])));
  } catch (error) {
    lockedNotice.hidden = false;
    main.append(...nodes(error instanceof Locked ? lockedNotice : [h('h1', {}, 'That did not work'), h('p.error', {}, messageOf(error))]));
  }
  if (turn !== latestRender || (quiet && (main.textContent === byId('main').textContent || isBusy()))) return;
  const focusable = () => [...byId('main').querySelectorAll('a, button, input, select, summary')];
  const focused = focusable().indexOf(/** @type {Element} */ (document.activeElement));
  byId('main').replaceChildren(...main.childNodes);
  if (focused >= 0) /** @type {HTMLElement} */ (focusable()[focused] ?? byId('main')).focus({ preventScroll: true });
  document.title = `${byId('main').querySelector('h1')?.textContent} · remem`;
};

/** @type {(to: string) => Promise<void>} */
const go = async (to) => {
  if (isFramed) framedAddress = to;
  else history.pushState(null, '', to);
  await render();
  window.scrollTo(0, 0);
  /** @type {HTMLElement} */ (document.querySelector('input[type=search], textarea') ?? byId('main')).focus({ preventScroll: true });
};

/** Whether redrawing would take something from the user. */
const isBusy = () => Boolean(document.querySelector('form[data-edited], dialog[open], details[open]')) || getSelection()?.isCollapsed === false;

document.addEventListener('click', (event) => {
  const to = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
  if (!to || (!isFramed && (event.metaKey || event.ctrlKey || event.shiftKey))) return;
  event.preventDefault();
  attempt(() => go(to));
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || (event.target instanceof Element && event.target.closest('input, textarea, select, dialog'))) return;
  event.preventDefault();
  attempt(() => go(address('/search')));
});
window.addEventListener('popstate', () => render());

attempt(async () => {
  if (isFramed) await connectToHost();
  await render();
  setInterval(async () => {
    const pulse = document.hidden || isBusy() || !shownPulse ? null : await call('pulse', { project: null }).catch(() => null);
    if (pulse && String(pulse) !== shownPulse) await render(true);
  }, POLL_MS);
});
