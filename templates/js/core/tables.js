/** Gives the tables that the analyses declare as rows. A name that none declares is a fault in the code, and throws. */

/** @typedef {[string, any[]][]} Columns each one's name and values */

/** @param {string} name @param {readonly string[]} declared @param {string} noun */
export function requireDeclared(name, declared, noun) {
  if (!declared.includes(name)) throw new Error(`no ${noun} is called ${name}`);
}

/** Promises and JSON ask any object for these properties. */
const PROBES = ["then", "toJSON"];

/** Rows have this prototype, so that asking one for a column that it lacks throws. */
const NO_OTHER_COLUMN = new Proxy(
  {},
  {
    get(plain, key) {
      if (typeof key === "symbol" || key in plain || PROBES.includes(key)) return Reflect.get(plain, key);
      throw new Error(`no column is called ${key}`);
    },
  },
);

/** Turn a table's columns into one object for each row. @param {Columns} columns @returns {any[]} */
export function asRows(columns) {
  return (columns[0]?.[1] ?? []).map((_, row) =>
    Object.setPrototypeOf(Object.fromEntries(columns.map(([key, values]) => [key, values[row]])), NO_OTHER_COLUMN),
  );
}

/** @template RowOf for each table's name, the type of its rows */
export class Tables {
  /** @type {Map<string, any[]>} */
  #rows = new Map();
  #columns;
  #declared;

  /** @param {[string, Columns][]} tables those in the page @param {readonly string[]} declared */
  constructor(tables, declared) {
    this.#columns = new Map(tables);
    this.#declared = declared;
  }

  /** Tell whether the page has a table, which means that its analysis ran and it was not hidden. @param {keyof RowOf & string} name */
  has(name) {
    requireDeclared(name, this.#declared, "table");
    return this.#columns.has(name);
  }

  /** Return a table's rows, or none if the page lacks the table. @template {keyof RowOf & string} Name @param {Name} name @returns {RowOf[Name][]} */
  rows(name) {
    requireDeclared(name, this.#declared, "table");
    const rows = this.#rows.get(name) ?? asRows(this.#columns.get(name) ?? []);
    this.#rows.set(name, rows);
    return rows;
  }
}
