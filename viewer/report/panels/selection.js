// All that is known of the selected item.

import { element, fieldList } from "#common/dom.js";
import { count, duration } from "#common/format.js";
import { lastUpTo } from "#report/columns.js";
import { addPanel, section } from "#report/drawer.js";
import { entries, laneTracks } from "#report/layout.js";
import { fit, reveal } from "#report/navigate.js";
import { handOverSection, link, treeSection } from "#report/related.js";
import { describeSite, lengthOf, OF_PART, report, runPrefix, sites } from "#report/report.js";
import { requestTracks } from "#report/requests/columns.js";
import { spanRows } from "#report/requests/timings.js";
import { isSought, seek } from "#report/search.js";
import { state, update } from "#report/state.js";
import { rowOf, titleOf } from "#report/tracks/slices.js";

/** @import { LanesTrack } from "#report/tracks/lanes.js" */

/** Links to the scopes around a slice, innermost first. @param {LanesTrack} track @param {number} id @param {number} index */
function enclosing({ lanes, rows, group }, id, index) {
  const { start, length } = lanes;
  const above = rows.filter((row) => row.role === "scopes" && row.stop <= index).reverse();
  const links = above.flatMap((row) => {
    const outer = lastUpTo(start, start[index], row.first, row.stop);
    if (outer < row.first || start[outer] + length[outer] < start[index] + length[index]) return [];
    const select = link(titleOf(lanes, row, outer), () => reveal({ track: id, index: outer }));
    return element("p", {}, select, element("span", "faint", ` ${lengthOf(length[outer], group)}`));
  });
  return links.length > 0 && section("Within", ...links);
}

/** How the slice's site did in the summary. @param {LanesTrack} track @param {number} index @param {number} run */
function itsKind({ lanes, rows }, index, run) {
  const site = sites[lanes.site[index]];
  const { role } = rowOf(rows, index);
  if (role === "tasks" || role === "gaps" || lanes.count[index] > 1) return undefined;
  const all = role === "scopes" ? report.summary.scopes : spanRows();
  const row = all.find((it) => describeSite(it) === describeSite(site) && (it.run ?? run) === run);
  if (!row) return undefined;
  const time = (/** @type {number | undefined} */ ns) => ns !== undefined && duration(ns);
  const find = link(isSought(site) ? "Stop highlighting them" : "Highlight them", () => seek(site));
  const fields = fieldList([
    ["count", count(row.count)],
    ["total", time(row.total_ns)],
    ["p50", time(row.p50_ns)],
    ["p99", time(row.p99_ns)],
    ["max", time(row.max_ns)],
  ]);
  return section(`All of this site${OF_PART}`, fields, find);
}

addPanel({
  name: "Selection",
  order: 8,
  follows: ["picked", "query", "flipped", "pinned", "tracks"],
  isEmpty: () => !state.picked,
  render() {
    if (!state.picked) return [];
    const { track: id, index } = state.picked;
    const { track, run } = entries[id];
    const { title, fields } = track().describe(index);
    const lanes = laneTracks.find((it) => it.id === id)?.track;
    const zoom = link("Zoom to it", () => {
      update({ range: null });
      fit();
    });
    const turns =
      requestTracks().some((it) => it.id === id && it.track.lanes.count[index] === 1) &&
      link("Show its conversation's turns", () => update({ panel: "Conversation" }));
    const own = fieldList([...fields, ["track", runPrefix(run) + track().name]]);
    const parts = [
      section(title, own, zoom, turns && " · ", turns),
      handOverSection(state.picked),
      treeSection(state.picked),
      lanes && enclosing(lanes, id, index),
      lanes && itsKind(lanes, index, run),
    ];
    return [element("div", "side-by-side", ...parts)];
  },
});
