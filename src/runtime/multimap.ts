/** Sets of strings, by key. Most keys have one value, which is stored without a `Set` to save memory. */
export class Multimap {
  readonly #values = new Map<string, string | Set<string>>();

  get(key: string): Array<string> {
    const entry = this.#values.get(key);
    return typeof entry === "string" ? [entry] : [...(entry ?? [])];
  }

  has(key: string): boolean {
    return this.#values.has(key);
  }

  includes(key: string, value: string): boolean {
    const entry = this.#values.get(key);
    return typeof entry === "object" ? entry.has(value) : entry === value;
  }

  count(key: string): number {
    const entry = this.#values.get(key);
    return typeof entry === "string" ? 1 : (entry?.size ?? 0);
  }

  keys(): Array<string> {
    return [...this.#values.keys()];
  }

  add(key: string, value: string): void {
    const entry = this.#values.get(key) ?? value;
    if (typeof entry !== "string") entry.add(value);
    else this.#values.set(key, entry === value ? value : new Set([entry, value]));
  }

  delete(key: string, value: string): void {
    const entry = this.#values.get(key);
    if (typeof entry === "object" ? entry.delete(value) && entry.size === 0 : entry === value)
      this.#values.delete(key);
  }
}
