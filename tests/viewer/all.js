// Runs every test in one process, so that they share a browser that is slow to start.

import { readdirSync } from "node:fs";

const files = readdirSync(new URL(".", import.meta.url)).filter((it) => it.endsWith(".test.js"));
await Promise.all(files.map((file) => import(`./${file}`)));
