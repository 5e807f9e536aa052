import { randomUUID } from "node:crypto";
import { Effect, Redacted } from "effect";
import { beforeAll, expect } from "vitest";
import type { KerberosKey } from "../../src/kerberos/principal.ts";
import type { RealmKeys } from "../../src/kerberos/realm-keys.ts";
import type { Change } from "../../src/lifecycle/change.ts";
import { decide } from "../../src/lifecycle/decide.ts";
import type { Claim, SecretCopy } from "../../src/lifecycle/input.ts";
import type { OwnedResult } from "../../src/lifecycle/result.ts";
import type { BackendService } from "../../src/realm/backend.ts";

/** A KDC under test. All but `connect` act on it directly, as its administrator or a client would. */
export interface TestKdc {
  readonly keys: RealmKeys;
  /** A new connection, which knows nothing of earlier ones. */
  readonly connect: () => Promise<BackendService>;
  /** Makes every later call of the last connection fail. */
  readonly disconnect: () => Promise<unknown>;
  readonly add: (name: string, password: string) => Promise<unknown>;
  readonly disable: (name: string) => Promise<unknown>;
  readonly remove: (name: string) => Promise<unknown>;
  readonly logsIn: (name: string, keytab: readonly KerberosKey[]) => Promise<boolean>;
  readonly logsInByPassword: (name: string, password: string) => Promise<boolean>;
  /** Whether each key version has both encryption types. */
  readonly keysOfAllTypes?: boolean;
  /** A name that this KDC does not store. */
  readonly refusedName: string;
}

export const DAY = 86_400_000;

export const fixed = (password: string): Partial<Claim> => ({
  keySpec: { _tag: "Static", publishesPassword: false, password: Redacted.make(password) },
});

/** Takes the operator's decisions one by one, for the tests of a `describe`. Time passes only when a test adds to `now`. */
export function harness<K extends TestKdc>(start: () => Promise<K>) {
  const it = {
    kdc: undefined as unknown as K,
    backend: undefined as unknown as BackendService,
    now: Date.now(),
  };
  /** What a Secret would have of each principal. */
  const secrets = new Map<string, SecretCopy>();
  const run = Effect.runPromise;

  beforeAll(async () => {
    it.kdc = await start();
    it.backend = await it.kdc.connect();
  });

  /** The operator's next step for a name that one entry claims, with these settings. */
  async function decision(name: string, settings: Partial<Claim> = {}) {
    await run(it.backend.lookUp([name]));
    const keySpec = { _tag: "Random", publishesPassword: false } as const;
    const claim: Claim = {
      object: "app",
      secret: "app",
      state: "active",
      keySpec,
      service: true,
      retain: false,
      propagationDelay: 1000,
      ...settings,
    };
    return decide({
      name,
      now: it.now,
      realm: {
        keys: it.kdc.keys,
        types: [18, 17],
        permitted: new Set([18, 17]),
        defaultStrategy: "Alternate",
        hasTrusts: false,
        alwaysPac: it.kdc.keysOfAllTypes,
        ticketLifetime: DAY,
        purgeAfter: DAY,
      },
      keyStrategy: it.backend.keyStrategy,
      current: it.backend.principals.get(name),
      createPermit: { namespace: "team", object: "app" },
      copies: secrets.has(name) ? [secrets.get(name)!] : [],
      claims: () => [claim],
      granted: () => true,
      denied: () => false,
      overQuota: () => undefined,
      namespaceUid: () => undefined,
      objectState: () => "active",
      nonce: randomUUID,
    });
  }

  const apply = async (...changes: Array<Change | undefined>) =>
    Object.fromEntries(
      [...(await run(it.backend.apply(changes as Change[])))].map(([name, { _tag }]) => [name, _tag]),
    );

  /** Notes what a Secret would have of the result, and returns its keytab. */
  function publish({ principal, state }: OwnedResult) {
    const { keyState } = state;
    const keytab = it.backend.keyStrategy.keytabKeys({ principal, state }, it.kdc.keys);
    const { version, type } = principal.keys[0];
    const copy = { namespace: "team", secret: "app", owner: "app", service: true, stagedSince: it.now };
    secrets.set(principal.name, { ...copy, keyState, version, type, keys: () => keytab });
    return keytab;
  }

  /** Writes the next step, checks that nothing is left to write, and returns the keytab that would be published. */
  async function converge(name: string, settings: Partial<Claim> = {}) {
    const { change, result } = await decision(name, settings);
    expect(await apply(change)).toEqual({ [name]: "Written" });
    const keytab = publish(result as OwnedResult);
    expect((await decision(name, settings)).change, "a second write").toBeUndefined();
    return keytab;
  }

  return { it, secrets, decision, apply, publish, converge };
}
