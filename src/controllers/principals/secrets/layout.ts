import { type Failure, invalid } from "../../../lifecycle/failure.ts";
import type { PlannedEntry } from "../spec/plan.ts";
import type { VerifiedRecord } from "./keytab-secret.ts";

export const SECRET_BYTES = 1024 * 1024;
// A rotation holds three keys at once. With one encryption type they may all be long ones, so they are counted exactly.
const KEYS = 3;
/** A keytab entry without its names. */
const KEY_BYTES = { average: 56, longest: 58 };
const PASSWORD_BYTES = { generated: 32, static: 512 };

interface Layout {
  readonly realm: string;
  readonly hasOneType: boolean;
  readonly keysPerVersion: number;
  readonly confKey: string;
  readonly confBytes: number;
  readonly verified: VerifiedRecord | undefined;
}

/** What an entry adds to a Secret that has the data keys in `uses`. */
const bytesOf = (entry: PlannedEntry, uses: ReadonlyMap<string, string>, layout: Layout): number => {
  const { realm, hasOneType, keysPerVersion } = layout;
  const password =
    PASSWORD_BYTES[["Random", "Initial"].includes(entry.password._tag) ? "generated" : "static"];
  const keyBytes = hasOneType ? KEY_BYTES.longest + entry.name.split("/").length : KEY_BYTES.average;
  const keytab = KEYS * keysPerVersion * (keyBytes + realm.length + entry.name.length);
  // Pods can have thousands of keytabs, and the API server stores each name twice: it also lists who wrote it.
  const keytabName = entry.inPodKeytab && !uses.has(entry.keytab!) ? 2 * entry.keytab!.length : 0;
  const addsPassword = entry.passwordKey !== undefined && !uses.has(entry.passwordKey);
  return (entry.keytab === undefined ? 0 : keytab) + keytabName + (addsPassword ? password : 0);
};

/** The entries that do not fit into a Secret, by size or by data key. A new entry never displaces one that it has. */
export const layoutFailures = (
  all: ReadonlyArray<PlannedEntry>,
  layout: Layout,
): ReadonlyMap<PlannedEntry, Failure> => {
  const isPresent = ({ name, keytab, passwordKey }: PlannedEntry): boolean => {
    const recorded = layout.verified?.principalNamed(name);
    return (
      !!recorded &&
      (!keytab || !!recorded.keytabs?.includes(keytab)) &&
      (!passwordKey || !!recorded.passwords?.includes(passwordKey))
    );
  };
  const failures = new Map<PlannedEntry, Failure>();
  const uses = new Map([[layout.confKey, "krb5.conf"]]);
  let bytes = layout.confBytes;

  for (const entry of [...all.filter(isPresent), ...all.filter((entry) => !isPresent(entry))]) {
    const needs: Array<[key: string, use: string]> = [];
    if (entry.keytab !== undefined) needs.push([entry.keytab, "a keytab"]);
    if (entry.passwordKey !== undefined) needs.push([entry.passwordKey, `the password of ${entry.name}`]);
    const clash = needs.find(([key, use]) => (uses.get(key) ?? use) !== use)?.[0];
    const size = bytesOf(entry, uses, layout);
    if (clash !== undefined || entry.keytab === entry.passwordKey) {
      const key = clash ?? entry.keytab!;
      const message = `the key ${key} of Secret ${entry.secret} is used for ${uses.get(key) ?? "a keytab"}. Set another keytab or secret.passwordKey.`;
      failures.set(entry, invalid(message));
    } else if (bytes + size > SECRET_BYTES) {
      const message = `Secret ${entry.secret} would pass 1 MiB, counting room for a rotation. Move entries to another Secret.`;
      failures.set(entry, { reason: "SecretTooLarge", message });
    } else {
      bytes += size;
      for (const [key, use] of needs) uses.set(key, use);
    }
  }
  return failures;
};
