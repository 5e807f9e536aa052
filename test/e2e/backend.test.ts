import { Context, Effect, Layer } from "effect";
import { afterAll, expect } from "vitest";
import { managedBackend } from "../../src/backends/managed/backend.ts";
import { blankPrincipal } from "../../src/kerberos/principal.ts";
import { Backend } from "../../src/realm/backend.ts";
import { backendContract } from "../contract/backend.ts";
import { randomKey } from "../unit/kerberos/random-key.ts";
import { bareKdc, REALM } from "./support/bare-kdc.ts";

let kdc;
let connection;
afterAll(async () => {
  await connection?.close();
  await kdc?.dispose();
});

backendContract("the managed KDC", async () => {
  kdc = await bareKdc();
  const first = await kdc.open();
  await kdc.run(first.fill([{ ...blankPrincipal(`krbtgt/${REALM}`), keys: [randomKey(18, 1)] }]));
  await first.close();
  expect(await kdc.sh("krb5kdc >/tmp/log 2>&1; echo $?; cat /tmp/log")).toMatch(/^0\n/);

  const withoutReplicas: any = { primary: () => ({}), replicas: () => [] };
  const open = Effect.gen(function* () {
    const session = yield* kdc.kadmin.open({ ...kdc.target, keys: kdc.keys });
    return Context.get(yield* Layer.build(managedBackend(session, withoutReplicas, Effect.void)), Backend);
  });
  /** False only for a refusal by the KDC or an unsuitable keytab. Any other failure of kinit fails the test. */
  const kinit = async (args: string) => {
    const output = await kdc.sh(`kinit -c MEMORY:x ${args} && echo logged in`);
    expect(output).toMatch(
      /logged in|Password incorrect|Preauthentication failed|have been revoked|not found in Kerberos database|No key table entry found/,
    );
    return output.includes("logged in");
  };

  return {
    keys: kdc.keys,
    refusedName: "-refused",
    connect: async () => {
      await connection?.close();
      return (connection = await kdc.keepOpen(open));
    },
    disconnect: () => connection.close(),
    add: (name, password) => kdc.local(`addprinc -pw ${password} ${name}`),
    disable: (name) => kdc.local(`modprinc -allow_tix ${name}`),
    remove: (name) => kdc.local(`delprinc -force ${name}`),
    logsIn: (name, keys) =>
      kdc.putKeytab("/tmp/keytab", { name, keys }).then(() => kinit(`-kt /tmp/keytab ${name}`)),
    logsInByPassword: (name, password) => kinit(`${name} <<<'${password}'`),
  };
});
