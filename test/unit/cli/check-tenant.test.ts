import { Array as Arr, Effect } from "effect";
import { expect, test } from "vitest";
import { serverKey } from "../../../src/api/servers.ts";
import { diagnose, diagnoseAsTenant } from "../../../src/cli/check/diagnose.ts";
import { isMeantToWork, type Login, loginsOf } from "../../../src/cli/check/plan.ts";
import { startOf } from "../../../src/cli/check/pod-start.ts";
import { trySparingly } from "../../../src/cli/check/sparingly.ts";
import { clientImageOf, withWholeConf } from "../../../src/cli/check/tenant-plan.ts";
import { GROUP, principals, secret } from "../../e2e/support/manifests.ts";

const WRONG = "1 kinit: Password incorrect while getting initial credentials";
const REVOKED = "1 kinit: Client's credentials have been revoked while getting initial credentials";

/** The logins of a Secret that has a password for each of these principals, by their states. */
function loginsWith(
  lives: Record<string, object>,
  { server = "auth/krb", conf = "mine", name = "app" } = {},
) {
  const record = {
    realm: "R",
    realmId: "id",
    server,
    namespace: "shop",
    secret: name,
    owner: name,
    handled: {},
    contents: "",
    conf: conf ? undefined : "",
    principals: Object.entries(lives).map(([name, life]) => ({
      name,
      version: 1,
      type: 18,
      service: false,
      passwords: [name],
      life: { claimedAt: 0, keyedAt: 0, source: "initial", ...life },
    })),
  };
  const data = Object.fromEntries([
    ...Object.keys(lives).map((key) => [key, "password"]),
    ["krb5.conf", conf],
  ]);
  const annotations = { [`${GROUP}/record`]: `1.mac.${JSON.stringify(record)}` };
  return Arr.getRights(loginsOf(secret(name, data, { namespace: "shop", annotations })));
}

const [person, workload] = loginsWith({ alice: {}, web: { source: "static" } });

async function tryAll(logins: readonly Login[], answer: string) {
  const tried: string[] = [];
  const session = {
    versions: new Map(),
    kinit: ({ principal }: Login) => Effect.sync(() => (tried.push(principal), answer)),
    forEach: (all, visit) => Effect.forEach(all, visit),
  };
  const options = { perSecond: 1000, diagnose: diagnoseAsTenant };
  return { tried, ...(await Effect.runPromise(trySparingly("auth/krb", session, logins, options))) };
}

test("a principal that was asked to expire is left out from that time on", () => {
  const logins = loginsWith({ lasting: {}, expiring: { settings: { expiresAt: 5000 } } });
  const triedAt = (now: number) =>
    logins.filter((one) => isMeantToWork(one, now)).map((one) => one.principal);
  expect(triedAt(4999)).toEqual(["lasting", "expiring"]);
  expect(triedAt(5000)).toEqual(["lasting"]);
});

test("a first password that has been changed is skipped, and never reaches kinit", async () => {
  expect(await tryAll(loginsWith({ alice: { passwordChanged: true }, bob: {} }), "0 ")).toEqual({
    tried: ["bob"],
    outcomes: ["Skipped", "Passed"],
    problems: [],
  });
});

test("a principal fails once, and an image without kinit is reported once", async () => {
  expect((await tryAll([person, workload, person], WRONG)).tried).toEqual(["alice", "web"]);
  expect(await tryAll([person, workload], "127 timeout: failed to run command 'kinit'")).toMatchObject({
    tried: ["alice"],
    problems: [{ reason: "NotChecked", message: expect.stringContaining("--image") }],
  });
});

test.for([
  [person, WRONG, "KeyMismatch", "If its owner has just changed it"],
  [workload, WRONG, "KeyMismatch", "version 1"],
  [person, REVOKED, "PrincipalDisabled", "krb-operator reset alice"],
  [workload, REVOKED, "PrincipalDisabled", "administrators"],
  [workload, "1 kinit: Client 'web@R' not found in Kerberos database", "PrincipalMissing", "next resync"],
  [workload, "124 ", "KdcUnreachable", "NetworkPolicies let pods in shop"],
  [workload, "1 kinit: KDC policy rejects request", "LoginFailed", "(KDC policy rejects request)"],
] as const)("a tenant is told what to do: %#", ([login, output, reason, remedy]) => {
  expect(diagnoseAsTenant(login, output)).toEqual({ reason, message: expect.stringContaining(remedy) });
});

test("a first password that must be changed has worked, and a person is unlocked with reset", () => {
  expect(diagnoseAsTenant(person, "1 Password expired.  You must change it now.")).toBeUndefined();
  expect(diagnose(person, REVOKED, 1)?.message).toContain("run krb-operator reset alice.");
  expect(diagnose(workload, REVOKED, 1)?.message).toContain("modprinc -unlock");
});

test("a Secret without krb5.conf gets its KrbServer's address, or a neighbour's file, or a reason", () => {
  const confsOf = (logins: Login[]) => withWholeConf(logins)[1].map(({ settings }) => atob(settings));
  expect(confsOf(loginsWith({ a: {} }, { conf: "" }))).toEqual([
    expect.stringContaining("kdc = krb.auth.svc:88"),
  ]);
  const server = serverKey("ExternalKdc", { namespace: "auth", name: "corp" });
  const bare = loginsWith({ a: {}, b: {} }, { server, conf: "", name: "bare" });
  expect(confsOf([...bare, ...loginsWith({ c: {} }, { server })])).toEqual(["mine", "mine", "mine"]);
  expect(withWholeConf(bare)).toMatchObject([[{ object: "Secret shop/bare", reason: "NotChecked" }], []]);
});

test("the image comes from an object of the same server and namespace", () => {
  const object = (namespace: string, server: string, clientImage?: string) => ({
    ...principals("app", { name: server, namespace: "auth" }, ["web"]),
    metadata: { name: "app", namespace },
    status: { clientImage },
  });
  const others = [object("other", "krb", "a"), object("shop", "other", "b"), object("shop", "krb")];
  expect(clientImageOf(workload, { objects: others, secrets: [] })).toBeUndefined();
  expect(clientImageOf(workload, { objects: [...others, object("shop", "krb", "c")], secrets: [] })).toBe(
    "c",
  );
});

const container = (state: object) => ({ containerStatuses: [{ image: "kdc:1", state }] });
const UNSCHEDULABLE = { conditions: [{ reason: "Unschedulable", message: "0/1 nodes" }] };

test.for([
  [container({ waiting: { reason: "ContainerCreating" } }), 60_000, "Waiting", "has not started"],
  [container({ waiting: { reason: "ErrImagePull", message: "denied" } }), 0, "Failed", "pull kdc:1 (denied)"],
  [
    container({ waiting: { reason: "CreateContainerConfigError", message: "as root" } }),
    0,
    "Failed",
    "as root",
  ],
  [container({ terminated: { exitCode: 128, message: "no bash" } }), 0, "Failed", "(no bash)"],
  [{ phase: "Failed", message: "out of cpu" }, 0, "Failed", "out of cpu"],
  [UNSCHEDULABLE, 0, "Waiting", "0/1 nodes"],
  [UNSCHEDULABLE, 10_000, "Failed", "0/1 nodes"],
] as const)("a pod that does not start gives its cause: %#", ([status, waited, _tag, cause]) => {
  expect(startOf({ metadata: { name: "p" }, status }, waited)).toEqual({
    _tag,
    cause: expect.stringContaining(cause),
  });
});
