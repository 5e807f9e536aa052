import { Either, FastCheck as fc, Redacted } from "effect";
import { expect, it } from "vitest";
import { decodeKeytab, encodeKeytab } from "../../../src/kerberos/keytab.ts";

const seeded = { seed: 20_502, numRuns: 300 };

const component = fc.fullUnicodeString({ maxLength: 12 }).map((text) => text.replace(/[\\/]/g, "\\$&"));
const entry = fc.record({
  realm: fc.fullUnicodeString({ maxLength: 12 }),
  name: fc.array(component, { minLength: 1, maxLength: 4 }).map((parts) => parts.join("/")),
  key: fc.record({
    version: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
    type: fc.integer({ min: 0, max: 65535 }),
    value: fc.uint8Array({ maxLength: 32 }).map((bytes) => Redacted.make(Buffer.from(bytes))),
  }),
  timestamp: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
});
const visible = (entries) =>
  entries.map(({ key, ...rest }) => ({ ...rest, ...key, value: Redacted.value(key.value).toString("hex") }));
const decode = (bytes) => visible(Either.getOrThrow(decodeKeytab(bytes)));

it("decodes what it encodes", () => {
  const property = (entries) => {
    expect(decode(encodeKeytab(entries))).toEqual(visible(entries));
  };
  fc.assert(fc.property(fc.array(entry, { maxLength: 5 }), property), seeded);
});

const refusal = (bytes: Buffer) => Either.getOrThrow(Either.flip(decodeKeytab(bytes))).message;

it("refuses a keytab that is cut inside an entry", () => {
  const property = (one, cut) => {
    const bytes = encodeKeytab([one]);
    expect(refusal(bytes.subarray(0, 3 + (cut % (bytes.length - 3))))).toBe(
      "its entry 1 is cut short or damaged",
    );
  };
  fc.assert(fc.property(entry, fc.nat(), property), seeded);
});

it("never throws, whichever byte is damaged", () => {
  const property = (entries, at, value) => {
    const bytes = encodeKeytab(entries);
    bytes[at % bytes.length] = value;
    return Either.isEither(decodeKeytab(bytes));
  };
  fc.assert(fc.property(fc.array(entry, { maxLength: 3 }), fc.nat(), fc.nat(255), property), seeded);
});

it("skips a hole, and takes the short version when the long one is absent or zero", () => {
  const body = "0001" + "000152" + "000161" + "00000001" + "00000005" + "07" + "0011" + "0002beef";
  const file = ["0502", "fffffffd", "000000", "00000017", body, "0000001b", body, "00000000", "00000000"];
  const expected = { realm: "R", name: "a", timestamp: 5, version: 7, type: 17, value: "beef" };
  expect(decode(Buffer.from(file.join(""), "hex"))).toEqual([expected, expected]);
});

it("refuses what is not a keytab", () => {
  for (const text of ["", "\x05", "\x05\x01", "hello"]) {
    expect(refusal(Buffer.from(text))).toBe("it does not start as a version 2 keytab does");
  }
});
