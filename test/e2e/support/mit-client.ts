import { randomBytes } from "node:crypto";
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem";
import { Effect, Exit, Layer, ManagedRuntime, Redacted, Scope } from "effect";
import { expect } from "vitest";
import {
  type AccountSettings,
  type AccountWrite,
  type AdminClient,
  MIT,
} from "../../../src/backends/external/admin-client.ts";
import { makeExternalBackend } from "../../../src/backends/external/backend.ts";
import { connectMit, type MitOptions } from "../../../src/backends/mit/client.ts";
import { encodeKeytab } from "../../../src/kerberos/keytab.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import type { Exec } from "../../../src/kube/exec.ts";
import { Kube } from "../../../src/kube/kube.ts";
import type { KillableKdc } from "../../contract/kill.ts";
import { cluster } from "./cluster.ts";
import { exec } from "./exec.ts";
import { idlePod, type MitSite } from "./mit-site.ts";
import { waitPodReady } from "./status.ts";

const WRITES = /^(addprinc|modprinc|setstr|cpw|delprinc) /;

export const PASSWORD = "The-first-one-1";

export const creation = (
  name: string,
  settings: Partial<AccountSettings> = {},
  password = PASSWORD,
): AccountWrite => ({
  _tag: "Create",
  name,
  settings: { enabled: true, service: true, mark: "a mark", ...settings },
  password: { password: Redacted.make(password), types: [18] },
});

export const failureOf = <E>(call: Effect.Effect<unknown, E>) => Effect.runPromise(Effect.flip(call));

export type MitClientPod = Awaited<ReturnType<typeof mitClientPod>>;
export type MitConnection = Awaited<ReturnType<MitClientPod["connect"]>>;

/** A pod like an ExternalKdc's, from which the real admin client reaches a site, with a realm Secret of its own. */
export async function mitClientPod(site: MitSite, name = "client") {
  await waitPodReady(await site.namespace.apply(idlePod(name)));
  const target = { namespace: site.namespace.name, pod: name, container: name };
  const kubeLayer = Kube.layer({
    fieldManager: "test",
    kubeconfig: cluster.kubeconfig,
    context: cluster.context,
  });
  const runtime = ManagedRuntime.make(Layer.merge(kubeLayer, NodeFileSystem.layer));
  const kube = await runtime.runPromise(Kube);
  const keys = realmKeys(site.realm, Redacted.make(randomBytes(32)));
  const scopes: Scope.CloseableScope[] = [];

  async function connect(changes: Partial<MitOptions> = {}) {
    const scope = await runtime.runPromise(Scope.make());
    scopes.push(scope);
    const close = Scope.close(scope, Exit.void);
    /** The verbs of the commands that were sent, and the number that was announced to the throttle. */
    const sent = { verbs: [] as string[], throttled: 0 };
    let writesLeft = Infinity;

    const watched = (real: Exec): Exec => {
      let answer = "";
      return {
        ...real,
        write: (bytes) => {
          const lines = bytes.toString().match(/^(get[a-z]+|[a-z]+princ|setstr|cpw)\b.*/gm) ?? [];
          sent.verbs.push(...lines.map((line) => line.split(" ")[0]));
          writesLeft -= lines.filter((line) => WRITES.test(line)).length;
          return real.write(bytes);
        },
        read: Effect.flatMap(real.read, (bytes) => {
          if (writesLeft > 0) return Effect.succeed(bytes);
          answer += bytes?.toString();
          return answer.endsWith("kadmin:  ") ? Effect.as(close, undefined) : Effect.succeed(Buffer.alloc(0));
        }),
      };
    };
    const options: MitOptions = {
      realm: site.realm,
      kdcs: site.spec.kdcs,
      mit: site.spec.mit,
      keys,
      credentials: { password: Redacted.make(site.secrets[0].stringData.password) },
      podExec: (command) => Effect.map(kube.exec({ ...target, command }), watched),
      throttle: (requests) => Effect.sync(() => void (sent.throttled += requests)),
      ...changes,
    };
    const opened = await runtime.runPromise(Effect.either(Scope.extend(connectMit(options), scope)));
    if (opened._tag === "Left") throw (await runtime.runPromise(close), opened.left);
    const client: AdminClient = opened.right;
    sent.throttled = 0;
    return {
      client,
      sent,
      read: async (name: string) => (await Effect.runPromise(client.read([name]))).get(name)!,
      write: async (...writes: AccountWrite[]) => {
        const outcomes = await Effect.runPromise(client.write(writes));
        return writes.map(({ name }) => outcomes.get(name)!);
      },
      close: () => runtime.runPromise(close),
      /** Drops the exec once kadmin has carried out so many more writes, and keeps back the last one's answer. */
      killAfter: (writes: number) => void (writesLeft = writes),
    };
  }

  /** False only for a refusal by the KDC or an unsuitable keytab. Any other failure of kinit fails the test. */
  const kinit = async (script: string, stdin: string | Buffer) => {
    const output = await site.sh(`${script} 2>&1 && echo logged in || true`, stdin);
    expect(output).toMatch(
      /logged in|Password incorrect|Preauthentication failed|have been revoked|in database has expired|not found in Kerberos database|no suitable keys|No key table entry found/,
    );
    return output.includes("logged in");
  };

  let last: Awaited<ReturnType<typeof connect>>;
  let names: readonly string[] = [];
  const testKdc: KillableKdc = {
    ...site,
    keys,
    refusedName: "outside/the/acl",
    connect: async () => {
      await last?.close();
      last = await connect();
      const list = { initial: names, save: (next) => Effect.sync(() => void (names = next)) };
      return Effect.runPromise(makeExternalBackend({ keys, traits: MIT, client: last.client, names: list }));
    },
    disconnect: () => last.close(),
    killAfter: (steps) => last.killAfter(steps),
    logsIn: (name, keytab) =>
      kinit(
        `cat >/tmp/keytab; kinit -c MEMORY:x -kt /tmp/keytab ${name}`,
        encodeKeytab(keytab.map((key) => ({ realm: site.realm, name, key }))),
      ),
    logsInByPassword: (name, password) => kinit(`kinit -c MEMORY:x ${name}`, `${password}\n`),
  };

  return {
    keys,
    connect,
    testKdc,
    sh: (script: string) => exec(target, ["bash", "-c", script]),
    dispose: () =>
      Effect.runPromise(
        Effect.zipRight(
          Effect.forEach(scopes, (scope) => Scope.close(scope, Exit.void)),
          runtime.disposeEffect,
        ),
      ),
  };
}
