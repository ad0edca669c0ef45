// Runs the WebAssembly trace processor of Perfetto's UI, which expects to be in a web worker.
// Usage: node trace_processor.cjs UI_FOLDER < requests > replies

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));
const worker = {
  console: new console.Console(process.stderr),
  WorkerGlobalScope: class {},
  location: { href: "file:///engine_bundle.js" },
  XMLHttpRequest: class {
    open(_method, name) {
      this.response = read(name);
    }
    send() {}
  },
  ...{
    crypto: require("node:crypto").webcrypto,
    performance,
    setTimeout,
    TextDecoder,
    Uint8Array,
    URL,
  },
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

// The engine finishes its start-up in a promise.
setImmediate(() => {
  const port = { postMessage: (reply) => process.stdout.write(reply) };
  worker.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
});
