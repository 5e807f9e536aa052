/** Sets of strings, by key. Most hold one, which is then kept without a set to save memory. */
export class Multimap {
  readonly #values = new Map<string, string | Set<string>>();

  get(key: string): Array<string> {
    const held = this.#values.get(key);
    return typeof held === "string" ? [held] : [...(held ?? [])];
  }

  has(key: string): boolean {
    return this.#values.has(key);
  }

  includes(key: string, value: string): boolean {
    const held = this.#values.get(key);
    return typeof held === "object" ? held.has(value) : held === value;
  }

  count(key: string): number {
    const held = this.#values.get(key);
    return typeof held === "string" ? 1 : (held?.size ?? 0);
  }

  keys(): Array<string> {
    return [...this.#values.keys()];
  }

  add(key: string, value: string): void {
    const held = this.#values.get(key) ?? value;
    if (typeof held !== "string") held.add(value);
    else this.#values.set(key, held === value ? value : new Set([held, value]));
  }

  delete(key: string, value: string): void {
    const held = this.#values.get(key);
    if (typeof held === "object" ? held.delete(value) && held.size === 0 : held === value)
      this.#values.delete(key);
  }
}
