import { data } from "../common/data.js";
import { element } from "../common/dom.js";

/** @type {import("./types.js").Report} */
const { health } = data;
const [tone, verdict] = health.verdict;
document.body.append(element("h1", tone, verdict), element("p", {}, health.facts));
