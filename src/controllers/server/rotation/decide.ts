import { Either, type Redacted } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import type { RealmRotationStatus } from "../../../api/realm-rotation.ts";
import type { RealmSecrets } from "../../../backends/managed/realm-secret.ts";
import {
  generationOfKey,
  ID_KEY,
  isUnrotated,
  SEED_BYTES,
  seedIn,
  seedKey,
} from "../../../kerberos/generations-format.ts";
import { allOf, type Generations } from "../../../kerberos/generations.ts";
import { type RealmKeys, seedId } from "../../../kerberos/realm-keys.ts";
import { timestamp } from "../../../runtime/conditions.ts";
import { type Dependents, describeDependents } from "./dependents.ts";
import { realmRequests, scheduledAt } from "./requests.ts";
import { begin, MAX_OLDER, type Need, retire } from "./steps.ts";

export interface RotationInput {
  readonly server: KrbServer;
  readonly keys: RealmKeys;
  readonly generations: Generations;
  readonly secrets: RealmSecrets;
  /** Empty during a step. */
  readonly dependents: ReadonlyArray<Dependents>;
  readonly now: number;
}

export interface Decision {
  /** To be stored. */
  readonly next?: Generations;
  readonly message?: string;
  readonly wakeAt?: number;
}

const POLL_MS = 1000;
/** A Secret that cannot be written keeps a rekey from being reported as done for only this long. */
const REPUBLISH_MS = 120_000;

const nextScheduled = ({ server, generations, secrets, now }: RotationInput): number | undefined =>
  scheduledAt(server, generations.active.since ?? Date.parse(secrets.realm.metadata.creationTimestamp!), now);

/** The keys of a Secret of the user's that have a seed, with their generations. */
const seedKeysIn = ({ realm }: RealmSecrets): ReadonlyArray<readonly [string, number]> =>
  Object.keys(realm.data ?? {}).flatMap((key) => {
    const generation = generationOfKey(key);
    return generation ? [[key, generation] as const] : [];
  });

/** The next seed of a realm with `realmSecretRef`, which only the user can add. An error says what to do. */
const suppliedSeed = ({
  keys,
  generations,
  secrets,
}: RotationInput): Either.Either<Redacted.Redacted<Buffer>, string> => {
  const number = generations.active.number + 1;
  const { data = {}, metadata } = secrets.realm;
  const earlier = seedKeysIn(secrets)
    .filter(([, generation]) => generation < number)
    .flatMap(([, generation]) =>
      Either.match(seedIn(data, generation), {
        onLeft: () => [],
        onRight: (seed) => [seedId(keys.realm, seed)],
      }),
    );
  const remedy = () =>
    `Waiting for a new seed, since the operator does not write the Secret ${metadata.name}. Add ${SEED_BYTES} or more new random bytes to it, under the key ${seedKey(number)}.`;
  return Either.filterOrLeft(
    Either.mapLeft(seedIn(data, number), remedy),
    (seed) => ![keys.id, ...earlier].includes(seedId(keys.realm, seed)),
    remedy,
  );
};

/** What a rekey has yet to replace. Empty once it is done. */
const leakedRest = ({ generations: { rekey }, dependents, now }: RotationInput): string => {
  const leaked = dependents.filter(({ keys }) => keys.leaked);
  const isRecent = now < (rekey?.lockedOutAt ?? 0) + REPUBLISH_MS;
  return describeDependents({
    principals: leaked.flatMap(({ principals }) => principals),
    secrets: isRecent ? leaked.flatMap(({ secrets }) => secrets) : [],
  });
};

const keptGenerations = ({ dependents }: RotationInput): ReadonlyArray<string> =>
  dependents.map((one) => {
    const { generation, ticketsEnd } = one.keys;
    const why =
      ticketsEnd === undefined ? describeDependents(one) : `tickets, until ${timestamp(ticketsEnd)}`;
    return `Generation ${generation} is kept for ${why}.`;
  });

const unusedSeeds = ({ server, keys, generations, secrets }: RotationInput): ReadonlyArray<string> => {
  const inUse = allOf(generations).map(({ number }) => number);
  const unused = seedKeysIn(secrets)
    .filter(([, generation]) => generation < keys.generation && !inUse.includes(generation))
    .map(([key]) => key);
  if (!server.spec.realmSecretRef || unused.length === 0) return [];
  const id = unused.includes(seedKey(1)) ? `, and add the key ${ID_KEY} with the value ${keys.id}` : "";
  return [`Remove ${unused.join(", ")} from the Secret ${secrets.realm.metadata.name}${id}.`];
};

/** Between rotations: drops the older generations that can go, and begins a rotation that is asked for or due. */
export const decideAtRest = (
  input: RotationInput & { readonly newSeed: () => Redacted.Redacted<Buffer> },
): Decision => {
  const { server, generations, secrets, dependents, now } = input;
  // Only a stored state tells a spare seed from the active one, once the pods are gone.
  if (isUnrotated(generations) && seedKeysIn(secrets).length > 1)
    return { next: { ...generations, handled: [] } };
  const needOf = (number: number): Need => {
    const found = dependents.find(({ keys }) => keys.generation === number);
    if (!found || describeDependents(found) === "") return "None";
    return found.hasPasswords ? "Passwords" : "Some";
  };
  const retired = retire(generations, now, needOf);
  if (retired !== generations) return { next: retired };

  const requests = realmRequests(server, generations);
  const open = requests.find(({ isHandled }) => !isHandled);
  const scheduled = nextScheduled(input) ?? Infinity;
  const ends = generations.older.flatMap(({ ticketsEnd }) => ticketsEnd ?? []);
  const wakeAt = Math.min(...ends, scheduled > now ? scheduled : Infinity);
  const waiting = (...lines: ReadonlyArray<string>): Decision => ({
    message: lines.join(" ") || undefined,
    wakeAt: Number.isFinite(wakeAt) ? wakeAt : undefined,
  });

  if (open || scheduled <= now) {
    const isRekey = open?.kind === "rekey";
    if (!isRekey && generations.older.length >= MAX_OLDER)
      return waiting(
        `The next rotation waits until the tickets of one of ${MAX_OLDER} older generations have ended.`,
      );
    const seed = server.spec.realmSecretRef ? suppliedSeed(input) : Either.right(input.newSeed());
    if (Either.isLeft(seed)) return waiting(seed.left);
    return {
      next: begin(
        generations,
        seed.right,
        isRekey,
        requests.map(({ token }) => token),
      ),
    };
  }
  const rest = leakedRest(input);
  if (rest) return { message: `Replacing the keys of ${rest}.`, wakeAt: now + POLL_MS };
  return waiting(...keptGenerations(input), ...unusedSeeds(input));
};

export const rotationStatus = (
  input: RotationInput,
  { next, message }: Decision,
  previous: RealmRotationStatus | undefined,
): RealmRotationStatus => {
  const generations = next ?? input.generations;
  const { active, older } = generations;
  const handled = (kind: "rotate" | "rekey"): string | undefined =>
    realmRequests(input.server, generations).find((one) => one.kind === kind && one.isHandled)?.text;
  const isStaged =
    generations.step !== undefined || input.generations.step !== undefined || leakedRest(input) !== "";
  const scheduled = isStaged ? undefined : nextScheduled(input);
  return {
    phase: isStaged ? "Staged" : "Idle",
    message,
    generation: active.number,
    olderGenerations: older.length > 0 ? older.map(({ number }) => number) : undefined,
    lastTime: active.since === undefined ? undefined : timestamp(active.since),
    nextTime: scheduled === undefined ? undefined : timestamp(scheduled),
    lastHandledRotate: handled("rotate") ?? previous?.lastHandledRotate,
    lastHandledRekey: handled("rekey") ?? previous?.lastHandledRekey,
  };
};
