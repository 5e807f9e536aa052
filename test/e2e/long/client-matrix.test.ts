import { describe, expect, type ExpectStatic, test } from "vitest";
import { outcomes, presentTickets } from "../libraries/matrix.ts";
import { CLIENT, librariesOf, SERVICE } from "../libraries/programs.ts";
import {
  AES128,
  AES128_SHA2,
  AES256,
  AES256_SHA2,
  createLibraryRealm,
  holdAtTransitKey,
  waitOnlyKey,
} from "../libraries/realm.ts";
import { Steps } from "../libraries/steps.ts";
import { changeServer } from "../support/realm.ts";
import { annotate, finishRotation, patch, secretOf, stageRotation } from "../support/rotation.ts";
import { waitReady } from "../support/status.ts";

const containing = (text: string) => expect.stringContaining(text);

/**
 * A realm at rest after one rotation, with `key` alone left. The old keys are dropped while tickets live for a
 * second. Tickets then get a long life, so that none expires during the steps.
 */
async function rotatedRealm(server: object, rotation: object, key: string, expect: ExpectStatic) {
  const spec = { ...server, tickets: { maxLifetime: "1s" } };
  const realm = await createLibraryRealm("matrix", spec, { ...rotation, propagationDelay: "0s" });
  await annotate(realm.owner, "rotate", "first");
  await waitOnlyKey(realm, key);
  await changeServer(realm.ns, "krb", { tickets: { maxLifetime: "1h" } });

  const steps = await Steps.start(realm, expect);
  const atRest = await steps.keytab();
  await steps.check("old keys dropped", key, atRest);
  return { realm, steps, atRest };
}

/** What each service says to a ticket whose key its keytab lacks. */
const LACKS_KEY = {
  MIT: containing("keytab is likely out of date"),
  Heimdal: containing("Failed to find HTTP/web@EXAMPLE.COM(kvno"),
  // Java tries another version of the same type if the keytab has one.
  Java: expect.stringMatching(/Cannot find key of appropriate type|Checksum failed/),
  gokrb5: containing("matching key not found in keytab"),
};

/** What each service says when its keytab has another key under the ticket's version and type. */
const WRONG_KEY = {
  MIT: containing("found in keytab but cannot decrypt ticket"),
  Heimdal: containing("Decrypt integrity check failed"),
  Java: containing("Checksum failed"),
  gokrb5: containing("integrity verification failed"),
};

const LOGIN_REFUSED = {
  MIT: containing("Preauthentication failed"),
  Heimdal: containing("PREAUTH_FAILED"),
  Java: containing("PREAUTH_FAILED"),
  gokrb5: containing("PREAUTH_FAILED"),
  "gokrb5 with AssumePreAuthentication": containing("PREAUTH_FAILED"),
};

// As in docs/client-libraries.md. With these, MIT's service also refuses a session key of a SHA-1 type.
const SHA2 = `${AES256_SHA2} ${AES128_SHA2}`;
const FIPS = {
  encryptionTypes: [AES256_SHA2, AES128_SHA2],
  clientConfig: {
    libdefaults: {
      permitted_enctypes: SHA2,
      default_tkt_enctypes: SHA2,
      default_tgs_enctypes: SHA2,
      default_etypes: SHA2,
    },
  },
};

describe.concurrent("every client against every service", () => {
  test.for([
    { name: "the default types", types: [AES256, AES128], server: {} },
    { name: "the settings for FIPS", types: [AES256_SHA2, AES128_SHA2], server: FIPS },
  ])("at each step of KeepType, with $name", async ({ name, types, server }, { expect }) => {
    const [old, transit, next] = [`2 ${types[0]}`, `3 ${types[1]}`, `3 ${types[0]}`];
    const { realm, steps, atRest } = await rotatedRealm(server, { strategy: "KeepType" }, old, expect);

    await stageRotation(realm.owner);
    const first = await steps.keytab();
    await steps.check("staged, previous keytab", old, atRest);
    await steps.check("staged", old, first);

    await holdAtTransitKey(realm, transit);
    const second = await steps.keytab();
    await steps.check("first switch, previous keytab", transit, first);
    await steps.check("first switch", transit, second);
    expect.soft(await steps.answers(transit, atRest)).toEqual(LACKS_KEY);

    await finishRotation(realm.owner);
    await steps.check("second switch, previous keytab", next, second);
    await steps.check("second switch", next, await steps.keytab());
    expect.soft(await steps.answers(next, first)).toEqual(WRONG_KEY);
    console.log(`KeepType with ${name}: ${steps.cells} cells`);
  });

  test("at each step of Alternate, in both directions", async ({ expect }) => {
    let old = `2 ${AES128}`;
    const { realm, steps } = await rotatedRealm({}, { strategy: "Alternate" }, old, expect);

    for (const next of [`3 ${AES256}`, `4 ${AES128}`]) {
      const previous = await steps.keytab();
      await stageRotation(realm.owner);
      const staged = await steps.keytab();
      await steps.check(`${next} staged, previous keytab`, old, previous);
      await steps.check(`${next} staged`, old, staged);

      await finishRotation(realm.owner);
      await steps.check(`switch to ${next}, previous keytab`, next, staged);
      await steps.check(`switch to ${next}`, next, await steps.keytab());
      expect.soft(await steps.answers(next, previous)).toEqual(LACKS_KEY);
      old = next;
    }
    console.log(`Alternate: ${steps.cells} cells`);
  });

  test("at each step with one type, where a login after the switch needs the next keytab", async ({
    expect,
  }) => {
    const [old, next] = [`2 ${AES256_SHA2}`, `3 ${AES256_SHA2}`];
    const { realm, steps, atRest } = await rotatedRealm({ encryptionTypes: [AES256_SHA2] }, {}, old, expect);

    await stageRotation(realm.owner);
    const staged = await steps.keytab();
    await steps.check("staged, previous keytab", old, atRest);
    await steps.check("staged", old, staged);

    await finishRotation(realm.owner);
    const logins = await outcomes(await steps.clients(next), (client) => client.login(staged));
    expect.soft(logins).toEqual(LOGIN_REFUSED);
    await steps.check("switch, previous keytab", next, staged, `${staged}.next`);
    await steps.check("switch", next, await steps.keytab());
    expect.soft(await steps.answers(next, atRest)).toEqual(LACKS_KEY);
    expect(Object.keys((await secretOf(realm.owner)).data)).not.toContain("krb5.keytab.next");
    console.log(`One type: ${steps.cells} cells`);
  });

  test("with a new key, until `pac: true` makes gokrb5 refuse every client's ticket", async ({ expect }) => {
    const key = `1 ${AES256}`;
    const realm = await createLibraryRealm("matrix", {});
    const steps = await Steps.start(realm, expect);
    const keytab = await steps.keytab();
    await steps.check("new key", key, keytab);
    expect.soft(await outcomes(steps.services, (service) => librariesOf(realm.pod, service))).toEqual({
      MIT: "libgssapi_krb5.so.2 libkrb5.so.3",
      Heimdal: "libgssapi.so.3 libkrb5.so.26",
      Java: "libjvm.so",
      gokrb5: "github.com/jcmturner/gokrb5/v8",
    });

    const list = [{ name: "alice" }, { name: SERVICE, pac: true }];
    await waitReady(await patch(realm.owner, { spec: { list } }));
    const clients = await steps.clients(key);
    for (const client of clients) await client.login(keytab);
    const cells = await presentTickets(clients, steps.services, keytab);
    for (const [name, cell] of Object.entries(cells)) {
      const refusal = containing("PAC Info Buffers does not contain a KerbValidationInfo");
      expect.soft(cell, name).toEqual(name.endsWith("to gokrb5") ? refusal : `${CLIENT} with ${key}`);
    }
    console.log(`A new key: ${steps.cells} cells, and ${Object.keys(cells).length} with a PAC`);
  });
});
