// Steps `c_tests/watched.c` through its pipe, for the tests and the benchmarks.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/**
 * Returns once its run has started in `folder`.
 * @param {string} program @param {string} folder @param {string[]} flags
 * @param {Record<string, string>} variables
 */
export async function startWatched(program, folder, flags = [], variables = {}) {
  const child = spawn(program, ["--enable-scope-stats", ...flags], {
    cwd: folder,
    env: { ...process.env, ...variables },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "close");
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ready = async () => {
    if ((await answers.next()).done) throw new Error("the watched program has ended");
  };
  await ready();
  return {
    pid: Number(child.pid),
    /** @param {string} verb @param {string} name */
    tell(verb, name, count = 0) {
      child.stdin.write(`${verb} ${name} ${count}\n`);
      return ready();
    },
    /** Returns its exit status. */
    async stop() {
      child.stdin.end();
      return (await ended)[0];
    },
    async kill() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}
