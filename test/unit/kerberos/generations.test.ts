import { Either, Redacted } from "effect";
import { describe, expect, test } from "vitest";
import { mergeGenerations } from "../../../src/backup/generations.ts";
import { decodeGenerations, encodeSeeds, encodeState } from "../../../src/kerberos/generations-format.ts";
import { firstGeneration, type Generations } from "../../../src/kerberos/generations.ts";
import { keysOf, realmKeys } from "../../../src/kerberos/realm-keys.ts";
import { rotated, seedOf, withoutOlder } from "../support/generations.ts";

const REALM = "EXAMPLE.COM";
const first = firstGeneration(seedOf(7));
const second = rotated(first);
const { id } = realmKeys(REALM, seedOf(7));

const base64 = (text: string | Buffer) => Buffer.from(text).toString("base64");
const dataOf = (generations: Generations) => ({
  ...encodeSeeds(generations),
  ...encodeState(REALM, generations),
});
const decode = (data: Record<string, string>, inUse?: number) => decodeGenerations(REALM, data, inUse);
const summary = (generations: Generations) => {
  const keys = keysOf(REALM, generations);
  return [
    keys.id,
    ...[keys, ...keys.older].map(({ generation, leaked }) => `${generation}${leaked ? " leaked" : ""}`),
  ];
};

describe("the realm Secret", () => {
  test("has only its seed until the first rotation", () => {
    expect(dataOf(first)).toEqual({ seed: base64(Buffer.alloc(32, 7)) });
  });

  test("with a state of version 1 always opens", () => {
    const state =
      '{"handled":[],"rekey":{"generation":3,"lockedOutAt":5000,"trusts":[]},"id":"d1c21535467126ca","active":{"number":3,"since":5000,"versions":{"K/M":3,"krbtgt/EXAMPLE.COM":3,"kadmin/admin":3,"kadmin/changepw":3},"id":"94bbc2a8cc7a8499"},"older":[{"number":2,"since":1000,"versions":{"K/M":2,"krbtgt/EXAMPLE.COM":2,"kadmin/admin":2,"kadmin/changepw":2},"id":"5f13e31f5cc92884"}],"v":1}';
    const data = {
      "seed-2": base64(Buffer.alloc(32, "1")),
      "seed-3": base64(Buffer.alloc(32, "2")),
      state: base64(state),
    };
    const generations = Either.getOrThrow(decode(data));
    const keys = keysOf(REALM, generations);
    expect(summary(generations)).toEqual([id, "3", "2 leaked"]);
    expect([keys.tag, keys.master.version, Redacted.value(keys.password("admin"))]).toEqual([
      "94bbc2a8cc7a8499",
      3,
      "GCF3WciShpN0wEGX6mHe4Es9kLEj6Rsu",
    ]);
    expect(JSON.parse(Buffer.from(dataOf(generations).state, "base64").toString())).toEqual(
      JSON.parse(state),
    );
  });

  test.for([
    ["a seed in use is missing", { "seed-2": undefined }, "lacks the key seed-2, which is in use"],
    [
      "a seed in use was replaced",
      { seed: base64(Buffer.alloc(32, 8)) },
      "has another value under the key seed than the one in use",
    ],
    ["its state is garbled", { state: base64("{") }, "has a state that cannot be read"],
    [
      "its state is of a later release",
      { state: base64('{"v":2}') },
      "has a state that needs a newer operator",
    ],
    ["it has lost its state and its first seed", { state: undefined, seed: undefined }, "under the key id"],
    [
      "a seed without a state is short",
      { state: undefined, "seed-2": base64("short") },
      "32 random bytes under the key seed-2",
    ],
  ] as const)("is refused when %s", ([, change, cause]) => {
    const data = JSON.parse(JSON.stringify({ ...dataOf(second), ...change }));
    expect(Either.getOrThrow(Either.flip(decode(data)))).toContain(cause);
  });

  test("without a state, a seed above the generation in use is spare", () => {
    const read = (inUse?: number) => summary(Either.getOrThrow(decode(encodeSeeds(second), inUse)));
    expect([read(1), read(2), read()]).toEqual([
      [id, "1"],
      [id, "2", "1"],
      [id, "2", "1"],
    ]);
  });
});

describe("a restore", () => {
  const merged = (present: Generations | undefined, backup: Generations) =>
    mergeGenerations(REALM, present, backup);

  test("keeps a later rotation, and a later rekey", () => {
    expect(summary(merged(withoutOlder(second), first))).toEqual([id, "2", "1"]);
    expect(summary(merged(withoutOlder(rotated(second, true)), second))).toEqual([
      id,
      "3",
      "2 leaked",
      "1 leaked",
    ]);
  });

  test("takes the backup's for no realm, another realm, an earlier state or a copy that has rotated apart", () => {
    for (const present of [
      undefined,
      firstGeneration(seedOf(8)),
      first,
      rotated(first, false, 1000, seedOf(9)),
    ])
      expect(merged(present, second)).toBe(second);
  });
});
