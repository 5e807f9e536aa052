import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { keepAllocated, toWrite } from "../../../src/servers/objects/drift.ts";
import { clusterKrb5Conf, externalKrb5Conf } from "../../../src/controllers/server/render/client-config.ts";
import { hosts, problemWith, render, server } from "./fixtures.ts";

const service = (external: object) => render({ external }).external;
const ports = ({ spec }: any) => spec.ports.map((p) => `${p.port}/${p.protocol} ${p.nodePort ?? "-"}`);

test("without settings, the Service is that of release 1", () => {
  expect(service({}).spec).toEqual({
    type: "LoadBalancer",
    selector: expect.any(Object),
    sessionAffinity: "ClientIP",
    sessionAffinityConfig: { clientIP: { timeoutSeconds: 10 } },
    internalTrafficPolicy: "Cluster",
    externalTrafficPolicy: "Cluster",
    allocateLoadBalancerNodePorts: true,
    ports: [
      { name: "kdc-tcp", port: 88, protocol: "TCP", targetPort: "kdc-tcp" },
      { name: "kdc-udp", port: 88, protocol: "UDP", targetPort: "kdc-udp" },
      { name: "kpasswd-tcp", port: 464, protocol: "TCP", targetPort: "kpasswd-tcp" },
      { name: "kpasswd-udp", port: 464, protocol: "UDP", targetPort: "kpasswd-udp" },
    ],
  });
});

test("a Service for AWS has one protocol and no affinity", () => {
  const passed = {
    sessionAffinity: "None",
    externalTrafficPolicy: "Local",
    loadBalancerClass: "service.k8s.aws/nlb",
    loadBalancerIP: "2001:db8::1",
  };
  const aws = service({ protocols: ["TCP"], nodePorts: { kdc: 30088 }, ...passed });
  expect(aws.spec).toMatchObject(passed);
  expect(aws.spec!.sessionAffinityConfig).toBeUndefined();
  expect(ports(aws)).toEqual(["88/TCP 30088", "464/TCP -"]);
});

test("a node port stays until the spec names another, and is the same for both protocols", () => {
  const live = toWrite(service({ protocols: ["TCP"], nodePorts: { kdc: 30001, kpasswd: 30002 } }), undefined);
  expect(ports(toWrite(service({ nodePorts: { kdc: 30003 } }), live, keepAllocated))).toEqual([
    "88/TCP 30003",
    "464/TCP 30002",
    "88/UDP 30003",
    "464/UDP 30002",
  ]);
});

test.each([
  [["TCP", "UDP"], ["udp_preference_limit = 500"]],
  [["TCP"], ["udp_preference_limit = 1", "large_message_size = 1"]],
  [["UDP"], ["udp_preference_limit = 32700", "large_message_size = 32700"]],
])("with %j, outside clients start with a protocol that is open", (protocols, settings) => {
  const external = { type: "NodePort", protocols, nodePorts: { kdc: 30088, kpasswd: 30464 } };
  const one = server({ external, clientConfig: { libdefaults: { udp_preference_limit: "500" } } });
  const conf = externalKrb5Conf(one, hosts, service(external), "2001:db8::2")!;
  expect(conf.match(/(udp_preference_limit|large_message_size) = .*/g)).toEqual(settings);
  expect(conf).toContain("kdc = [2001:db8::2]:30088\n    kpasswd_server = [2001:db8::2]:30464\n");
  expect(clusterKrb5Conf(one, hosts)).toContain("udp_preference_limit = 500\n");
});

test("the outside krb5.conf has the rules and the paths too", () => {
  const external = { address: "kdc.example.com" };
  const one = server({ external, clientConfig: { authToLocal: ["DEFAULT"], capaths: { FAR: ["B"] } } });
  expect(externalKrb5Conf(one, hosts, service(external), undefined)).toMatch(
    /auth_to_local = DEFAULT\n.*FAR = B\n/s,
  );
});

test.each([
  [{ protocols: [] }, "protocols must be TCP, UDP or both"],
  [{ protocols: ["TCP", "TCP"] }, "protocols must be TCP, UDP or both"],
  [{ nodePorts: { kdc: 30088, kpasswd: 30088 } }, "nodePorts must give kdc and kpasswd different ports"],
  [{ type: "NodePort", loadBalancerClass: "x" }, "must have the type LoadBalancer"],
  [{ type: "NodePort", loadBalancerIP: "192.0.2.1" }, "must have the type LoadBalancer"],
  [{ loadBalancerIP: "192.0.2" }, "loadBalancerIP must be an IP address"],
  [{ loadBalancerIP: "[2001:db8::1]" }, "loadBalancerIP must be an IP address"],
])("%j is refused", (external, problem) => expect(problemWith({ external })).toContain(problem));

// An older API server refuses the whole CRD for one function that it lacks.
test("no rule of the CRD needs the address functions of Kubernetes 1.31", () => {
  const crd = readFileSync(new URL("../../../crds/krbservers.yaml", import.meta.url), "utf8");
  expect(crd).toContain("x-kubernetes-validations");
  expect(crd.match(/\b(isIP|ip|isCIDR|cidr)\(.*/g)).toBeNull();
});
