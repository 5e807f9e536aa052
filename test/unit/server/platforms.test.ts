import { Effect } from "effect";
import { describe, expect, test } from "vitest";
import { withAdmittedDefaults } from "../../../src/servers/pods/admission.ts";
import { fitsInPlaceOf } from "../../../src/servers/pods/quota.ts";
import { refused } from "../../../src/kube/errors.ts";
import { Kube } from "../../../src/kube/kube.ts";
import { kdcWith, render } from "./fixtures.ts";

test("a KDC's pod names itself by no address of one IP family", () => {
  expect(render().kdcConfig.data!["krb5.conf"]).toContain("kdc = localhost:8088\n");
});

test("the Services in the cluster declare each TCP port as plain TCP, for a mesh", () => {
  const { peers, service } = render();
  const declared = ({ spec }: any) =>
    spec.ports.filter((port) => port.protocol === "TCP").map((port) => `${port.port} ${port.appProtocol}`);
  expect(declared(peers)).toEqual(["8088 tcp", "2121 tcp", "8754 tcp"]);
  expect(declared(service)).toEqual(["88 tcp", "464 tcp", "749 tcp"]);
});

describe("the defaults of a pod", () => {
  const REQUESTS = { cpu: "10m", memory: "32Mi" };
  const FORBIDDEN = 'pods "krb-dry-run" is forbidden: ';
  const overQuota = (requested: string, used: string, limited: string) =>
    `${FORBIDDEN}exceeded quota: q, requested: ${requested}, used: ${used}, limited: ${limited}`;

  interface Cluster {
    /** The API server's refusal of a pod's spec, if it has one. */
    refusal?: (spec: any) => string | false | undefined;
    status?: number;
    /** The namespace's, or "forbidden" for an operator that may not read it. */
    annotations?: object | "forbidden";
    live?: any;
    kdc?: object;
  }

  async function choose(spec: object, { refusal, status = 403, annotations, live, kdc }: Cluster = {}) {
    let dryRuns = 0;
    const kube: any = {
      get: () =>
        annotations === "forbidden"
          ? refused({ verb: "get", resource: "namespaces" }, { code: 403, message: "forbidden" })
          : Effect.succeed({ metadata: { annotations } }),
      create: (_, pod, options) => {
        expect(options).toEqual({ dryRun: true });
        dryRuns++;
        const message = refusal?.(pod.spec);
        return message
          ? refused({ verb: "create", resource: "pods" }, { code: status, message })
          : Effect.succeed(pod);
      },
    };
    const chosen = withAdmittedDefaults(render(spec).primary, live, [kdcWith("primary", kdc)]);
    const set = await Effect.runPromise(Effect.provideService(chosen, Kube, kube));
    const { securityContext, containers, volumes } = set.spec!.template.spec!;
    const mode = volumes!.find(({ projected }) => projected)!.projected!.defaultMode;
    return {
      set,
      dryRuns,
      mode,
      fsGroup: securityContext!.fsGroup,
      requests: containers[0]!.resources!.requests,
    };
  }

  const noRequests = (spec: any) =>
    spec.containers[0].resources.requests && `${FORBIDDEN}minimum memory usage`;

  test("are an fsGroup and small requests, and the user's own win", async () => {
    expect(await choose({})).toMatchObject({ fsGroup: 10001, requests: REQUESTS, mode: 0o550, dryRuns: 1 });
    const pod = { securityContext: { fsGroup: 7 }, resources: { limits: { memory: "16Mi" } } };
    expect(await choose({ pod })).toMatchObject({ fsGroup: 7, requests: undefined, mode: 0o550 });
  });

  test("have the group that OpenShift assigns to the namespace", async () => {
    const annotations = { "openshift.io/sa.scc.supplemental-groups": "1000680000/10000" };
    expect(await choose({}, { annotations })).toMatchObject({ fsGroup: 1000680000 });
  });

  test("leave the group to OpenShift when the operator may not read the namespace", async () => {
    const refusal = (spec: any) => spec.securityContext.fsGroup && `${FORBIDDEN}not an allowed group`;
    const chosen = await choose({}, { annotations: "forbidden", refusal });
    expect(chosen).toMatchObject({ fsGroup: undefined, requests: REQUESTS });
  });

  test("lose only what the namespace refuses", async () => {
    expect(await choose({}, { refusal: noRequests })).toMatchObject({ fsGroup: 10001, requests: undefined });
    const refusal = (spec: any) => spec.securityContext.fsGroup && `${FORBIDDEN}not an allowed group`;
    expect(await choose({}, { refusal })).toMatchObject({
      fsGroup: undefined,
      requests: REQUESTS,
      mode: 0o555,
    });
  });

  test("lose nothing to a refusal that has another cause, whether it lasts or not", async () => {
    for (let refusals of [2, Infinity]) {
      const refusal = () => refusals-- > 0 && `${FORBIDDEN}serviceaccount "default" not found`;
      expect(await choose({}, { refusal })).toMatchObject({ fsGroup: 10001, requests: REQUESTS });
    }
  });

  test("are those of release 1 for an operator that may not create pods", async () => {
    const refusal = () => 'pods is forbidden: User "x" cannot create resource "pods" in API group ""';
    expect(await choose({}, { refusal })).toMatchObject({ fsGroup: 10001, requests: undefined });
  });

  test("are not chosen while the API server fails", async () => {
    await expect(choose({}, { refusal: () => "webhook is down", status: 500 })).rejects.toThrow(
      "webhook is down",
    );
  });

  test("stay, with no dry run, until the pod is missing or has to be replaced anyway", async () => {
    const { set: live } = await choose({});
    const refusal = noRequests;
    expect(await choose({}, { live, refusal })).toMatchObject({ requests: REQUESTS, dryRuns: 0 });
    const { set: without, requests } = await choose({}, { live, refusal, kdc: { pod: undefined } });
    expect(requests).toBeUndefined();
    expect(await choose({}, { live: without, kdc: { pod: undefined } })).toMatchObject({
      requests: undefined,
    });
    expect(await choose({ image: "kdc:2" }, { live: without })).toMatchObject({ requests: REQUESTS });
  });

  test("add no requests to a running pod under a full quota", async () => {
    const kdc = { pod: { metadata: {}, status: { qosClass: "BestEffort" } } };
    const refusal = () => overQuota("pods=1", "pods=1", "pods=1");
    expect(await choose({}, { kdc, refusal })).toMatchObject({ fsGroup: 10001, requests: undefined });
  });

  test.each([
    [overQuota("pods=1,requests.cpu=300m", "pods=4,requests.cpu=1", "pods=4,requests.cpu=1"), true],
    [overQuota("cpu=301m", "cpu=1", "cpu=1"), false],
    [overQuota("limits.memory=1Gi", "limits.memory=1536Mi", "limits.memory=1536Mi"), true],
    [overQuota("pods=1", "pods=2", "pods=1"), false],
    [overQuota("pods=1", "pods=0", "pods=0"), false],
    [overQuota("pods=1", "pods=1", "po"), false],
    ["exceeded quota", false],
  ])("after %s, a successor fits: %s", (refusal, fits) => {
    const container = { resources: { requests: { cpu: "100m" }, limits: { memory: "512Mi" } } };
    const sidecar = { restartPolicy: "Always", resources: { requests: { cpu: "100m" } } };
    const pod: any = { spec: { containers: [container, container], initContainers: [sidecar] } };
    expect(fitsInPlaceOf(pod, refusal)).toBe(fits);
  });
});
