import { type Failure, invalid } from "../../../lifecycle/failure.ts";
import type { Wanted } from "../spec/entries.ts";
import type { Published } from "./published.ts";

const SECRET_BYTES = 1024 * 1024;
// A keytab entry without its names, for each key that a rotation holds at once.
const KEY_BYTES = 56;
const KEYS = 3;
const PASSWORD_BYTES = { generated: 32, static: 512 };

export interface Layout {
  readonly realm: string;
  readonly confKey: string;
  readonly confBytes: number;
  readonly published: Published | undefined;
}

const bytesOf = (wanted: Wanted, { realm }: Layout): number => {
  const password =
    PASSWORD_BYTES[["Random", "Initial"].includes(wanted.password._tag) ? "generated" : "static"];
  const keytab = KEYS * (KEY_BYTES + realm.length + wanted.name.length);
  return (wanted.keytab === undefined ? 0 : keytab) + (wanted.passwordKey === undefined ? 0 : password);
};

/** The entries that one Secret has no place for. What it already holds comes first, so a newcomer takes nothing. */
export const misfitsOf = (all: ReadonlyArray<Wanted>, layout: Layout): ReadonlyMap<Wanted, Failure> => {
  const isHeld = ({ name, keytab, passwordKey }: Wanted): boolean => {
    const held = layout.published?.principals.get(name);
    return (
      !!held &&
      (!keytab || !!held.keytabs?.includes(keytab)) &&
      (!passwordKey || !!held.passwords?.includes(passwordKey))
    );
  };
  const misfits = new Map<Wanted, Failure>();
  const uses = new Map([[layout.confKey, "krb5.conf"]]);
  let bytes = layout.confBytes;

  for (const wanted of [...all.filter(isHeld), ...all.filter((wanted) => !isHeld(wanted))]) {
    const needs: Array<[key: string, use: string]> = [];
    if (wanted.keytab !== undefined) needs.push([wanted.keytab, "a keytab"]);
    if (wanted.passwordKey !== undefined) needs.push([wanted.passwordKey, `the password of ${wanted.name}`]);
    const clash = needs.find(([key, use]) => (uses.get(key) ?? use) !== use)?.[0];
    const size = bytesOf(wanted, layout);
    if (clash !== undefined || wanted.keytab === wanted.passwordKey) {
      const key = clash ?? wanted.keytab!;
      const message = `the key ${key} of Secret ${wanted.secret} is used for ${uses.get(key) ?? "a keytab"}. Set another keytab or secret.passwordKey.`;
      misfits.set(wanted, invalid(message));
    } else if (bytes + size > SECRET_BYTES) {
      const message = `Secret ${wanted.secret} would pass 1 MiB, counting room for a rotation. Move entries to another Secret.`;
      misfits.set(wanted, { reason: "SecretTooLarge", message });
    } else {
      bytes += size;
      for (const [key, use] of needs) uses.set(key, use);
    }
  }
  return misfits;
};
