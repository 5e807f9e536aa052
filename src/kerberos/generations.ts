import type { Redacted } from "effect";

/** One seed of a realm Secret, and what cannot be derived from it. Times are in milliseconds since 1970. */
export interface Generation {
  /** Counts from 1. */
  readonly number: number;
  readonly seed: Redacted.Redacted<Buffer>;
  /** When it became the active one. Absent if that is not known, as for the first. */
  readonly since?: number;
  /** The key versions of K/M, krbtgt and kadmin's services, by name. One that is absent equals `number`. */
  readonly versions?: Readonly<Record<string, number>>;
  /** For an older generation: when the last ticket under its keys has expired. */
  readonly ticketsEnd?: number;
}

/**
 * The steps of a rotation, in order.
 * - `Publish`: the KDC pods get the keytab of the next generation.
 * - `Switch`: that is now the active one, and the database gets its keys. The pods still have the previous master key.
 * - `Purge`: the pods get the new master key, and then the database loses the previous one.
 */
export const STEPS = ["Publish", "Switch", "Purge"] as const;
export type Step = (typeof STEPS)[number];

export interface Rekey {
  /** All generations before this one have leaked. */
  readonly generation: number;
  /** From when on the leaked keys could no longer change the database. Absent until then. */
  readonly lockedOutAt?: number;
  /** Hashes of the trusts' keys at that time. */
  readonly trusts?: ReadonlyArray<string>;
}

/** All that a realm Secret stores. */
export interface Generations {
  /** The id that the first seed gives, and that the realm keeps. It may be absent while that seed is here. */
  readonly id?: string;
  readonly active: Generation;
  /** Those that something still depends on, the newest first. */
  readonly older: ReadonlyArray<Generation>;
  /** Set exactly in the step `Publish`. */
  readonly next?: Generation & { readonly isRekey?: boolean };
  readonly step?: Step;
  /** The latest rekey. */
  readonly rekey?: Rekey;
  /** Tokens of the rotate and rekey requests that were taken up. */
  readonly handled?: ReadonlyArray<string>;
}

export const firstGeneration = (seed: Redacted.Redacted<Buffer>): Generations => ({
  active: { number: 1, seed },
  older: [],
});

/** The newest first. */
export const allOf = ({ next, active, older }: Generations): ReadonlyArray<Generation> =>
  next ? [next, active, ...older] : [active, ...older];
