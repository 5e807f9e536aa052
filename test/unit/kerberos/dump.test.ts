import { Either, FastCheck as fc, Redacted } from "effect";
import { expect, it } from "vitest";
import { buildRecords, dumpOf, readDump } from "../../../src/kerberos/dump.ts";
import { formatEntry, parseEntry } from "../../../src/kerberos/entry.ts";
import { sameKey } from "../../../src/kerberos/keys.ts";
import { principalCodec } from "../../../src/kerberos/principal-codec.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import { sizeProblem, storageProblem } from "../../../src/kerberos/storable.ts";
import { policyOf, withPolicy } from "../../../src/kerberos/tagged-data.ts";
import { randomKey } from "./random-key.ts";

const keys = realmKeys("R", Redacted.make(Buffer.alloc(32, 1)));
const codec = principalCodec(keys);
const decode = (line: string) => codec.decode(parseEntry(line), line);
const plain = {
  name: "a",
  keys: [randomKey(18, 1)],
  enabled: true,
  service: true,
  selfService: true,
  passwordExpires: false,
  attributes: {},
};

const text = fc.fullUnicodeString({ maxLength: 8 }).map((value) => value.replaceAll("\0", ""));
const principal = fc.record({
  name: fc.constantFrom("a", "HTTP/b", "krbtgt/R@OTHER"),
  keys: fc
    .array(fc.tuple(fc.constantFrom(17, 18, 19, 20), fc.nat(65535)), { maxLength: 3 })
    .map((pairs) => pairs.toSorted((a, b) => b[1] - a[1]).map(([type, version]) => randomKey(type, version))),
  enabled: fc.boolean(),
  service: fc.boolean(),
  selfService: fc.boolean(),
  passwordExpires: fc.boolean(),
  pac: fc.boolean(),
  settings: fc.record({
    expiresAt: fc.constantFrom(undefined, Date.UTC(2030, 0), Date.UTC(2100, 0)),
    maxLifetime: fc.constantFrom(undefined, 60_000),
    maxRenewableLifetime: fc.constantFrom(undefined, 0, 60_000),
    notForwardable: fc.constantFrom(undefined, true),
    okAsDelegate: fc.constantFrom(undefined, true),
  }),
  attributes: fc.dictionary(text, text, { maxKeys: 3, noNullPrototype: true }),
});

it("reads back any principal, whatever it was written over", () => {
  const property = (first, second) => {
    const read = decode(codec.encode(second, codec.encode(first, undefined, 0), 0));
    expect({ ...read, keys: read.keys.map((key, at) => sameKey(key, second.keys[at])) }).toEqual({
      ...second,
      keys: second.keys.map(() => true),
      passwordState: read.passwordState,
      stored: read.stored,
    });
  };
  fc.assert(fc.property(principal, principal, property), { seed: 7, numRuns: 200 });
});

it("keeps what a Principal does not model", () => {
  const made = parseEntry(codec.encode(plain, undefined, 0));
  const salted = { version: 1, parts: [made.keys[0].parts[0], { type: 4, hex: "73616c74" }] };
  const foreign = {
    version: 1,
    parts: [{ ...parseEntry(codec.encode(plain, undefined, 0)).keys[0].parts[0], type: 23 }],
  };
  const strange = [
    { type: 11, hex: "6b00ff00" },
    { type: 999, hex: "abcd" },
  ];
  const data = withPolicy(strange, "people");
  const line = formatEntry({
    ...made,
    flags: 0x100081,
    maxLife: 60,
    data,
    keys: [salted, foreign],
    extraHex: "01",
  });

  const before = decode(line);
  const after = parseEntry(codec.encode({ ...before, keys: [randomKey(17, 2), ...before.keys] }, line, 0));
  expect(after).toMatchObject({ flags: 0x100081, maxLife: 60, extraHex: "01" });
  expect(after.keys.slice(1)).toEqual([salted, foreign]);
  expect(after.data).toEqual(expect.arrayContaining(strange));
  expect(policyOf(after.data)).toBe("people");
});

it("gives no key of an entry that has one which it cannot decrypt, and writes all of them back as they were", () => {
  const made = parseEntry(codec.encode(plain, undefined, 0));
  const other = principalCodec(realmKeys("R", Redacted.make(Buffer.alloc(32, 2))));
  const keys = [...parseEntry(other.encode(plain, undefined, 0)).keys, ...made.keys];
  const line = formatEntry({ ...made, keys });
  expect(decode(line)).toMatchObject({ keys: [], unreadable: true });
  expect(parseEntry(codec.encode({ ...decode(line), enabled: false }, line, 0)).keys).toEqual(keys);
});

it("parses no line that is cut short", () => {
  const line = codec.encode(plain, undefined, 0);
  for (let length = 0; length < line.length - 1; length++) {
    expect(parseEntry(`${line.slice(0, length)};`)).toBeUndefined();
  }
});

it("refuses a dump that is cut, damaged, or under another master key", () => {
  const dump = dumpOf(buildRecords(keys, [plain], undefined, 0)).toString("latin1");
  const read = (text: string, as = keys) =>
    Either.merge(readDump(as, Redacted.make(Buffer.from(text, "latin1"))));
  expect([...read(dump).keys()]).toEqual(["K/M", "a"]);
  expect(read(dump.slice(0, -5))).toBe("is cut short");
  expect(read(dump.replace("\ta@R\t", "\tab@R\t"))).toBe("is damaged in line 3");
  expect(read(dump.replace("version 7", "version 6"))).toContain("not in MIT's format");
  expect(read(dump, realmKeys("R", Redacted.make(Buffer.alloc(32, 2))))).toContain("master key");
});

it.each([
  [{ name: "\\K/M" }, "not a name"],
  [{ name: "-x" }, "not a name"],
  [{ name: "K/M@R" }, "master key"],
  [{ keys: [randomKey(18, 65536)] }, "version above 65535"],
  [{ keys: Array.from({ length: 65 }, () => randomKey(18, 1)) }, "more than 64 keys"],
  [{ keys: [{ ...randomKey(17, 1), type: 18 }] }, "wrong length"],
  [{ attributes: { a: "\0" } }, "NUL"],
  [{ attributes: { a: "x".repeat(8192) } }, "more than 8192 bytes"],
])("says why a principal cannot be stored (%#)", (fields, cause) => {
  const problem = (one) => storageProblem(one) ?? sizeProblem(one);
  expect(problem(plain)).toBeUndefined();
  expect(problem({ ...plain, ...fields })).toContain(cause);
});
