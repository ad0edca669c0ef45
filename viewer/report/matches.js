// Which slices the search finds.

import { describeSite, sites } from "#report/report.js";
import { state } from "#report/state.js";

/** @import { Ids } from "#common/data.js" */
/** @import { Lanes, Site } from "#report/types.js" */

/** @param {string} text */
function plain(text) {
  return text.normalize("NFKC").toLowerCase();
}

/** What finds this site alone. A bare name is quoted, since typed it also finds longer ones. @param {Site} site */
export function queryFor(site) {
  return describeSite(site) === site.name ? `"${site.name}"` : describeSite(site);
}

/** @param {string} query */
function prepare(query) {
  const wanted = plain(query.trim());
  const descriptions = wanted ? sites.map(describeSite) : [];
  const exact = wanted ? sites.map((site) => queryFor(site) === query) : [];
  const isExact = exact.includes(true);
  const digits = /^(?:task )?(\d{1,20})$/.exec(wanted)?.[1];
  return {
    query,
    wanted,
    isExact,
    id: digits === undefined ? undefined : BigInt(digits),
    bySite: (isExact ? exact : descriptions.map((it) => plain(it).includes(wanted))).map(Number),
    knownSites: sites.length,
    /** @type {WeakMap<Lanes, Uint8Array>} */
    found: new WeakMap(),
  };
}

let search = prepare("");

/** @param {Lanes} lanes */
function find(lanes) {
  const { wanted, isExact, id, bySite } = search;
  const found = new Uint8Array(lanes.site.length);
  /** @param {(index: number) => boolean} test */
  const add = (test) => {
    for (let index = 0; index < found.length; index++) if (test(index)) found[index] = 1;
  };
  /** @param {Ids} ids */
  const addIds = ({ high, low }) => {
    if (id === undefined) return;
    const halves = [Number(id >> 32n), Number(id & 0xffffffffn)];
    add((index) => low[index] === halves[1] && high[index] === halves[0]);
  };
  add((index) => bySite[lanes.site[index]] === 1);
  // Tasks and gaps have their scope's site, but are not that scope.
  let first = 0;
  for (const [row, role] of lanes.roles.entries()) {
    if (role === "tasks" || role === "gaps") found.fill(0, first, first + lanes.sizes[row]);
    first += lanes.sizes[row];
  }
  if (isExact) return found;
  addIds(lanes.id);
  for (const { numbers, texts } of lanes.details) {
    const byText = texts?.map((text) => plain(text).includes(wanted));
    if (numbers && byText) add((index) => byText[numbers[index]]);
  }
  return found;
}

/** 1 for each slice that matches, or nothing while there is no search. @param {Lanes} lanes */
export function matchesIn(lanes) {
  if (search.query !== state.query || search.knownSites !== sites.length)
    search = prepare(state.query);
  if (!search.wanted) return undefined;
  if (!search.found.has(lanes)) search.found.set(lanes, find(lanes));
  return search.found.get(lanes);
}
