/** Remembers the results that the last round used, and forgets the rest. */
export class Memo<A> {
  #last = new Map<string, A>();
  #current = new Map<string, A>();

  nextRound(): void {
    [this.#last, this.#current] = [this.#current, new Map()];
  }

  get(key: string, compute: () => A): A {
    const value = this.#current.get(key) ?? this.#last.get(key) ?? compute();
    this.#current.set(key, value);
    return value;
  }
}
