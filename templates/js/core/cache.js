/** Keeps the most recently used results. @template K, V */
export class RecentCache {
  /** @type {Map<K, V>} */
  #entries = new Map();
  #capacity;

  /** @param {number} capacity */
  constructor(capacity) {
    this.#capacity = capacity;
  }

  /** @param {K} key @param {() => V} make */
  get(key, make) {
    const value = this.#entries.get(key) ?? make();
    this.#entries.delete(key);
    this.#entries.set(key, value);
    if (this.#entries.size > this.#capacity) this.#entries.delete(/** @type {K} */ (this.#entries.keys().next().value));
    return value;
  }

  /** @param {K} key */
  forget(key) {
    this.#entries.delete(key);
  }
}
