/** Resolves `pv/…` for Node, as the report's import map does for a browser. */

import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

const SOURCES = new URL("../../templates/js/", import.meta.url);

export const resolve = (name, context, next) =>
  next(name.startsWith("pv/") ? new URL(name.slice("pv/".length), SOURCES).href : name, context);

// Node loads this file again, in a thread of its own, to take `resolve` from it.
if (isMainThread) register(import.meta.url);
