// The list of sessions, and one session turn by turn.

/** @type {(text: Child, session: Session, project?: string) => HTMLElement} */
const sessionLink = (text, session, project) => link(text, '/session', { project, host: session.host, id: session.name });

/** @type {(path: string, query: Fields, next: number | null, label: string) => Child} */
const pager = (path, query, next, label) =>
  h('p.row', {}, query.from && link('Back to the start', path, { ...query, from: null }), next !== null && link(label, path, { ...query, from: next }));

/** @type {View} */
const sessionsView = async (query) => {
  const { items, next } = await call('sessions', { all_projects: Boolean(query.all), host: query.host, from: Number(query.from ?? 0) });
  const rows = items.map((session) => [
    sessionLink(session.opening ?? session.name, session, session.project),
    h('div.row', {}, badge(session.host || 'imported'), session.parent && badge('subagent'), muted(when(session.ended_at)),
      muted([session.project, session.branch, count(session.tally.turns, 'turn'), count(session.tally.actions, 'action')].filter(Boolean).join(' · '))),
  ]);
  const filters = [field('Host', 'host', query.host, { choices: ['', 'codex', 'claude'] }), field('All projects', 'all', query.all, { type: 'checkbox' })];
  return [
    h('h1', {}, 'Sessions'),
    card('', form('Filter', (fields) => go(address('/sessions', fields)), filters)),
    card('', list(rows, ['No sessions here yet. Run ', code('remem backfill'), ', or ', link('activate the hooks', '/setup'), '.'])),
    pager('/sessions', query, next, 'Older sessions'),
  ];
};

/** @type {(turn: Turn) => HTMLElement} */
const turnCard = (turn) => {
  /** @type {(message: Stored | null) => Child} */
  const said = (message) => message && h('div.text', {}, clip(message.text, 1500), ' ', link(muted('open'), '/record', { id: message.id }));
  const actions = turn.actions.map(({ file, command, exit, error }) =>
    h('div', {}, h('div.row', {}, code(file ?? `$ ${command}`), badge(file ? 'changed' : `exit ${exit ?? 'unknown'}`, exit ? 'failed' : 'plain')), error && h('pre', {}, error)),
  );
  return card(
    '',
    h('div.row', {}, badge(turn.outcome, turn.outcome), muted(when(turn.at))),
    facts([['Request', said(turn.request)], ['Understanding', said(turn.understanding)], ['Actions', actions], ['Result', said(turn.result)]]),
  );
};

/** @type {View} */
const sessionView = async (query) => {
  const { session, turns, injected } = await call('session', { host: query.host, session: query.id, from: Number(query.from ?? 0) });
  const about = facts([
    ['Session', code(session.name)],
    ['Where', [session.project, session.branch, session.host].filter(Boolean).join(' · ')],
    ['When', `${when(session.started_at)} to ${when(session.ended_at)}`],
    ['Size', `${count(session.tally.turns, 'turn')}, ${count(session.tally.actions, 'action')}`],
  ]);
  const given = injected.map(([time, records]) => h('details', {}, h('summary', {}, `${when(time)}: ${count(records.length, 'note')}`), list(records.map(recordRow), 'They have been forgotten.')));
  return [
    h('h1', {}, clip(session.opening ?? 'Session', 90)),
    card('', about, h('div.row.buttons', {}, button('Forget this session…', () => govern('forget', session.name, '/sessions')))),
    card('Injected by remem', given.length ? given : muted('Nothing was injected into this session.')),
    turns.items.map(turnCard),
    pager('/session', query, turns.next, 'Later turns'),
  ];
};
