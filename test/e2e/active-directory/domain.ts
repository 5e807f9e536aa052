import { randomBytes } from "node:crypto";
import { Effect, Exit, Redacted, Scope } from "effect";
import { expect } from "vitest";
import {
  type ActiveDirectoryOptions,
  connectActiveDirectory,
} from "../../../src/backends/active-directory/client.ts";
import { ACTIVE_DIRECTORY } from "../../../src/backends/external/admin-client.ts";
import { makeExternalBackend } from "../../../src/backends/external/backend.ts";
import { encodeKeytab } from "../../../src/kerberos/keytab.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import type { KillableKdc } from "../../contract/kill.ts";
import { tryExec } from "../support/exec.ts";
import { portForward } from "../support/port-forward.ts";
import { startSamba, UNIT } from "../support/samba.ts";

const run = Effect.runPromise;

export type Options = Partial<ActiveDirectoryOptions> & { urls?: string[]; unit?: string };

/** Samba, and the operator's client for it on the host. No operator takes part. */
export async function startDomain() {
  const samba = await startSamba();
  const forward = await portForward(samba.container, 636);
  const url = `ldaps://127.0.0.1:${forward.port}`;
  const keys = realmKeys(samba.realm, Redacted.make(randomBytes(32)));
  const scope = await run(Scope.make());

  const connecting = ({ urls = [url], unit = UNIT, ...options }: Options = {}) =>
    connectActiveDirectory({
      realm: samba.realm,
      activeDirectory: { urls, organizationalUnit: unit, bindSecretRef: { name: "corp-bind" } },
      keys,
      username: "krb-operator@corp.example",
      password: Redacted.make(samba.password),
      ca: samba.ca,
      throttle: () => Effect.void,
      ...options,
    }).pipe(Scope.extend(scope));

  /** False only for a refusal by the KDC or an unsuitable keytab. Any other failure of kinit fails the test. */
  const kinit = async (script: string, name: string, stdin: string | Buffer) => {
    const { code, stderr } = await tryExec(samba.container, ["bash", "-c", script, "kinit", name], stdin);
    if (code !== 0)
      expect(stderr).toMatch(
        /Password incorrect|Preauthentication failed|have been revoked|not found in Kerberos/,
      );
    return code === 0;
  };

  /** What the contract suites need. Each call has a list of names of its own. */
  function testKdc(options: Options = {}): KillableKdc {
    let saved: readonly string[] = [];
    let operationsLeft = Infinity;
    const throttle = () => Effect.sync(() => (operationsLeft-- === 0 ? forward.cut() : undefined));
    const own = options.keys ?? keys;
    return {
      keys: own,
      keysOfAllTypes: true,
      // A service's name has at most three components.
      refusedName: "a/b/c/d",
      connect: async () => {
        operationsLeft = Infinity;
        const client = await run(connecting({ throttle, ...options }));
        const names = { initial: saved, save: (next) => Effect.sync(() => void (saved = next)) };
        return run(makeExternalBackend({ keys: own, traits: ACTIVE_DIRECTORY, client, names }));
      },
      disconnect: async () => forward.cut(),
      // A batch begins with a search, and learns its outcome from another. The cut comes before that one.
      killAfter: (steps) => void (operationsLeft = steps + 1),
      add: samba.add,
      setPassword: samba.setPassword,
      disable: samba.disable,
      remove: samba.remove,
      logsIn: (name, keytab) =>
        kinit(
          'file=$(mktemp) && cat >"$file" && kinit -c MEMORY:x -kt "$file" "$1"',
          name,
          encodeKeytab(keytab.map((key) => ({ realm: samba.realm, name, key }))),
        ),
      logsInByPassword: (name, password) => kinit('kinit -c MEMORY:x "$1"', name, `${password}\n`),
    };
  }

  return {
    samba,
    url,
    keys,
    cut: forward.cut,
    testKdc,
    connect: (options?: Options) => run(connecting(options)),
    /** The error of a connection that must fail. */
    refused: (options: Options) => run(Effect.flip(connecting(options))),
    close: () => run(Scope.close(scope, Exit.void)),
  };
}

export type TestDomain = Awaited<ReturnType<typeof startDomain>>;
