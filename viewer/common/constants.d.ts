// `crates/views/src/page/constants.rs` writes this module into each page.

export const TIME_UNITS: string[];
export const BYTE_UNITS: string[];
/** Ticks lie at one of these times a power of ten. */
export const ROUND_FACTORS: number[];
/** How many variables `--series-N`, `--heat-N` and `--slice-N` there are. */
export const SERIES_COLOURS: number;
export const HEAT_COLOURS: number;
export const SLICE_COLOURS: number;
/** A smaller slowdown counts as none. */
export const NOTICEABLE_SLOWDOWN: number;
/** The first that a word has says how its singular ends. */
export const PLURAL_ENDINGS: [many: string, one: string][];
/** The locations that stand for none, and the title of a site that has no name either. */
export const NO_PLACE: string[];
export const TOP_LEVEL: string;
