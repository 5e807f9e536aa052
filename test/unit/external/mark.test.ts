import { Redacted } from "effect";
import { expect, test } from "vitest";
import { decodeMark } from "../../../src/backends/external/mark.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import { generatedPassword } from "../../../src/lifecycle/passwords.ts";

const keys = realmKeys("EXAMPLE.COM", Redacted.make(Buffer.alloc(32, 7)));

// Written before the password of a rekey from version 1 to 2. Every byte of a key is its version.
const VERSION_1 =
  "krb-operator/1 d1c21535467126ca team 2fNz2QLVHAvdjMbzTegJaxRnxdev0UhSURzi7jvo0NK3gkaM7cAzUTAE3eZLx2xlnRaOzUuw5hau7aovDKA4iJ19BvuLHiFHwimoWMQZj85PDSRqodEgNjHJ4XjkAw3yuWHi8KWgAqY9VIwUKgWdWBCWYNuiawsvKDWAd9uFODMqrwgIqOuBySDGSos3u9xFp0Zt22kVb4NzhHEwwU6Cj38T0YT61tcuYguyAtrrWsJ_jf4KCfzxpaG03xwh59arGzkPN5uRSSwFkoCk6PRLmQ";

const read = (version: number, mark = VERSION_1, name = "HTTP/web") => {
  const marked = decodeMark(keys, name, { mark, version });
  const [namespace, state] = Object.values(marked?.attributes ?? {});
  return (
    marked && [
      namespace,
      JSON.parse(state).keyedAt,
      ...marked.keys.map((key) => [key.version, Redacted.value(key.value)[0]]),
    ]
  );
};

test("a mark of version 1 gives the state and the keys that go with the KDC's key version", () => {
  expect(read(1), "the password was not set").toEqual(["team", 1, [1, 1]]);
  expect(read(2), "it was set").toEqual(["team", 2, [2, 2]]);
  expect(read(3), "someone has set another").toEqual(["team", 2, [3, undefined], [2, 2]]);
});

test("a mark of a newer format, of another name, or cut short is not ours", () => {
  expect([
    read(2, VERSION_1.replace("/1 ", "/2 ")),
    read(2, VERSION_1, "HTTP/WEB"),
    read(2, VERSION_1.slice(0, -8)),
    read(2, ""),
  ]).toEqual(Array(4).fill(undefined));
});

test("a published password stays the same in every release", () => {
  expect(Redacted.value(generatedPassword(keys, "HTTP/web", "+nonce"))).toBe(
    "2Gnm51kCgGKixJsarJTiMRMlU9PG3Z8H-Aa1",
  );
});
