import { Clock, Effect } from "effect";
import type { KeytabEntry } from "../../kerberos/keytab.ts";
import type { Principal } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Failure } from "../../lifecycle/failure.ts";
import { stateOf } from "../../lifecycle/state.ts";
import type { BackendService } from "../../realm/backend.ts";
import type { Realm } from "../../realm/realm.ts";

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

/** Logs in once with each keytab that the operator has made, since only a login shows that the KDC derived the same keys. */
export const makeLoginCheck = (
  backend: Pick<BackendService, "principals" | "keyStrategy">,
  keys: RealmKeys,
  kinit: Kinit,
): NonNullable<Realm["checkLogins"]> => {
  /** The snapshot's entry is replaced whenever the principal changes, which makes its login due again. */
  const lastLogins = new WeakMap<Principal, Effect.Effect<LastLogin>>();
  let outage: { readonly outcome: Failed; readonly until: number } | undefined;

  const logIn = Effect.fnUntraced(function* (principal: Principal, last?: LastLogin) {
    const { name } = principal;
    const keytab = backend.keyStrategy.keytabKeys({ principal, state: stateOf(principal)! }, keys);
    const known = outage && outage.until > (yield* Clock.currentTimeMillis) ? outage.outcome : undefined;
    const outcome = known ?? (yield* kinit(keytab.map((key) => ({ realm: keys.realm, name, key }))));
    if (outcome._tag === "Passed") return { retryAt: Infinity, wrongKeys: 0 };
    const now = yield* Clock.currentTimeMillis;
    if (!known && outcome._tag === "Unreachable") outage = { outcome, until: now + UNREACHABLE_MS };
    const wrongKeys = (last?.wrongKeys ?? 0) + Number(outcome._tag === "WrongKey");
    return { failure: failureOf(outcome), retryAt: now + retryDelay(outcome, wrongKeys), wrongKeys };
  });

  /** Objects that share a principal wait for the same login. */
  const check = Effect.fnUntraced(function* (name: string) {
    const principal = backend.principals.get(name);
    if (!principal?.enabled || !stateOf(principal)) return undefined;
    const startedAt = yield* Clock.currentTimeMillis;
    const earlier = lastLogins.get(principal);
    const last = earlier && (yield* earlier);
    if (!last || (last.retryAt < startedAt && lastLogins.get(principal) === earlier))
      lastLogins.set(
        principal,
        Effect.runSync(Effect.cached(Effect.uninterruptible(logIn(principal, last)))),
      );
    const { failure } = yield* lastLogins.get(principal)!;
    // A key that was replaced meanwhile says nothing, and the change has queued another pass.
    return backend.principals.get(name) === principal ? failure : undefined;
  });

  return (names) =>
    Effect.map(
      Effect.forEach(names, check),
      (failures) =>
        new Map(failures.flatMap((failure, at) => (failure ? [[names[at]!, failure] as const] : []))),
    );
};
