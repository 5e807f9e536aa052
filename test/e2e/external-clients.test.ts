import { beforeAll, describe, test } from "vitest";
import { tryCli } from "./support/cli.ts";
import { createClient } from "./support/client.ts";
import { eventually } from "./support/eventually.ts";
import { applyAll, render } from "./support/examples.ts";
import type { Site } from "./support/external-kdc.ts";
import { principals } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { addExternalKdc, CORP, SITE_KINDS, startSite } from "./support/sites.ts";
import { waitReady, waitStatus } from "./support/status.ts";

// What Apache and the command make of the keytabs of an ExternalKdc.

const PASSWORD = "Wonderland-1865!";

describe.concurrent.for(SITE_KINDS)("on %s", (kind) => {
  let ns: Namespace;
  let site: Site;

  const krb = (...args: string[]) =>
    tryCli([...args, "-n", ns.name], { env: { KRB_OPERATOR_PASSPHRASE: "x" } });
  const json = async (...args: string[]) => JSON.parse((await krb(...args, "-o", "json")).stdout);

  beforeAll(async () => {
    [ns, site] = await Promise.all([createNamespace("external-clients"), startSite(kind)]);
    await addExternalKdc(ns, site, { defaults: { rotation: { propagationDelay: "2s" } } });
  });

  test.sequential("Apache signs on a user of the site, by SPNEGO", async ({ expect }) => {
    const example = await render("web-sso");
    const web = example
      .filter(({ metadata }) => !["krb", "alice", "client"].includes(metadata.name))
      .map((one) => (one.kind === "Principals" ? { ...one, spec: { ...one.spec, serverRef: CORP } } : one));
    const { image } = example.find((one) => one.kind === "Pod")!.spec.containers[0];
    const [browser] = await Promise.all([
      createClient(ns, { image }),
      applyAll(ns, web),
      site.add("alice", PASSWORD),
    ]);

    const options = { files: (await ns.get("ConfigMap", "corp-krb5")).data, stdin: `${PASSWORD}\n` };
    const curl = "curl -fsS --negotiate -u : http://web/whoami";
    const page = await eventually(() => browser.run(`kinit alice >/dev/null; ${curl}`, options));
    expect(page).toBe(`Hello, alice@${site.realm}\n`);
    await expect(browser.run(curl, options)).rejects.toThrow("The requested URL returned error: 401");
  });

  test.sequential(
    "the command shows, rotates and checks a principal, and takes no backup",
    async ({ expect }) => {
      for (const name of ["a", "b", "c"]) await waitReady(await ns.apply(principals(name, CORP, ["worker"])));
      const { version } = (await site.entry("worker"))!;
      const rotated = version + (kind === "mit" ? 2 : 1);

      expect(await krb("rotate", "a", "--wait")).toMatchObject({ code: 0 });
      expect((await site.entry("worker"))!.version).toBe(rotated);
      expect((await json("keytab", "a")).keytabs).toMatchObject([
        {
          entries: expect.arrayContaining([
            {
              version: rotated,
              principal: `worker@${site.realm}`,
              encryptionType: "aes256-cts-hmac-sha1-96",
            },
          ]),
        },
      ]);
      await eventually(async () => {
        const { stdout } = await krb("status", "a", "b", "c");
        expect(stdout).toMatch(
          new RegExp(`^ExternalKdc ${ns.name}/corp  Ready  ${site.realm}  (MIT|Active Directory) at `),
        );
        expect(stdout.match(/worker +version \d+/g)).toEqual(Array(3).fill(`worker   version ${rotated}`));
      });
      expect(await json("check", "a", "b", "c")).toEqual({ passed: 3, failed: 0, skipped: 0, problems: [] });
      expect(await krb("backup", "corp", "-o", "-")).toMatchObject({
        code: 1,
        stdout: "",
        stderr: expect.stringContaining("Keep a copy of its realm Secret corp-realm"),
      });
    },
  );

  test.sequential("check tells damage apart, and tries a wrong key once", async ({ expect }) => {
    await waitReady(await ns.apply(principals("d", CORP, ["lost", "revoked"])));
    // Otherwise the operator would repair it first.
    await waitStatus(await ns.patch("ExternalKdc", "corp", { spec: { suspend: true } }), () => {});
    await site.remove("worker");
    await site.add("worker", PASSWORD);
    await site.remove("lost");
    await site.disable("revoked");

    const { problems } = await json("check", "a", "b", "c", "d");
    expect(problems.map(({ reason, principal }) => `${reason} ${principal}`).toSorted()).toEqual([
      "KeyMismatch worker",
      "NotChecked worker",
      "NotChecked worker",
      "PrincipalDisabled revoked",
      "PrincipalMissing lost",
    ]);
    expect((await site.entry("worker"))!.failedLogins).toBe(1);
    // A suspended server would keep its Principals, and so the namespace, from going.
    await ns.removeAndWait("ExternalKdc", "corp");
  });
});
