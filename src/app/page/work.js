// Timeline, workstreams, code search and set-up.

/** @type {View} */
const timelineView = async ({ until }) => {
  const { records } = await call('timeline', { until, limit: 40 });
  const oldest = records.length === 40 && records[0];
  // Records of one instant may be split across pages, so the next page starts at that instant unless they fill this one.
  const older = oldest && new Date(Date.parse(oldest.updated_at) - Number(oldest.updated_at === records.at(-1)?.updated_at)).toISOString();
  return [
    h('h1', {}, 'Timeline'),
    card('', list(records.reverse().map(recordRow), ['Nothing has happened here yet. ', link('Save a memory', '/save'), ', or run ', code('remem backfill'), '.'])),
    h('p.row', {}, until && link('Back to the latest', '/timeline'), older && link('Older', '/timeline', { until: older })),
  ];
};

/** @type {View} */
const workstreamsView = async () => {
  const { workstreams } = await call('workstream', { action: 'list' });
  /** @type {(workstream?: Workstream) => HTMLElement} */
  const editor = (workstream) =>
    form(workstream ? 'Update' : 'Start', (fields) => call('workstream', { action: 'update', name: workstream?.name, ...fields }).then(() => (toast('Saved.'), render())),
      workstream ? field('Status', 'status', workstream.status, { choices: ['open', 'blocked', 'paused', 'done'] }) : field('Name', 'name', '', { required: true }),
      field('Next step', 'next_step', workstream?.next_step ?? ''), workstream && field('Blockers', 'blockers', workstream.blockers ?? ''));
  return [
    h('h1', {}, 'Workstreams'),
    workstreams.map((workstream) => card(workstream.name, h('p.row', {}, badge(workstream.status, workstream.status), muted(when(workstream.updated_at))), editor(workstream))),
    card('Start a workstream', h('p.muted', {}, 'Work that spans sessions. Each session starts knowing the open ones and their next steps.'), editor()),
  ];
};

/** @type {View} */
const codeView = async ({ q, branch, path }) => {
  const controls = [field('Sentence, symbol or error string', 'q', q, { type: 'search', wide: true }), field('Branch', 'branch', branch), field('Folder or glob', 'path', path)];
  /** @type {(found: Results['locate']) => Child} */
  const answer = (found) => [
    h('p.muted', {}, [found.branch ? `Branch ${found.branch}` : 'No branch', found.commit?.slice(0, 12), found.uncommitted && 'with uncommitted edits'].filter(Boolean).join(' · ')),
    found.warning && h('p.error', {}, `${found.warning}; ${found.next_step}`),
    card('', list(found.hits.map((hit) => [
      h('div.row', {}, code(`${hit.path}:${hit.first}-${hit.last}`), hit.definition && badge(hit.definition)),
      h('pre', {}, hit.lines.map(([number, line]) => `${number}  ${line}`).join('\n')),
      hit.memories.map(recordRow),
    ]), 'No code matches. Try a symbol or an error string.')),
  ];
  return [
    h('h1', {}, 'Code'),
    card('', form('Locate', (fields) => go(address('/code', fields)), controls)),
    q ? await call('locate', { query: q, branch, path }).then(answer, (error) => h('p.error', {}, messageOf(error))) : h('p.muted', {}, 'Try "where do we refresh tokens?" The index builds itself.'),
  ];
};

/** @type {View} */
const setupView = async () => {
  const { findings } = await call('doctor');
  /** @type {(host: string, title: string) => Promise<void>} */
  const activate = async (host, title) => {
    const { diff } = await call('activate', { host });
    if (!diff) return toast(`${title} has the hooks already.`);
    if (!(await ask(`Activate hooks for ${title}?`, 'Activate', h('p', {}, 'This is the whole change:'), h('pre', {}, diff)))) return;
    await call('activate', { host, approved: diff });
    toast(host === 'codex' ? 'Activated. Start codex and trust the hooks when it asks.' : 'Activated for new sessions.');
    await render();
  };
  const hosts = Object.entries({ codex: 'Codex', claude: 'Claude Code' });
  return [
    h('h1', {}, 'Set-up'),
    card('Automatic memory', h('p', {}, 'With hooks, each session is captured and the next one starts knowing it. You see the change before it is made.'),
      h('div.row.buttons', {}, hosts.map(([host, title]) => button(`Activate for ${title}…`, () => activate(host, title))))),
    card('Health', list(findings.map(({ subject, verdict, detail, fix }) => [h('div.row', {}, h('b', {}, subject), badge(verdict, verdict)), h('p', {}, detail), fix && h('p.muted', {}, `Fix: ${fix}`)]))),
  ];
};
