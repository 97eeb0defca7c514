// The opening page: what has been captured, in numbers and charts.

const DAY = 86_400_000;

/** @type {(title: string, days: Record<string, Tally>, measure: 'turns' | 'memories') => HTMLElement} */
const overTime = (title, days, measure) => {
  const known = Object.keys(days).map(Number);
  const last = Math.max(...known);
  const step = Math.ceil(Math.max(30, last - Math.min(...known) + 1) / 45);
  const sums = Array.from({ length: Math.max(30, Math.ceil((last - Math.min(...known) + 1) / step)) }, () => 0);
  const first = last - sums.length * step + 1;
  for (const [day, tally] of Object.entries(days)) {
    const at = Math.floor((Number(day) - first) / step);
    sums[at] = (sums[at] ?? 0) + tally[measure];
  }
  const most = Math.max(...sums);
  /** @type {(day: number) => string} */
  const date = (day) => new Date(day * DAY).toLocaleDateString(undefined, { dateStyle: 'medium', timeZone: 'UTC' });
  const columns = sums.map((sum, at) => {
    const height = sum && Math.max(2, (100 * sum) / most);
    return h('rect', { x: at + 0.12, y: 100 - height, width: 0.76, height }, h('title', {}, `${date(first + at * step)}: ${sum}`));
  });
  const peak = `at most ${most.toLocaleString()} ${step === 1 ? 'a day' : `in ${step} days`}`;
  const chart = h('svg.columns', { viewBox: `0 0 ${sums.length} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': `${title}, ${peak}` }, columns);
  return card(title, chart, h('div.row.axis', {}, muted(date(first)), muted(peak), muted(date(last))));
};

/** @type {(title: string, rows: [Child, number][]) => HTMLElement} */
const bars = (title, rows) => {
  const shown = rows.filter(([, value]) => value).sort((a, b) => b[1] - a[1]).slice(0, 8);
  const lines = shown.map(([label, value]) => [
    h('span', {}, label),
    h('svg', { 'aria-hidden': 'true' }, h('rect', { width: `${Math.max(1, (100 * value) / (shown[0]?.[1] ?? 1))}%`, height: '100%', rx: 3 })),
    muted(value.toLocaleString()),
  ]);
  return card(title, shown.length ? h('div.bars', {}, lines) : muted('None yet.'));
};

/** @type {View} */
const overviewView = async (query) => {
  const { total, days, projects, hosts } = await call('overview', { all_projects: !query.only });
  const heading = [h('h1', {}, 'Overview'), h('p.muted', {}, query.only ? [`${scope.project} only. `, link('Show all projects', '/')] : 'All projects')];
  if (!total.sessions && !total.memories) {
    const steps = [
      ['Bring in past sessions with ', code('remem backfill'), '.'],
      [link('Activate the hooks', '/setup'), ', so that new sessions are captured.'],
      [link('Save a memory', '/save'), ', or ask your agent to remember something.'],
    ];
    return [heading, card('Nothing is stored yet', h('ol', {}, steps.map((step) => h('li', {}, step))))];
  }
  const completion = total.turns ? `${Math.round((100 * (total.outcomes.completed ?? 0)) / total.turns)}%` : 'none';
  const figures = { Sessions: total.sessions, Turns: total.turns, Actions: total.actions, 'Turns completed': completion, Memories: total.memories };
  /** @type {(measure: 'turns' | 'memories') => [Child, number][]} */
  const byProject = (measure) => Object.entries(projects).map(([name, tally]) => [name === 'global' ? name : link(name, '/', { project: name, only: 1 }), tally[measure]]);
  return [
    heading,
    h('div.figures', {}, Object.entries(figures).map(([name, value]) => h('div.card', {}, muted(name), h('b', {}, value.toLocaleString())))),
    h('div.grid', {}, overTime('Turns over time', days, 'turns'), overTime('Memories over time', days, 'memories')),
    h('div.grid', {}, bars('Turns by outcome', Object.entries(total.outcomes)), bars('Turns by host', Object.entries(hosts).map(([host, tally]) => [host, tally.turns]))),
    h('div.grid', {}, bars('Turns by project', byProject('turns')), bars('Memories by project', byProject('memories'))),
  ];
};
