import { it } from "@effect/vitest";
import { Effect } from "effect";
import { describe, expect, test } from "vitest";
import { ADMIN, realmPrincipals } from "../../../src/backends/managed/system-principals.ts";
import { Caches } from "../../../src/controllers/server/caches.ts";
import {
  desiredSystemPrincipals,
  disableIfDenied,
  makePrincipalCache,
} from "../../../src/controllers/server/database/system-sync.ts";
import { sameKeys } from "../../../src/kerberos/keys.ts";
import { hosts, keys, server, trust } from "./fixtures.ts";

/** What a pass desires when the Secret of each trust has `password`. */
const desire = (cache, spec: object, password?: string) => {
  const secret = password && { data: { password: btoa(password) } };
  const caches: any = { owned: { secrets: { refresh: () => Effect.succeed(secret) } } };
  return Effect.provideService(
    desiredSystemPrincipals({ server: server(spec), keys, hosts }, cache),
    Caches,
    caches,
  );
};

describe("spec.deny", () => {
  const principals = realmPrincipals(keys);
  const admin = principals.find(({ name }) => name === ADMIN)!;

  test("disables admin/admin, and changes nothing else about it", () => {
    expect(disableIfDenied(server({ deny: [ADMIN] }), admin)).toEqual({ ...admin, enabled: false });
  });

  test.each([{}, { deny: ["*/*"] }, { deny: ["admin/*"] }])("leaves admin/admin enabled with %j", (spec) => {
    expect(disableIfDenied(server(spec), admin)).toBe(admin);
  });

  test("asks for no change of an admin/admin that is already disabled", () => {
    const disabled = { ...admin, enabled: false };
    expect(disableIfDenied(server({ deny: [ADMIN] }), disabled)).toBe(disabled);
  });

  it.effect("disables no other system principal, and admin/admin only while it is named", () =>
    Effect.gen(function* () {
      const cache = yield* makePrincipalCache(keys);
      const disabled = (deny: string[]) =>
        Effect.map(desire(cache, { deny }), ({ desired }) =>
          desired.filter(({ enabled }) => !enabled).map(({ name }) => name),
        );
      expect(yield* disabled(principals.map(({ name }) => name))).toEqual([ADMIN]);
      expect(yield* disabled([])).toEqual([]);
    }),
  );
});

describe("a trust's principal", () => {
  const spec = { trusts: [trust("B", "OurClients")] };

  it.effect("is derived once for each password", () =>
    Effect.gen(function* () {
      const cache = yield* makePrincipalCache(keys);
      const derive = (password: string) =>
        Effect.map(desire(cache, spec, password), ({ desired }) =>
          desired.find(({ name }) => name === "krbtgt/B")!,
        );
      const first = yield* derive("one");
      expect(yield* derive("one")).toBe(first);
      expect(sameKeys(yield* derive("two"), first)).toBe(false);
    }),
  );

  it.effect("is kept as it is while its password is missing", () =>
    Effect.gen(function* () {
      const { desired, keep, problems } = yield* desire(yield* makePrincipalCache(keys), spec);
      expect(desired.map(({ name }) => name)).not.toContain("krbtgt/B");
      expect(keep).toEqual(["krbtgt/B"]);
      expect(problems).toMatchObject([{ _tag: "Stall", reason: "PasswordNotFound" }]);
    }),
  );
});
