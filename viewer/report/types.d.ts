// What `crates/views/src/report/` puts in the page. Times are nanoseconds from a group's own start.
// What is marked as derived is not in the page, and `moments.js` works it out.

import type { Ids } from "#common/data.js";

export type Column = Float64Array;
export type Tone = "plain" | "good" | "warning" | "bad";

export interface Site {
  site: string;
  name?: string;
  file?: string;
}

export interface Detail {
  name: string;
  /** With `texts`, each is an index into them. */
  numbers?: Column;
  unit?: string | null;
  texts?: string[];
  ids?: Ids;
}

/** The columns hold the slices of all rows, one row after another. */
export interface Lanes {
  kind: "lanes";
  name: string;
  roles: ("scopes" | "tasks" | "gaps" | "lane" | "tier" | "starts")[];
  sizes: Column;
  /** If the moments give the starts: by row, whether they give the ends too. */
  hasEnds: boolean[] | null;
  /** Derived, as far as the moments give them. */
  start: Column;
  length: Column;
  ending: Column;
  count: Column;
  blocks: Record<"total" | "longest", Column>;
  /** In a stretch that was fetched: the same track of the whole run. */
  whole?: Lanes;
  /** Both are derived. */
  total: Column;
  longest: Column;
  site: Column;
  id: Ids;
  details: Detail[];
  lead: number | null;
  strand: number | null;
  tid: number | null;
  /** Each slice's node, and each node's parent and root. A root is its own parent. */
  trees: { node: Column; parent: Column; root: Column; hasChildren: boolean } | null;
  /** The threads on which each span began and ended, or 0 if it stayed on one. */
  threads: { began: Column; ended: Column } | null;
}

/** The highest value, and the top of the scale that it is drawn on. */
export interface ValueScale {
  peak: number;
  ceiling: number;
}

/** Some samples: all of these sites, or those with these indices. */
export type Chosen = { sites?: Column; indices?: Column };

/** The records that carry values, in order of time. */
export interface Samples {
  time: Column;
  phase: Uint8Array;
  site: Int32Array;
  /** The index of its slice, or else its place among the lone samples. */
  item: Int32Array;
  lanesOf(sample: number): Lanes | undefined;
  /** The sample at the begin of the slice that this one ends, or -1. */
  beginOf(sample: number): number;
}

export interface Gauge extends ValueScale {
  kind: "gauge";
  name: string;
  resource: string;
  unit: string | null;
  ring: number | null;
  capacity: number | null;
  reserved: number;
  /** Nothing was sampled after this time. */
  end: number;
  chosen: Chosen;
  /** Derived, here and in the exits. */
  sample: Column;
  level: Column;
  /** The unread columns are what to add to the figures that the levels at a scope's ends imply. */
  exits: ValueScale & { chosen: Chosen } & Record<
      "sample" | "unreadHighWater" | "unreadLevel" | "allocated",
      Column
    >;
  bySite: { site: number; count: number; figures: number[] }[];
}

/** One instance of a resource, as moments in the order of its calls. */
export interface Pool extends ValueScale {
  kind: "pool";
  name: string;
  resource: string;
  unit: string | null;
  ring: number;
  capacity: number | null;
  reserved: number;
  /** A ring or a level has only marks. */
  hasBlocks: boolean;
  /** The sites that have a band of their own, from the foot of the stack. */
  bands: number[];
  time: Column;
  /** How many of the changes lead to each moment. */
  changed: Column;
  /** A size or a count of blocks is doubled, less one if it is negative. */
  changes: Record<"path" | "size" | "blocks", Column>;
  marks: Record<"kind" | "moment" | "site" | "tid" | "size" | "waited" | "count", Column>;
}

export interface Curve {
  name: string;
  /** If there are these indices of moments, the times are derived. */
  moment?: Column;
  time: Column;
  value: Column;
}

export interface Chart extends ValueScale {
  kind: "chart";
  name: string;
  unit: string | null;
  limit: [name: string, level: number] | null;
  /** It counts only the records that were kept, so a 0 is a gap. */
  isLowerBound: boolean;
  curves: Curve[];
}

export interface Band {
  kind: "band";
  /** The lowest p50 and the highest p99. */
  ends: [number, number];
  isLog: boolean;
  name: string;
  /** Where each frame starts, and the last one ends. */
  frames: Column;
  p50: Column;
  p99: Column;
}

export interface Heatmap {
  kind: "heatmap";
  name: string;
  frames: Column;
  edges: Column;
  /** By frame, and then by bin. */
  counts: Column;
}

export interface Group {
  title: string;
  offset: number;
  start: number;
  end: number;
  untimed: boolean;
  /** If records were left out: a resource's sample says nothing of a longer time until the next. */
  longestStep: number | null;
  notes: string[];
  merged: { slices: number; curves: number };
  markers: { time: number; name: string }[];
  /** `moments.rs` says what the kinds are. `samples` counts those. */
  moments: { time: Column; kind: Column; samples: number };
  /** The samples that are no slice's edge. */
  lone: { phase: Column; site: Column; tid: Column; task: Ids };
  /** Derived. */
  samples: Samples;
  /** Those that hold blocks. The path around one is `back` places before it, unless that is 0. */
  paths: { back: Column; site: Column };
  tracks: (Lanes | Gauge | Pool | Chart | Band | Heatmap)[];
}

export interface Reached extends Site {
  peak: number;
  share?: number;
  phase: string;
  task_id: string;
  ts?: number;
  run?: number;
}

export interface Amounts {
  resource: string;
  ring: number | null;
  capacity: number | null;
  reserved?: number;
}

export interface Peak extends Amounts {
  unit: string | null;
  is_lower_bound?: boolean;
  observed: Reached;
  scope_high_water?: Reached;
  real_occupancy?: Reached;
  scope_alloc?: Reached;
}

export type Time = `${"total" | "self" | "mean" | "min" | "max" | "p50" | "p90" | "p99"}_ns`;
/** With several runs, `exports` has each aiperf export's own row, and that names its `run`. */
export type Timing = Site &
  Timed & {
    slowest?: { tag?: string; ts: number | null; dur: number; run?: number }[];
    exports?: Timing[];
    run?: number;
  };

export interface OpenScope extends Site {
  depth: number;
  ring: number;
  tid?: number;
  thread?: string;
  ts?: number;
  /** How long it is known to have been open. */
  openNs: number | null;
  /** How many open scopes are around it. */
  outer: number;
  run?: number;
}

export interface LastLevel extends Amounts {
  unit: string | null;
  level: number;
  /** The scope in which the run stopped passes its values. */
  isOwn: boolean;
  /** It is what that scope began with, so the trace may hide what the scope took. */
  isAsAtBegin: boolean;
}

/** How a run ended, and where. The most telling thread and level come first. */
export interface RunStop {
  ending: string;
  hasDied: boolean;
  /** How many scopes are open. */
  open: number;
  /** Each has its innermost scope first. */
  threads: { scopes: OpenScope[]; evidence: string | null }[];
  levels: LastLevel[];
}

/** What `--from` and `--to` chose. */
export interface Part {
  bounds: string;
  caveat: string;
  /** Otherwise the summary is that of the whole run. */
  hasOwnFigures: boolean;
  outlasting: (Site & { count: number; max_ns: number })[];
  outlastingTitle: string;
}

export interface RunStatus {
  source: string;
  program: string | null;
  healthy: boolean;
  state: string;
}

export interface Usage extends Site {
  count: number;
  resource?: string;
  total?: number;
  largest?: number;
  task_id?: string;
}

export interface Trigger {
  reason: string;
  ts: number | null;
  dur?: number;
  run?: number;
}

/** As `summary --json` prints it, but task ids are strings. */
export interface Summary {
  /** These three are flight mode's. */
  triggers?: Trigger[];
  triggers_fired?: number;
  triggers_suppressed?: number;
  status: { runs: RunStatus[] };
  peaks: Peak[];
  scopes: Timing[];
  spans: Timing[];
  counters: Record<string, number>;
  /** By run. */
  counter_exports?: Record<string, (number | null)[]>;
  views: {
    timing: { reason?: string };
    tree: { rows?: (Timing & { depth: number })[]; note?: string };
    task: { rows?: Usage[] };
  };
}

/** The moments at which the summary knows a pool's holders. */
export type Stop = "firstFailure" | "peak" | "end";
export type Held = { count: number; size: number };
/** `within` names the scopes around it, outermost first. */
export type Holder = Site & Held & { within?: string[] };
export type Timed = { count: number } & { [key in Time]?: number };

/** By figure, why it is a lower bound or is missing. */
interface Doubts {
  lower_bounds?: Record<string, string>;
  unavailable?: Record<string, string>;
}

export interface Failure extends Site, Doubts {
  size: number | null;
  ts?: number;
  run?: number;
  free: number | null;
  largest_free: number | null;
  last_level?: number;
}

/** As `summary --json` has it, but for the holders and the keys from `name` on. */
export interface PoolRow extends Doubts {
  resource: string;
  ring: number;
  kind: "pool" | "ring" | "level";
  unit: string | null;
  capacity: number | null;
  reserved?: number;
  peak: number | null;
  share?: number;
  run?: number;
  failures: { count: number; first?: Failure };
  allocations: number;
  lifetimes: Timed;
  waits: Timed;
  sites: (Site & Held & { largest: number; failures: number; lifetimes: Timed; waits: Timed })[];
  misuse: (Site & {
    kind: "double_free" | "unknown_free" | "id_in_use";
    count: number;
    id: string;
    tid?: number;
    ts?: number;
  })[];
  name: string;
  /** The first failure, in the words of the health's note. */
  failureNote: string | null;
  held: Record<Stop, { total: Held; sites: Holder[]; paths: Holder[] } | null>;
  endsEarly: boolean;
  sitesCut: number;
  misuseCut: number;
}

/** `crates/views/src/report/served.rs` describes it. */
export interface Served {
  run: string;
  version: number;
  isGrowing: boolean;
}

export interface Report {
  /** Only a server's report has it. */
  served?: Served;
  capacity?: import("#report/panels/capacity.js").Capacity;
  health: {
    verdict: [Tone, string];
    facts: string;
    notes: [Tone, string][][];
    /** The runs' indices, from those that died to the healthy ones. */
    worstFirst: number[];
    stops: RunStop[];
  };
  part: Part | null;
  summary: Summary;
  pools: PoolRow[];
  rowsCut: number;
  /** Every path, after the one around it. */
  callTree: { size: number; isTimed: boolean; sites: Site[] } & Record<
    "site" | "depth" | "count" | "total",
    Column
  >;
  arguments: string[];
  unread: string[];
  timeline: {
    start: number;
    end: number;
    recordStep: number;
    sites: Site[];
    abbreviations: [name: string, forms: string[]][];
    groups: Group[];
  };
}
