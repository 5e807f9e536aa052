import { Either, Option, Redacted, Schema } from "effect";
import { allOf, firstGeneration, type Generation, type Generations, STEPS } from "./generations.ts";
import { keysOf, seedId } from "./realm-keys.ts";

// A realm Secret has the first seed under `seed`, later ones under `seed-2`, `seed-3` and so on, and from the first
// rotation on JSON under `state`. Values here are in base64, as a Secret and a backup have them.

export type RealmData = Readonly<Record<string, string>>;

export const SEED_BYTES = 32;
export const STATE_KEY = "state";
/** For a Secret without a state that no longer has the first seed. */
export const ID_KEY = "id";

const FORMAT = 1;

export const seedKey = (generation: number): string => (generation === 1 ? "seed" : `seed-${generation}`);

/** Undefined for a data key that is not a seed's. */
export const generationOfKey = (key: string): number | undefined => {
  const number = Number(/^seed-(\d{1,4})$/.exec(key)?.[1] ?? 1);
  return number > 0 && seedKey(number) === key ? number : undefined;
};

const Time = Schema.optional(Schema.Number);
const Id = Schema.String.pipe(Schema.pattern(/^[0-9a-f]{16}$/));

const StoredGeneration = Schema.Struct({
  number: Schema.Int,
  /** Shows whether the seed is still the same. */
  id: Id,
  since: Time,
  versions: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Int })),
  ticketsEnd: Time,
  isRekey: Schema.optional(Schema.Boolean),
});
type StoredGeneration = typeof StoredGeneration.Type;

const State = Schema.Struct({
  v: Schema.Literal(FORMAT),
  id: Id,
  active: StoredGeneration,
  older: Schema.Array(StoredGeneration),
  next: Schema.optional(StoredGeneration),
  step: Schema.optional(Schema.Literal(...STEPS)),
  rekey: Schema.optional(
    Schema.Struct({
      generation: Schema.Int,
      lockedOutAt: Time,
      trusts: Schema.optional(Schema.Array(Schema.String)),
    }),
  ),
  handled: Schema.optional(Schema.Array(Schema.String)),
}).pipe(
  Schema.filter(({ step, next, older }) =>
    step === "Publish" ? next !== undefined : !next && (step === undefined || older.length > 0),
  ),
);

const decodeVersion = Schema.decodeUnknownOption(Schema.parseJson(Schema.Struct({ v: Schema.Number })));
const decodeState = Schema.decodeUnknownOption(Schema.parseJson(State));

const textOf = (base64: string): string => Buffer.from(base64, "base64").toString();

/** Whether the realm has never begun a rotation, so that its seed says all, as in release 1. */
export const isUnrotated = ({ active, step, handled }: Generations): boolean =>
  active.number === 1 && step === undefined && handled === undefined;

export const encodeSeeds = (generations: Generations): RealmData =>
  Object.fromEntries(
    allOf(generations).map(({ number, seed }) => [seedKey(number), Redacted.value(seed).toString("base64")]),
  );

export const encodeState = (realm: string, generations: Generations): RealmData => {
  if (isUnrotated(generations)) return {};
  const stored = ({ seed, ...rest }: Generation): StoredGeneration => ({ ...rest, id: seedId(realm, seed) });
  const { active, older, next } = generations;
  const state: typeof State.Type = {
    ...generations,
    v: FORMAT,
    id: keysOf(realm, generations).id,
    active: stored(active),
    older: older.map(stored),
    next: next && stored(next),
  };
  return { [STATE_KEY]: Buffer.from(JSON.stringify(state)).toString("base64") };
};

// Each error below completes "The realm Secret NAME ...".

export const seedIn = (
  data: RealmData,
  generation: number,
): Either.Either<Redacted.Redacted<Buffer>, string> => {
  const seed = Buffer.from(data[seedKey(generation)] ?? "", "base64");
  return seed.length >= SEED_BYTES
    ? Either.right(Redacted.make(seed))
    : Either.left(`needs at least ${SEED_BYTES} random bytes under the key ${seedKey(generation)}`);
};

/** Without a state, the generation `inUse` is the active one, or else the highest. Higher seeds are spare. */
const fromSeeds = (realm: string, data: RealmData, inUse = Infinity): Either.Either<Generations, string> =>
  Either.gen(function* () {
    const present = Object.keys(data).flatMap((key) => generationOfKey(key) ?? []);
    const used = present.some((number) => number <= inUse)
      ? present.filter((number) => number <= inUse)
      : present;
    if (used.every((number) => number === 1)) return firstGeneration(yield* seedIn(data, 1));
    const [active, ...older] = yield* Either.all(
      used
        .toSorted((a, b) => b - a)
        .map((number) => Either.map(seedIn(data, number), (seed) => ({ number, seed }))),
    );
    const first = older.find(({ number }) => number === 1);
    const id = first ? seedId(realm, first.seed) : textOf(data[ID_KEY] ?? "").trim();
    if (Schema.is(Id)(id)) return { id, active: active!, older };
    return yield* Either.left(
      `has no key seed, so it needs the realm's id, which is 16 hexadecimal digits, under the key ${ID_KEY}`,
    );
  });

export const decodeGenerations = (
  realm: string,
  data: RealmData,
  inUse?: number,
): Either.Either<Generations, string> =>
  Either.gen(function* () {
    if (data[STATE_KEY] === undefined) return yield* fromSeeds(realm, data, inUse);
    const text = textOf(data[STATE_KEY]);
    if (Option.exists(decodeVersion(text), ({ v }) => v > FORMAT))
      return yield* Either.left("has a state that needs a newer operator");
    const { v: _, ...state } = yield* Either.fromOption(
      decodeState(text),
      () => "has a state that cannot be read",
    );
    const withSeed = ({ id, ...stored }: StoredGeneration) =>
      Either.map(
        Either.filterOrLeft(
          Either.mapLeft(
            seedIn(data, stored.number),
            () => `lacks the key ${seedKey(stored.number)}, which is in use`,
          ),
          (seed) => seedId(realm, seed) === id,
          () => `has another value under the key ${seedKey(stored.number)} than the one in use`,
        ),
        (seed) => ({ ...stored, seed }),
      );
    return {
      ...state,
      active: yield* withSeed(state.active),
      older: yield* Either.all(state.older.map(withSeed)),
      next: state.next && (yield* withSeed(state.next)),
    };
  });
