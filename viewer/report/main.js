// The page of `scopestats report`. The files in `panels/` have added themselves by now.

import { element } from "../common/dom.js";
import { onSystemTheme, setTheme } from "../common/theme.js";
import { answers } from "./answers.js";
import { drawer, startDrawer } from "./drawer.js";
import { followKeys } from "./keys.js";
import { followHash } from "./link.js";
import { liveNotes } from "./notes.js";
import { overview } from "./overview.js";
import { hasTimeline } from "./report.js";
import { state, update, watch } from "./state.js";
import { startTimeline, timeline } from "./timeline.js";
import { TITLE, toolbar } from "./toolbar.js";

watch(["theme"], () => setTheme(state.theme));
// Any new value makes the canvases repaint, and any but "light" and "dark" follows the system.
onSystemTheme(() => state.theme.startsWith("system") && update({ theme: `system ${Date.now()}` }));

document.title = `${TITLE} – scopestats`;
const views = hasTimeline ? [overview, timeline] : [];
const page = element(
  "main",
  hasTimeline ? "" : "tables-only",
  toolbar(),
  answers(),
  liveNotes(),
  ...views,
  drawer,
);
followHash();
followKeys();
document.body.append(page);
startDrawer();
if (hasTimeline) startTimeline();
