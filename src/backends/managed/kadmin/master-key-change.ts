import { Array as Arr, Clock, Effect } from "effect";
import {
  isUsableMaster,
  sameValue,
  statedGeneration,
  switchedGeneration,
  withMasterKeys,
} from "../../../kerberos/master-keys.ts";
import type { PrincipalCodec } from "../../../kerberos/principal-codec.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import { MASTER, type RealmKeys } from "../../../kerberos/realm-keys.ts";
import { type Call, kadminError } from "./error.ts";
import { storedLine } from "./snapshot.ts";
import { replicatedLines } from "./writes.ts";

/** The steps by which a running database gets another master key. Each can be repeated. */
export interface MasterKeyChange {
  /**
   * Adds the active generation's master key and writes `principals`, all before kadmind answers again. So whoever
   * has the earlier keys cannot read the new ones. Open a new session afterwards.
   */
  readonly switchTo: (
    principals: (present: ReadonlyMap<string, Principal>) => ReadonlyArray<Principal>,
  ) => Call<void>;
  /** Encrypts some entries under the new master key, and returns whether that was the last of them. */
  readonly reencrypt: Call<boolean>;
  /** Removes all other master keys. It returns false, and removes none, while an entry needs one. */
  readonly purge: Call<boolean>;
}

/** What these steps need of an open database. */
export interface Database {
  readonly principals: ReadonlyMap<string, Principal>;
  /** Makes `principals` exact. */
  readonly update: Call<void>;
  /** Loads the lines, which `principals` then shows. */
  readonly load: (lines: ReadonlyArray<string>) => Call<void>;
  readonly withoutKadmind: <A>(work: Call<A>) => Call<A>;
}

// Each entry takes two places in the update log, and a replica that falls out of that must fetch everything.
const BATCH = 1000;

export const masterKeyChange = (
  keys: RealmKeys,
  codec: PrincipalCodec,
  database: Database,
): MasterKeyChange => {
  const { principals, update, load, withoutKadmind } = database;
  /** Entries that need no change, so that each version of one is decrypted only once. */
  const done = new WeakSet<Principal>();

  const masterEntry = Effect.suspend(() => {
    const entry = principals.get(MASTER);
    return entry ? Effect.succeed(entry) : kadminError(`The database has no entry ${MASTER}`);
  });

  const pending = (): ReadonlyArray<{ readonly principal: Principal; readonly line: string }> => {
    const found = [];
    for (const principal of principals.values()) {
      const line = done.has(principal) ? undefined : codec.reencrypt(storedLine(principal)!);
      if (line === undefined) done.add(principal);
      else if (found.push({ principal, line }) === BATCH) break;
    }
    return found;
  };

  const loadPending = (batch: ReturnType<typeof pending>) =>
    load(batch.flatMap(({ principal, line }) => replicatedLines(storedLine(principal), line)));

  const switchTo: MasterKeyChange["switchTo"] = (desired) =>
    Effect.gen(function* () {
      yield* update;
      const present = yield* masterEntry;
      const others = present.keys.filter((key) => isUsableMaster(key) && !sameValue(key, keys.master));
      // MIT takes the highest version for the newest, and one may have been added by hand since this was chosen.
      const version = Math.max(keys.master.version, ...others.map((key) => key.version + 1));
      const masters = [{ ...keys.master, version }, ...others] as const;
      // The new generation is stated last, so a load that is cut short is repeated.
      const from = switchedGeneration(keys, present.keys, statedGeneration(present.attributes));
      const [first, last] = [from, keys.generation].map((generation) =>
        withMasterKeys(storedLine(present)!, masters, generation),
      );
      codec.readMasterKeys([last!]);
      const now = yield* Clock.currentTimeMillis;
      const lines = desired(principals).flatMap((principal) => {
        const stored = storedLine(principals.get(principal.name));
        return replicatedLines(stored, codec.encode(principal, stored, now));
      });
      yield* load([first!, ...lines, last!]);
    }).pipe(withoutKadmind);

  const reencrypt = Effect.gen(function* () {
    yield* update;
    const batch = pending();
    if (batch.length === 0) return true;
    // A password that its owner changed between the reading and the load would be lost.
    yield* batch.some(({ principal }) => principal.selfService)
      ? withoutKadmind(Effect.flatMap(update, () => loadPending(pending())))
      : loadPending(batch);
    return false;
  });

  const purge = Effect.gen(function* () {
    if (!(yield* reencrypt)) return false;
    const present = yield* masterEntry;
    const [others, [own]] = Arr.partition(present.keys, (key) => sameValue(key, keys.master));
    if (!own) return yield* kadminError("The database lacks the master key of the active generation");
    // One that an administrator has added since is the newest, and is theirs to purge.
    if (others.length === 0 || others.some((key) => key.version > own.version)) return true;
    yield* load([withMasterKeys(storedLine(present)!, [own], keys.generation)]);
    return true;
  });

  return { switchTo, reencrypt, purge };
};
