// The results of `api.rs`, as far as the page uses them.

type Child = Node | string | number | false | null | undefined | Child[];
type Fields = Record<string, string>;
type View = (query: Fields) => Promise<Child>;

interface Stored {
  id: string; kind: string; status: string; text: string; created_at: string; updated_at: string; pinned?: boolean;
  title?: string; topic?: string; speaker?: string; author?: string; editor?: string; host?: string; branch?: string; commit?: string; superseded_by?: string;
  project?: string; unmerged?: boolean; stale?: { path: string; drift: string }[]; snippet?: string;
}
interface Session { parent: string | null; host: string; name: string; branch: string | null; started_at: string; ended_at: string }
interface Detail extends Stored {
  files: { path: string }[]; history: { at: string; text: string }[]; replaced: Stored[]; before: Stored[]; after: Stored[]; session: Session | null;
}
interface Tally { sessions: number; turns: number; actions: number; memories: number; outcomes: Record<string, number> }
interface Described extends Session { project: string; opening: string | null; tally: Tally }
interface Page<T> { items: T[]; next: number | null }
interface Turn {
  at: string; outcome: string; request: Stored | null; understanding: Stored | null; result: Stored | null;
  actions: { file?: string; command?: string; exit?: number | null; error?: string }[];
}
interface Workstream { name: string; status: string; next_step: string | null; blockers: string | null; updated_at: string }
interface CodeHit { path: string; first: number; last: number; definition: string | null; lines: [number, string][]; memories: Stored[] }

interface Results {
  pulse: number[];
  projects: { projects: { name: string }[]; here: string | null };
  overview: { total: Tally; days: Record<string, Tally>; projects: Record<string, Tally>; hosts: Record<string, Tally> };
  sessions: Page<Described>;
  session: { session: Described; turns: Page<Turn>; injected: [string, Stored[]][] };
  search: { hits: Stored[]; repairs: { typed: string; searched: string }[]; advice?: string; fallback?: string };
  read: Detail[];
  capture: Stored & { redacted: boolean; similar: Stored | null };
  edit: Stored;
  govern: { records: Stored[]; echoes: Stored[] };
  review: { stale: Stored[]; duplicates: [Stored, Stored][]; never_used: Stored[] };
  confirm: Stored;
  timeline: { records: Stored[] };
  workstream: { workstreams: Workstream[] };
  locate: { branch: string | null; commit: string | null; uncommitted: boolean; hits: CodeHit[]; warning?: string; next_step?: string };
  doctor: { findings: { subject: string; verdict: string; detail: string; fix: string | null }[] };
  activate: { diff: string };
}
