// The page of `scopestats report`. Each panel adds itself to the drawer as it is imported.

import "#report/panels/capacity.js";
import "#report/panels/conversation.js";
import "#report/panels/flame.js";
import "#report/panels/health.js";
import "#report/panels/held.js";
import "#report/panels/pools.js";
import "#report/panels/range.js";
import "#report/panels/resources.js";
import "#report/panels/selection.js";
import "#report/panels/summary.js";
import { element } from "#common/dom.js";
import { onSystemTheme, setTheme } from "#common/theme.js";
import { answers } from "#report/answers.js";
import { drawer, startDrawer } from "#report/drawer.js";
import { followKeys } from "#report/keys.js";
import { followHash } from "#report/link.js";
import { liveNotes } from "#report/notes.js";
import { overview } from "#report/overview.js";
import { hasTimeline } from "#report/report.js";
import { state, update, watch } from "#report/state.js";
import { startTimeline, timeline } from "#report/timeline.js";
import { toolbar } from "#report/toolbar.js";
import { goToTrigger } from "#report/triggers.js";

watch(["theme"], () => setTheme(state.theme));
// Any new value makes the canvases repaint, and any but "light" and "dark" follows the system.
onSystemTheme(() => state.theme.startsWith("system") && update({ theme: `system ${Date.now()}` }));

/** Makes an element again for each later report. @param {() => HTMLElement} make */
function renewed(make) {
  let made = make();
  watch(["reports"], () => {
    const old = made;
    made = make();
    old.replaceWith(made);
  });
  return made;
}

const views = hasTimeline ? [overview, timeline] : [];
const page = element(
  "main",
  hasTimeline ? "" : "tables-only",
  toolbar(),
  renewed(answers),
  renewed(liveNotes),
  ...views,
  drawer,
);
followHash();
if (!location.hash) goToTrigger();
followKeys();
document.body.append(page);
startDrawer();
if (hasTimeline) startTimeline();
