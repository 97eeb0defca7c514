// Searching, reading, saving and governing.

const KINDS = ['note', 'decision', 'fix', 'lesson', 'preference', 'procedure'];

/** @type {(record: Stored) => HTMLElement} */
const labels = (record) =>
  h('div.row', {}, badge(record.kind), record.pinned && badge('pinned'), record.status !== 'current' && badge(record.status, 'warn'),
    record.stale?.map(({ path, drift }) => badge(`may be stale: ${path} ${drift}`, 'warn')),
    record.unmerged && badge(`from unmerged branch ${record.branch}`, 'warn'),
    muted([when(record.updated_at), record.speaker, record.author && `by ${record.author}`, record.editor && `edited by ${record.editor}`, record.project].filter(Boolean).join(' · ')));

/** @type {(record: Stored) => Child} */
const recordRow = (record) => {
  const gist = record.snippet ?? clip(record.text, 240);
  const project = record.project === 'global' ? undefined : record.project;
  return [link(record.title ?? gist, '/record', { id: record.id, ...(project && { project }) }), record.title && h('p', {}, gist), labels(record)];
};

/** @type {Record<string, [string, string]>} */
const EFFECTS = {
  retire: ['Retire', 'It leaves recall, and can be restored.'],
  restore: ['Restore', 'It becomes current again, in place of anything that replaced it.'],
  pin: ['Pin', 'It will open every session.'],
  unpin: ['Unpin', 'It stays searchable.'],
  forget: ['Forget', 'This erases it and its history for good.'],
};

/**
 * Previews, and changes something only if the user then agrees.
 * @type {(action: string, id: string, afterwards?: string) => Promise<void>}
 */
const govern = async (action, id, afterwards) => {
  const [verb = '', effect] = EFFECTS[action] ?? [];
  const { records, echoes } = await call('govern', { action, ids: [id] });
  /** @type {(shown: Stored[]) => Child} */
  const plainly = (shown) => list(shown.slice(0, 5).map((record) => [h('p', {}, clip(record.text, 240)), labels(record)]));
  const preview = [h('p', {}, effect), plainly(records), echoes.length > 0 && [h('p', {}, 'These say the same, and stay:'), plainly(echoes)]];
  if (!(await ask(`${verb} ${count(records.length, 'record')}?`, verb, preview))) return;
  await call('govern', { action, ids: [id], confirm: true });
  toast('Done.');
  await (afterwards ? go(address(afterwards)) : render());
};

/** @type {View} */
const searchView = async (query) => {
  const { q, kind, since, until, all, thorough } = query;
  const found = q?.trim() ? await call('search', { query: q, kind, since, until, all_projects: Boolean(all), thorough: Boolean(thorough), limit: Number(query.limit ?? 20) }) : null;
  const controls = [
    field('Question, identifier or error text', 'q', q, { type: 'search', wide: true }),
    field('Kind', 'kind', kind, { choices: ['', ...KINDS, 'message', 'summary'] }),
    field('Since', 'since', since, { type: 'date' }),
    field('Until', 'until', until, { type: 'date' }),
    field('All projects', 'all', all, { type: 'checkbox' }),
    field('Thorough', 'thorough', thorough, { type: 'checkbox' }),
  ];
  const notes = [...(found?.repairs ?? []).map(({ typed, searched }) => `Searched for "${searched}" in place of "${typed}".`), found?.fallback];
  return [
    h('h1', {}, 'Search'),
    card('', form('Search', (fields) => go(address('/search', fields)), controls)),
    found ? card('', list(found.hits.map(recordRow), found.advice)) : h('p.muted', {}, 'Ask as you would ask a colleague: "why did we drop Redis?" or "what did we do last week?" Press / anywhere to come here.'),
    found?.hits.length === 20 && link('Show more', '/search', { ...query, limit: 100 }),
    notes.map((note) => note && h('p.muted', {}, note)),
  ];
};

/** @type {View} */
const recordView = async ({ id }) => {
  const [record] = await call('read', { ids: [id] });
  if (!record) return null;
  const isMemory = KINDS.includes(record.kind);
  const actions = [record.status === 'current' ? 'retire' : 'restore', ...(isMemory && record.status === 'current' ? [record.pinned ? 'unpin' : 'pin'] : []), 'forget'];
  const buttons = actions.map((action) => button(`${EFFECTS[action]?.[0]}…`, () => govern(action, record.id, action === 'forget' ? '/timeline' : undefined)));
  const source = facts([
    ['Id', code(record.id)],
    ['Created', when(record.created_at)],
    ['Host', record.host],
    ['Branch', record.branch],
    ['Commit', record.commit && code(record.commit.slice(0, 12))],
    ['Topic', record.topic],
    ['Files', record.files.map(({ path }) => h('div', {}, code(path)))],
    ['Session', record.session && sessionLink(record.session.name, record.session, record.project)],
    ['Replaced by', record.superseded_by && link(record.superseded_by, '/record', { id: record.superseded_by })],
  ]);
  const edits = record.history.map(({ at, text }) => [h('div.text', {}, text), muted(`From ${when(at)} until an edit`)]).reverse();
  const related = Object.entries({ 'It replaced': record.replaced, 'Before it': record.before, 'After it': record.after });
  return [
    h('h1', {}, record.title ?? (isMemory ? 'Memory' : `Session ${record.kind}`)),
    card('', labels(record), h('div.text', {}, record.text), h('div.row.buttons', {}, isMemory && button('Edit', () => go(address('/save', { id: record.id }))), buttons)),
    card('Source', source),
    edits.length > 0 && card('History', list(edits)),
    related.map(([title, records]) => records.length > 0 && card(title, list(records.map(recordRow)))),
  ];
};

/** @type {View} */
const saveView = async ({ id }) => {
  const [old] = id ? await call('read', { ids: [id] }) : [];
  /** @type {(fields: Fields) => Promise<void>} */
  const save = async ({ text, title, kind, topic, files = '', global }) => {
    const memory = { text, title, kind, topic, files: files.split(',').map((file) => file.trim()).filter(Boolean) };
    const receipt = old ? null : await call('capture', { ...memory, global: Boolean(global) });
    const saved = receipt ?? (await call('edit', { ...memory, id }));
    toast(`Saved.${receipt?.redacted ? ' Secrets were removed first.' : ''}${receipt?.similar ? ` A similar memory exists: ${clip(receipt.similar.text, 100)}` : ''}`);
    await go(address('/record', { id: saved.id }));
  };
  const controls = [
    field('What to remember, and why', 'text', old?.text, { type: 'textarea', wide: true, required: true }),
    field('Title (optional)', 'title', old?.title, { wide: true }),
    field('Kind', 'kind', old?.kind, { choices: KINDS }),
    field('Topic (replaces its namesake)', 'topic', old?.topic),
    field('Files, with commas between', 'files', old?.files.map(({ path }) => path).join(', ')),
    !old && field('For every project', 'global', '', { type: 'checkbox' }),
  ];
  return [h('h1', {}, old ? 'Edit memory' : 'Save a memory'), card('', form('Save', save, controls))];
};

/** @type {View} */
const reviewView = async () => {
  const { stale, duplicates, never_used: unused } = await call('review');
  /** @type {(record: Stored, like?: Stored) => Child} */
  const row = (record, like) => [
    recordRow(record),
    like && h('p.muted', {}, 'Like: ', link(clip(like.text, 160), '/record', { id: like.id })),
    h('div.row.buttons', {}, button('Still true', () => call('confirm', { id: record.id }).then(() => render())),
      button('Edit', () => go(address('/save', { id: record.id }))), button('Retire…', () => govern('retire', record.id))),
  ];
  return [
    h('h1', {}, 'Review'),
    card('Stale', list(stale.map((record) => row(record)), 'No memory has files that changed since it was saved.')),
    card('Possible duplicates', list(duplicates.map(([record, like]) => row(record, like)), 'No two memories say the same.')),
    card('Never used', list(unused.map((record) => row(record)), 'No memory over a month old has gone unused.')),
  ];
};
