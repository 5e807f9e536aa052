import { Redacted } from "effect";
import type { KerberosKey, Principal } from "../../../src/kerberos/principal.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import { decide } from "../../../src/lifecycle/decide.ts";
import type { Claim, Holding, Policy, Situation, Wish } from "../../../src/lifecycle/input.ts";
import { fits } from "../../../src/lifecycle/passwords.ts";
import { stagedKey } from "../../../src/lifecycle/rotation.ts";
import { stateOf } from "../../../src/lifecycle/state.ts";

export const keys = realmKeys("EXAMPLE.COM", Redacted.make(Buffer.alloc(32, 7)));
export const policy = {
  keys,
  types: [18, 17] as const,
  permitted: new Set([17, 18]),
  ticketLifetime: 1000,
  purgeAfter: 5000,
};
export const RANDOM: Wish = { _tag: "Random", published: false };
export const fixed = (text: string): Wish => ({
  _tag: "Static",
  published: false,
  password: Redacted.make(text),
});

export const hex = (key?: KerberosKey) =>
  key && `${key.version}/${Redacted.value(key.value).toString("hex")}`;

/** One principal, the objects that may claim it, and a Secret for each. An object's key is `namespace/name`. */
export class Model {
  now = 1_000_000;
  kdc: Principal | undefined;
  readonly claims = new Map<string, Claim>();
  readonly secrets = new Map<string, Holding>();
  readonly ungranted = new Set<string>();
  readonly unknown = new Set<string>();
  readonly gone = new Map<string, "absent" | "vanished">();
  readonly uids = new Map<string, string>();
  policy: Policy = policy;
  denied = false;
  #nonces = 0;

  get state() {
    return this.kdc && stateOf(this.kdc);
  }

  get active() {
    return hex(this.kdc?.keys[0]);
  }

  claim(key: string, more: Partial<Claim> = {}) {
    const object = key.split("/")[1];
    const base = {
      object,
      secret: object,
      mode: "active",
      wish: RANDOM,
      retain: false,
      propagationDelay: 100,
      service: true,
    } as const;
    this.claims.set(key, { ...base, ...this.claims.get(key), ...more });
    return this;
  }

  claimsIn(namespace: string) {
    return [...this.claims].filter(([key]) => key.startsWith(`${namespace}/`)).map(([, claim]) => claim);
  }

  /** `by` is the object whose pass asks. */
  situation(by?: string): Situation {
    const [namespace, object] = by?.split("/") ?? [];
    return {
      name: "svc",
      now: this.now,
      policy: this.policy,
      current: this.kdc,
      origin: this.claims.get(by!)?.mode === "active" ? { namespace, object } : undefined,
      holdings: [...this.secrets.values()],
      claims: (one) => this.claimsIn(one),
      granted: (one) => (this.unknown.has(one) ? undefined : !this.ungranted.has(one)),
      denied: () => this.denied,
      overQuota: () => undefined,
      namespaceUid: (one) => this.uids.get(one),
      presence: (one, name) =>
        this.gone.get(`${one}/${name}`) ?? this.claims.get(`${one}/${name}`)?.mode ?? "active",
      nonce: () => `nonce${this.#nonces++}`,
    };
  }

  /** One decision and its write to the KDC. */
  step(by?: string) {
    const decision = decide(this.situation(by));
    const { change } = decision;
    if (change) this.kdc = change._tag === "Remove" ? undefined : change.after;
    return decision;
  }

  /** Writes the object's Secret from the KDC, as its pass would. */
  publish(key: string) {
    const [namespace, owner] = key.split("/");
    const { kdc: principal, state } = this;
    const claim = this.claims.get(key);
    if (!claim) return void this.secrets.delete(key);
    if (claim.mode !== "active" || state?.namespace !== namespace || this.ungranted.has(namespace)) return;
    if (!this.secrets.has(key) && !fits(keys, { principal: principal!, state }, claim.wish)) return;
    const { life } = state;
    const before = this.secrets.get(key);
    const all = [...(life.staged ? [stagedKey(keys, "svc", life.staged)] : []), ...principal!.keys];
    this.secrets.set(key, {
      namespace,
      owner,
      secret: owner,
      life,
      version: principal!.keys[0].version,
      type: principal!.keys[0].type,
      service: true,
      stagedSince:
        life.staged && (before?.life.staged?.nonce === life.staged.nonce ? before.stagedSince : this.now),
      keys: () => all,
    });
  }

  pass(key: string) {
    this.step(key);
    this.publish(key);
    this.step();
    return this;
  }
}
