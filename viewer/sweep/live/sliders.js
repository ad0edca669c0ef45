// A parameter's slider, with one thumb for a point or two for a range.

import { element } from "#common/dom.js";
import { choiceOf, choose, middleOf, stopsOf } from "#sweep/live/selection.js";

/** @import { Slider } from "#sweep/live/selection.js" */

/** Its width, as in live.css. */
const THUMB = 16;

/** Its `update` shows the selection. @param {Slider} slider @param {() => void} moved */
export function sliderOf(slider, moved) {
  const stops = stopsOf(slider);
  const last = stops.length - 1;
  /** @param {number} value */
  const nearest = (value) => {
    const distances = stops.map((it) => Math.abs(it - value));
    return distances.indexOf(Math.min(...distances));
  };
  /** @param {number[]} ends */
  const pick = (...ends) => {
    choose(slider, ...ends);
    moved();
  };
  /** One thumb pushes the other along. @param {number} end 0 or 1. @param {number} value */
  const move = (end, value) => {
    const { from, to, isRange } = choiceOf(slider);
    if (!isRange) pick(value);
    else if (end === 0) pick(value, Math.max(value, to));
    else pick(Math.min(from, value), value);
  };

  const thumbs = [0, 1].map((end) => {
    const thumb = element("input", { type: "range", max: String(last) });
    thumb.oninput = () => move(end, stops[thumb.valueAsNumber]);
    return thumb;
  });
  const track = element("div", "track", ...thumbs);
  // Of two inputs on top of each other, only the thumbs can take the pointer.
  track.onpointerdown = ({ target, offsetX }) => {
    if (target !== track) return;
    const share = (offsetX - THUMB / 2) / (track.clientWidth - THUMB);
    const value = stops[Math.round(last * Math.min(1, Math.max(0, share)))];
    const { from, to } = choiceOf(slider);
    move(Number(value > from / 2 + to / 2), value);
  };
  const toggle = element("input", {
    type: "checkbox",
    ariaLabel: `A range of ${slider.name}`,
    onchange: () =>
      toggle.checked ? pick(slider.low, slider.high) : pick(stops[nearest(middleOf(slider))]),
  });
  const value = element("span", "value");
  const heading = [
    element("b", {}, slider.name),
    value,
    element("label", "faint", toggle, "Range"),
  ];
  const made = element("div", "slider", element("div", {}, ...heading), track);

  const update = () => {
    const { from, to, isRange } = choiceOf(slider);
    made.classList.toggle("ranged", isRange);
    toggle.checked = isRange;
    thumbs[1].hidden = !isRange;
    value.textContent = from < to ? `${from} to ${to}` : String(from);
    for (const [index, end] of [from, to].entries()) {
      const [thumb, word] = [thumbs[index], ["from", "to"][index]];
      thumb.valueAsNumber = nearest(end);
      thumb.ariaLabel = isRange ? `${slider.name} ${word}` : slider.name;
      thumb.ariaValueText = String(end);
      track.style.setProperty(`--${word}`, `${(100 * nearest(end)) / last}%`);
    }
  };
  return { element: made, update };
}
