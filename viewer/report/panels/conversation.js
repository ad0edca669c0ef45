// The turns of the selected request's conversation.

import { element } from "#common/dom.js";
import { count, counted, duration } from "#common/format.js";
import { table } from "#common/table.js";
import { isSameItem } from "#report/arrows.js";
import { addPanel, section } from "#report/drawer.js";
import { reveal, showAll } from "#report/navigate.js";
import { link, treeSection } from "#report/related.js";
import { moment } from "#report/report.js";
import { detailNamed, requestTracks } from "#report/requests/columns.js";
import { state } from "#report/state.js";
import { detailAt, ENDINGS, rowOf } from "#report/tracks/slices.js";

/** @import { Column } from "#common/table.js" */
/** @import { Item } from "#report/state.js" */

/** @param {Item | null} item */
function conversationOf(item) {
  const own = requestTracks().find((it) => it.id === item?.track);
  if (!item || !own || own.track.lanes.count[item.index] > 1) return undefined;
  return { run: own.run, id: detailAt(detailNamed(own.track.lanes, "conversation"), item.index) };
}

/** In order of time, with the cancelled ones. @param {{run: number, id: string}} conversation */
function turnsOf({ run, id }) {
  const turns = requestTracks()
    .filter((it) => it.run === run)
    .flatMap(({ id: track, track: { lanes, rows } }) => {
      const { numbers, texts = [] } = detailNamed(lanes, "conversation");
      const own = texts.indexOf(id);
      const found = [];
      for (let at = numbers.indexOf(own); at >= 0; at = numbers.indexOf(own, at + 1)) {
        if (lanes.count[at] > 1) continue;
        const length = rowOf(rows, at).role === "starts" ? Number.NaN : lanes.length[at];
        found.push({ track, index: at, lanes, start: lanes.start[at], length, pause: Number.NaN });
      }
      return found;
    })
    .sort((one, other) => one.start - other.start);
  let busyUntil = -Infinity;
  for (const [at, turn] of turns.entries()) {
    const isKnown = at > 0 && !Number.isNaN(turns[at - 1].length);
    if (isKnown && turn.start >= busyUntil) turn.pause = turn.start - busyUntil;
    busyUntil = Math.max(busyUntil, turn.start + (turn.length || 0));
  }
  return turns;
}

/** @typedef {ReturnType<typeof turnsOf>[0]} Turn */

const known = (/** @type {number} */ value) => (Number.isNaN(value) ? null : value);
/** @param {string} title @param {(value: number) => string} show @returns {Column<Turn>} */
const figure = (title, show) => ({
  title,
  value: ({ lanes, index }) => known(detailNamed(lanes, title).numbers[index]),
  show,
});
/** @param {string} title @returns {Column<Turn>} */
const text = (title) => ({
  title,
  value: ({ lanes, index }) => detailAt(detailNamed(lanes, title), index) || null,
});
/** @type {Column<Turn>[]} */
const columns = [
  text("turn"),
  { title: "start", value: (turn) => turn.start, show: (it) => moment(it, undefined, 1e6) },
  { title: "pause before", value: (turn) => known(turn.pause), show: duration },
  { title: "duration", value: (turn) => known(turn.length), show: duration },
  figure("first token", duration),
  ...["input", "cached", "output"].map((name) => figure(name, count)),
  { title: "state", value: ({ lanes, index }) => ENDINGS[lanes.ending[index]][0] || null },
  text("x_request_id"),
];
const order = {};

addPanel({
  name: "Conversation",
  order: 8.5,
  follows: ["picked", "flipped", "pinned"],
  isEmpty: () => !conversationOf(state.picked),
  render() {
    const { picked } = state;
    const conversation = conversationOf(picked);
    if (!picked || !conversation) return [];
    const turns = turnsOf(conversation);
    const { group } = requestTracks().find((it) => it.id === picked.track)?.track ?? {};
    const end = turns.reduce((last, it) => Math.max(last, it.start + (it.length || 0)), 0);
    const facts = `${counted(turns.length, "turn")} over ${duration(end - turns[0].start)}. `;
    const merged = group?.merged.slices ? "Turns that were merged are missing. " : "";
    const options = {
      pick: (/** @type {Turn} */ { track, index }) => reveal({ track, index }),
      isPicked: (/** @type {Turn} */ turn) => isSameItem(turn, picked),
      keep: order,
    };
    const zoom = link("Zoom to them", () => showAll(turns));
    const own = section(
      conversation.id,
      element("p", {}, facts + merged, zoom),
      table(turns, columns, options),
    );
    return [element("div", "side-by-side", own, treeSection(picked))];
  },
});
