/** Loads the packs that did not fit in the page, which `outputs/side_files.py` writes into a folder beside it. */

import { decodeJson } from "pv/core/blobs.js";
import { decodeParts, PackIndex } from "pv/core/packs.js";

/**
 * @import { Pack } from "pv/core/packs.js"
 * @typedef {(address: string) => Promise<{name: string, blobs: string[]} | undefined>} ScriptLoader
 */

const FOLDER_SUFFIX = "_more";

/**
 * Nothing is requested until something is needed, so a page that is alone opens like any other.
 * It fires `change` when what can be reached may have changed.
 */
export class SideFiles extends EventTarget {
  /** @type {"unasked" | "found" | "missing"} */
  status = "unasked";
  /** Files that the index lists, and that were absent, cut off or not what their name says. @type {Set<string>} */
  damaged = new Set();
  /** @type {Promise<void> | undefined} */
  #looking;
  #indexFile;
  #names;
  #loadScript;

  /** @param {{folder: string, index: string}} place @param {Map<string, string[]>} names @param {ScriptLoader} loadScript */
  constructor({ folder, index }, names, loadScript) {
    super();
    this.folder = folder;
    this.index = new PackIndex([], names);
    this.#indexFile = index;
    this.#names = names;
    this.#loadScript = loadScript;
  }

  get hasFailed() {
    return this.status === "missing" || this.damaged.size > 0;
  }

  /** Resolves once `status` is known. */
  look() {
    this.#looking ??= this.#readIndex().then(() => this.#announce());
    return this.#looking;
  }

  /** For when the reader has put the folder in place, or the network is back. */
  lookAgain() {
    this.damaged.clear();
    this.#looking = undefined;
    return this.look();
  }

  /** @param {string} family @param {string} name */
  locate(family, name) {
    const place = this.index.locate(family, name);
    if (!place) return undefined;
    // A set without stored scores needs its genes, which may be in any file.
    const isDamaged = place.pack.parts.values ? this.damaged.has(place.pack.file ?? "") : this.damaged.size > 0;
    return isDamaged ? undefined : place;
  }

  /** Nothing, if its file is damaged. @param {Pack} pack */
  async unpack(pack) {
    const file = pack.file ?? "";
    const parts = await this.#read(this.folder, file, (blobs) => decodeParts(pack, blobs));
    if (!parts && !this.damaged.has(file)) {
      this.damaged.add(file);
      this.#announce();
    }
    return parts;
  }

  /** Under the name that the folder was given, or else the one that it has if it was renamed along with the page. */
  async #readIndex() {
    for (const folder of new Set([this.folder, folderOfThisPage() ?? this.folder])) {
      const packs = await this.#read(folder, this.#indexFile, ([text]) => decodeJson(text));
      if (packs) {
        Object.assign(this, { status: "found", folder, index: new PackIndex(packs, this.#names) });
        return;
      }
    }
    Object.assign(this, { status: "missing", index: new PackIndex([], this.#names) });
  }

  /**
   * A file's name is a hash of its content, which it repeats. So one that gives another name is from another render.
   * @template T @param {string} folder @param {string} file @param {(blobs: string[]) => Promise<T>} parse
   */
  async #read(folder, file, parse) {
    const content = await this.#loadScript(`./${encodeURIComponent(folder)}/${file}`);
    return content?.name === file ? parse(content.blobs).catch(() => undefined) : undefined;
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }
}

function folderOfThisPage() {
  try {
    const stem = decodeURIComponent(location.pathname.split("/").at(-1) ?? "").replace(/\.html?$/i, "");
    return stem ? stem + FOLDER_SUFFIX : undefined;
  } catch {
    return undefined; // its name is not UTF-8
  }
}
