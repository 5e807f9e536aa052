import { Clock, Effect } from "effect";
import type { KeytabEntry } from "../../kerberos/keytab.ts";
import type { Principal } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { hasExpired } from "../../kerberos/settings.ts";
import type { Failure } from "../../lifecycle/failure.ts";
import { stateOf } from "../../lifecycle/state.ts";
import type { BackendService } from "../../realm/backend.ts";
import type { Realm } from "../../realm/realm.ts";
import type { KdcTraits } from "./admin-client.ts";

/** How a login ended. `words` are kinit's, or say why it could not be run. */
export type LoginOutcome =
  | { readonly _tag: "Passed" }
  | {
      readonly _tag: "NotTried" | "Unreachable" | "ClockSkew" | "UnknownName" | "WrongKey" | "Refused";
      readonly words: string;
    };

/** Logs in as the first entry's principal, with the realm's krb5.conf. */
export type Kinit = (keytab: ReadonlyArray<KeytabEntry>) => Effect.Effect<LoginOutcome>;

type Failed = Exclude<LoginOutcome, { _tag: "Passed" }>;

const failureOf = ({ _tag, words }: Failed): Failure =>
  ({
    NotTried: { reason: "ServerNotReady", message: `its login cannot be tried yet: ${words}.` },
    Unreachable: { reason: "KdcUnreachable", message: `no KDC of spec.kdcs answers its login: ${words}.` },
    ClockSkew: {
      reason: "ClockSkew",
      message: `its login fails, since the KDC's clock and the node's differ: ${words}.`,
    },
    UnknownName: {
      reason: "NotReplicated",
      message: `the KDC that answers logins does not have it yet: ${words}.`,
    },
    WrongKey: {
      reason: "KdcRefused",
      message: `the KDC that answers logins refuses its key: ${words}. That KDC may be a replica that is behind. The login is tried again after a minute and then each hour, so as not to lock the account.`,
    },
    Refused: { reason: "KdcRefused", message: `the KDC refuses its login: ${words}.` },
  })[_tag];

// While nothing answers, each login would wait for its own timeout.
const UNREACHABLE_MS = 5000;

const retryDelay = ({ _tag }: Failed, wrongKeys: number): number => {
  if (_tag !== "WrongKey") return 0;
  return wrongKeys === 1 ? 60_000 : 3_600_000;
};

interface LastLogin {
  readonly failure?: Failure;
  readonly retryAt: number;
  readonly wrongKeys: number;
}

/** By the KDC's clock, a principal may have expired so much earlier. */
const CLOCK_SKEW_MS = 300_000;

const PASSED: LastLogin = { retryAt: Infinity, wrongKeys: 0 };

/** How much older a key may be than the one whose login stands for it. */
const SHARED_LOGIN_MS = 60_000;

/**
 * Logs in once with each keytab that the operator has made, since only a login shows that the KDC derived the same keys.
 * Where the KDC confirms that itself, a login only has to show that the type works and that the write has reached the
 * KDC that clients use. One that passes then also stands for the keys of its type that were made just before.
 */
export const makeLoginCheck = (
  backend: Pick<BackendService, "principals" | "keyStrategy">,
  keys: RealmKeys,
  kinit: Kinit,
  { confirmsKeys }: KdcTraits,
): NonNullable<Realm["checkLogins"]> => {
  /** The snapshot's entry is replaced whenever the principal changes, which makes its login due again. */
  const lastLogins = new WeakMap<Principal, Effect.Effect<LastLogin>>();
  /** By encryption type. */
  const newestLogins = new Map<
    number,
    { readonly keyedAt: number; readonly login: Effect.Effect<LastLogin> }
  >();
  let outage: { readonly outcome: Failed; readonly until: number } | undefined;

  const logIn = Effect.fnUntraced(function* (principal: Principal, last?: LastLogin) {
    const { name } = principal;
    const keytab = backend.keyStrategy.keytabKeys({ principal, state: stateOf(principal)! }, keys);
    const known = outage && outage.until > (yield* Clock.currentTimeMillis) ? outage.outcome : undefined;
    const outcome = known ?? (yield* kinit(keytab.map((key) => ({ realm: keys.realm, name, key }))));
    if (outcome._tag === "Passed") return PASSED;
    const now = yield* Clock.currentTimeMillis;
    if (!known && outcome._tag === "Unreachable") outage = { outcome, until: now + UNREACHABLE_MS };
    const wrongKeys = (last?.wrongKeys ?? 0) + Number(outcome._tag === "WrongKey");
    return { failure: failureOf(outcome), retryAt: now + retryDelay(outcome, wrongKeys), wrongKeys };
  });

  const keyedAt = (name: string): number => {
    const principal = backend.principals.get(name);
    return (principal && stateOf(principal)?.keyState.keyedAt) ?? 0;
  };

  /** Waits for a login that stands for this principal's, and returns whether there is one that passed. */
  const isCovered = (principal: Principal): Effect.Effect<boolean> => {
    const newest = newestLogins.get(principal.keys[0]!.type);
    const lead = newest && newest.keyedAt - keyedAt(principal.name);
    return newest && lead! >= 0 && lead! < SHARED_LOGIN_MS
      ? Effect.map(newest.login, ({ failure }) => !failure)
      : Effect.succeed(false);
  };

  const start = (principal: Principal, last: LastLogin | undefined): void => {
    const login = Effect.runSync(Effect.cached(Effect.uninterruptible(logIn(principal, last))));
    lastLogins.set(principal, login);
    if (confirmsKeys) newestLogins.set(principal.keys[0]!.type, { keyedAt: keyedAt(principal.name), login });
  };

  /** Objects that share a principal wait for the same login. */
  const check = Effect.fnUntraced(function* (name: string) {
    const principal = backend.principals.get(name);
    if (!principal?.enabled || !stateOf(principal)) return undefined;
    const startedAt = yield* Clock.currentTimeMillis;
    if (hasExpired(principal.settings, startedAt + CLOCK_SKEW_MS)) return undefined;
    if (!lastLogins.has(principal) && (yield* isCovered(principal)))
      lastLogins.set(principal, Effect.succeed(PASSED));
    const earlier = lastLogins.get(principal);
    const last = earlier && (yield* earlier);
    if (!last || (last.retryAt < startedAt && lastLogins.get(principal) === earlier)) start(principal, last);
    const { failure } = yield* lastLogins.get(principal)!;
    // A key that was replaced meanwhile says nothing, and the change has queued another pass.
    return backend.principals.get(name) === principal ? failure : undefined;
  });

  return Effect.fnUntraced(function* (names) {
    const newestFirst = names.map((name) => ({ name, time: keyedAt(name) })).sort((a, b) => b.time - a.time);
    // With two at a time, one kinit starts while the KDC answers the other.
    const failures = yield* Effect.forEach(newestFirst, ({ name }) => check(name), {
      concurrency: confirmsKeys ? 1 : 2,
    });
    return new Map(
      failures.flatMap((failure, at) => (failure ? [[newestFirst[at]!.name, failure] as const] : [])),
    );
  });
};
