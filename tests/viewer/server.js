// Starts `scopestats serve`, for the tests and the benchmarks.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/** Returns once it has printed its address. @param {string} program @param {string[]} words */
export async function startServer(program, words) {
  const child = spawn(program, ["serve", ...words], { stdio: ["ignore", "pipe", "pipe"] });
  let stderr = "";
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  const ended = once(child, "close");
  const failed = ended.then(() => Promise.reject(new Error(`serve ended: ${stderr}`)));
  const [url] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);
  return {
    url: String(url),
    pid: Number(child.pid),
    stderr: () => stderr,
    /** Presses Ctrl-C, and returns the exit status. */
    async stop() {
      child.kill("SIGINT");
      return (await ended)[0];
    },
  };
}
