// Prints the text of a page's toolbar, for the tests in `crates/views/src/page/tests.rs`.
//
// Usage: node print.js PAGE

import assert from "node:assert/strict";
import { launch, visit } from "./chromium.js";

const browser = await launch();
const { page, faults } = await visit(browser, process.argv[2]);
console.log(await page.locator(".toolbar").textContent());
await browser.close();
assert.deepEqual(faults, []);
