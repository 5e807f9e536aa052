import { Effect, Either } from "effect";
import type { SecretKeyRef } from "../../api/fields.ts";
import { KDC_LABEL } from "../../api/names.ts";
import { parsePassword } from "../../kerberos/names.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import type { KubeClient } from "../../kube/kube.ts";
import { type ObjectKey, refOf } from "../../kube/object.ts";
import { type Failure, invalid } from "../../lifecycle/failure.ts";
import type { Password } from "../../lifecycle/input.ts";

type Value = Either.Either<Password, string>;

// Enough base64 for the longest password, so a large value costs no memory.
const MAX_ENCODED = 700;

const decodePassword = (encoded: string): Value =>
  parsePassword(Buffer.from(encoded.slice(0, MAX_ENCODED), "base64"));

interface Entry {
  /** Absent until the Secret has been found. */
  values?: ReadonlyMap<string, Value> | "protected";
  fresh: boolean;
  readonly reading: Effect.Semaphore;
}

/** Passwords from the Secrets that entries refer to. Those carry no label of ours, so no cache has them. */
export class PasswordStore {
  readonly #entries = new Map<ObjectKey, Entry>();
  readonly #kube: KubeClient;

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  /** Reads the Secret, unless it was read since it last changed. */
  load(key: ObjectKey): Effect.Effect<void, KubeError> {
    const entry = this.#entries.get(key) ?? { fresh: false, reading: Effect.unsafeMakeSemaphore(1) };
    this.#entries.set(key, entry);
    const read = Effect.suspend(() => {
      if (entry.fresh) return Effect.void;
      entry.fresh = true;
      return this.#kube.get(Secret, refOf(key)).pipe(
        Effect.map((secret) => {
          const values = Object.entries(secret?.data ?? {}).map(
            ([name, text]) => [name, decodePassword(text)] as const,
          );
          entry.values = secret && (secret.metadata.labels?.[KDC_LABEL] ? "protected" : new Map(values));
        }),
        Effect.onError(() => Effect.sync(() => (entry.fresh = false))),
      );
    });
    // One read at a time, so an older answer never replaces a newer one.
    return entry.reading.withPermits(1)(read);
  }

  get(
    namespace: string,
    { name, key }: SecretKeyRef,
    isProtected: boolean,
  ): Either.Either<Password, Failure> {
    const values = this.#entries.get(`${namespace}/${name}`)?.values;
    if (isProtected || values === "protected") {
      return Either.left(invalid(`Secret ${name} belongs to a KrbServer, so it cannot give a password.`));
    }
    const value = values?.get(key);
    if (value)
      return Either.mapLeft(value, (problem) =>
        invalid(`the password in ${key} of Secret ${name} ${problem}.`),
      );
    const message = values
      ? `Secret ${name} has no key ${key}. Add it.`
      : `Secret ${name} does not exist. Create it.`;
    return Either.left({ reason: "PasswordNotFound", message });
  }

  expire(key: ObjectKey): void {
    const entry = this.#entries.get(key);
    if (entry) entry.fresh = false;
  }

  /** Expires all, forgets those that are no longer used, and gives the rest. */
  expireAll(isUsed: (key: ObjectKey) => boolean): ReadonlyArray<ObjectKey> {
    for (const [key, entry] of this.#entries) {
      entry.fresh = false;
      if (!isUsed(key)) this.#entries.delete(key);
    }
    return [...this.#entries.keys()];
  }
}
