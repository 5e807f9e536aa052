import { isDeepStrictEqual } from "node:util";
import { Effect, Redacted } from "effect";
import {
  type AccountWrite,
  ACTIVE_DIRECTORY,
  KdcError,
  mayDisable,
  MIT,
  type Reading,
} from "../../../src/backends/external/admin-client.ts";
import { makeExternalBackend } from "../../../src/backends/external/backend.ts";
import type { Kinit, LoginOutcome } from "../../../src/backends/external/logins.ts";
import { keyFromPassword } from "../../../src/kerberos/keys.ts";
import type { RealmKeys } from "../../../src/kerberos/realm-keys.ts";
import type { WriteResult } from "../../../src/realm/backend.ts";
import { MemoryKdc } from "./memory-kdc.ts";

export const KDC_KINDS = ["managed", "mit", "activeDirectory"] as const;
export type KdcKind = (typeof KDC_KINDS)[number];

const SECTIONS = {
  mit: {
    adminServer: "kdc.example.com",
    adminPrincipal: "k8s/operator",
    passwordSecretRef: { name: "admin", key: "password" },
  },
  activeDirectory: {
    urls: ["ldaps://kdc.example.com"],
    bindSecretRef: { name: "admin" },
    organizationalUnit: "OU=k8s,DC=example,DC=com",
  },
};

const refusal = (reason: string, message: string) => ({ _tag: "Refused", reason, message }) as const;

/** A KDC that someone else runs, in memory, behind the real external backend. A mark is the attribute `mark`. */
export class MemoryExternalKdc extends MemoryKdc {
  /** The saved list of names, for each realm id. */
  readonly lists = new Map<string, readonly string[]>();
  listWrites = 0;
  listFails = false;
  /** The names in each read, and each login that was tried. */
  readonly reads: Array<readonly string[]> = [];
  readonly logins: string[] = [];
  readonly unreadable = new Set<string>();
  /** Passwords that its policy refuses. */
  weak = (_password: string) => false;
  firstVersion = 1;
  makesOtherKeys = false;
  /** The entries that the operator wrote, as opposed to an administrator. */
  readonly #written = new WeakSet<object>();
  address = "first";
  beforeRead: Effect.Effect<unknown> = Effect.void;
  /** Replaces the outcome of every login. */
  loginOutcome?: LoginOutcome;
  /** The KDC goes down after so many more steps of writes. */
  stepsLeft = Infinity;

  constructor(
    readonly kind: Exclude<KdcKind, "managed">,
    realm?: string,
  ) {
    super(realm);
  }

  manifest(name: string, spec: object) {
    const own = { realm: this.realm, kdcs: ["kdc.example.com"], [this.kind]: SECTIONS[this.kind] };
    return { kind: "ExternalKdc", metadata: { name }, spec: { ...own, ...spec } };
  }

  #stored(name: string): string {
    const isSame = (other: string) => other.toLowerCase() === name.toLowerCase();
    return (this.kind === "activeDirectory" && [...this.entries.keys()].find(isSame)) || name;
  }

  #read(name: string): Reading {
    if (this.unreadable.has(name)) return refusal("KdcAccessDenied", "the KDC does not let us read it");
    const entry = this.entries.get(this.#stored(name));
    if (!entry) return { _tag: "Absent" };
    const { enabled, service, pac, passwordExpires, edits, keys, attributes, settings } = entry;
    return {
      _tag: "Found",
      account: {
        enabled,
        service,
        pac,
        passwordExpires,
        edits,
        tickets: settings,
        lastChangedByOther: this.kind === "mit" && !this.#written.has(entry),
        version: keys[0].version,
        mark: attributes.mark,
      },
    };
  }

  #write(write: AccountWrite): WriteResult {
    const { name } = write;
    const reading = this.#read(name);
    if (this.refused.has(name) || name.startsWith("-"))
      return refusal("KdcRefused", "the KDC refused to store it");
    if (reading._tag === "Refused") return reading;
    const present = reading._tag === "Found" ? reading.account : undefined;
    if (
      !mayDisable(write, present) &&
      !isDeepStrictEqual(present, write._tag === "Create" ? undefined : write.before)
    )
      return { _tag: "Conflict" };
    if (write._tag === "Remove") return (this.entries.delete(name), { _tag: "Written" });

    const {
      settings: { mark, enabled, service, pac = present?.pac, tickets = present?.tickets },
      password,
    } = write;
    const version = present ? present.version + 1 : this.firstVersion;
    const isAtomic = this.kind === "activeDirectory" || !present;
    const isWeak = password && this.weak(Redacted.value(password.password));
    const tooWeak = refusal("KdcRefused", "the KDC says: Password is too short");
    if (isWeak && isAtomic) return tooWeak;
    const keys = password?.types.map((type) =>
      keyFromPassword({ ...password, realm: this.realm, name, type, version }),
    );
    const steps = [
      !enabled && { enabled },
      { attributes: { mark }, settings: tickets },
      keys && { keys },
      { enabled, service, pac, passwordExpires: false },
    ].filter(Boolean);
    for (const step of isAtomic ? [Object.assign({}, ...steps)] : steps) {
      if (isWeak && step.keys) return tooWeak;
      if (!this.down) this.#written.add((this.edit(name, step), this.entries.get(name)!));
      this.down ||= --this.stepsLeft <= 0;
    }
    return password && this.makesOtherKeys
      ? refusal("KdcRefused", "the KDC made other keys")
      : { _tag: "Written" };
  }

  readonly kinit: Kinit = (keytab) =>
    Effect.sync(() => {
      const { name } = keytab[0];
      this.logins.push(name);
      const works = this.logsIn(
        name,
        keytab.map(({ key }) => key),
      );
      return (
        this.loginOutcome ??
        (works ? { _tag: "Passed" } : { _tag: "WrongKey", words: "Preauthentication failed" })
      );
    });

  override connect(keys: RealmKeys) {
    const down = new KdcError("KdcUnreachable", "The KDC is down");
    const read = (names: readonly string[]) => {
      this.reads.push(names);
      return new Map(names.map((name) => [name, this.#read(name)]));
    };
    const write = (writes: readonly AccountWrite[]) => {
      this.batches.push(writes.map(({ name }) => name));
      return new Map(
        writes.map((one) => [
          one.name,
          { result: this.#write(one), reading: this.#read(one.name), madeOtherKeys: this.makesOtherKeys },
        ]),
      );
    };
    const save = (names: readonly string[]) =>
      this.listFails
        ? Effect.fail({ message: "exceeded quota" })
        : Effect.sync(() => void (this.listWrites++, this.lists.set(keys.id, names)));
    const backend = Effect.runSync(
      makeExternalBackend({
        keys,
        traits: this.kind === "mit" ? MIT : ACTIVE_DIRECTORY,
        address: () => this.address,
        names: { initial: this.lists.get(keys.id) ?? [], save },
        client: {
          read: (names) =>
            this.call(
              () => this.beforeRead,
              () => read(names),
              down,
            ),
          write: (writes) =>
            Effect.filterOrFail(
              this.call(
                () => Effect.void,
                () => write(writes),
                down,
              ),
              () => !this.down,
              () => down,
            ),
        },
      }),
    );
    return { ...backend, refresh: Effect.tap(backend.refresh, () => this.inventories++) };
  }
}

export const memoryKdc = (kind: KdcKind, realm?: string): MemoryKdc =>
  kind === "managed" ? new MemoryKdc(realm) : new MemoryExternalKdc(kind, realm);
