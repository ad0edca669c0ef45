// The page of `scopestats serve` until there is a run to show.

import { data } from "#common/data.js";
import { element } from "#common/dom.js";
import { ask, pause } from "#common/live/connection.js";
import { setTheme } from "#common/theme.js";

const POLL_MS = 200;

const problems = element("p", "bad");
const title = element("h1", {}, element("span", "faint", "scopestats "), data.arguments.join(" "));
const text = "Waiting for a run. Start your program with --enable-scope-stats.";
setTheme("system");
document.body.append(
  element("div", "toolbar", title),
  element("div", { className: "waiting", role: "status" }, element("p", {}, text), problems),
);

async function waitForRun() {
  for (;;) {
    for await (const message of ask("status", () => ({}))) {
      const status = JSON.parse(new TextDecoder().decode(message));
      if (status.run) return location.reload();
      problems.textContent = status.problems.join(" ");
    }
    await pause(POLL_MS);
  }
}
waitForRun();
