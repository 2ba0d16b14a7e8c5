/** Loads a side file. A classic script is the only thing that a page opened from a file may load. */

import { h } from "pv/ui/dom.js";

/** Gives nothing if the file is absent, or is no side file. @type {import("pv/core/side_files.js").ScriptLoader} */
export function loadSideScript(src) {
  return new Promise((resolve) => {
    const end = () => {
      script.remove();
      resolve(Reflect.get(script, "sideFile"));
    };
    const script = h("script", { src, onload: end, onerror: end });
    document.head.append(script);
  });
}
