import { Redacted } from "effect";
import { activate, begin, finish, switched } from "../../../src/controllers/server/rotation/steps.ts";
import type { Generations } from "../../../src/kerberos/generations.ts";
import { keysOf } from "../../../src/kerberos/realm-keys.ts";

export const seedOf = (fill: number | string) => Redacted.make(Buffer.alloc(32, fill));

/** After all steps of a rotation or a rekey at the time `now`, with tickets that last a second. */
export function rotated(
  from: Generations,
  isRekey = false,
  now = 1000,
  seed = seedOf(`${from.active.number}`),
) {
  const times = { now, ticketsEnd: now + 1000 };
  const published = begin(from, seed, isRekey, []);
  return finish(switched(activate(published, "EXAMPLE.COM", new Map(), times), times, () => []));
}

/** As the realm Secret has them once the older ones are dropped. */
export const withoutOlder = (generations: Generations): Generations => ({
  ...generations,
  id: keysOf("EXAMPLE.COM", generations).id,
  older: [],
});
