// The report as `scopestats serve` shows it. `crates/live/src/run/` is the other half.

import "#report/main.js";
import { bar } from "#report/live/bar.js";
import { followView } from "#report/live/detail.js";
import { followRun } from "#report/live/follow.js";

document.querySelector(".toolbar")?.after(bar);
followView();
followRun();
