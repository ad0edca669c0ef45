// The page of `sweep`, `histogram` and `merge`.

import { data } from "#common/data.js";
import { setTitle, show, start } from "#sweep/page.js";

setTitle(data.title);
show(data);
start(data.charts.length > 0);
