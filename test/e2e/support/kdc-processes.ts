import { expect } from "vitest";
import { eventually } from "./eventually.ts";
import type { Namespace } from "./namespace.ts";
import { inKdc } from "./realm.ts";
import { processesOf } from "./volume.ts";

/** The listening IPv4 sockets on port 8088, of which each of a KDC's processes has one. */
const listenersOf = async (ns: Namespace, pod: string) =>
  (await inKdc(ns, pod, "cat /proc/net/tcp")).match(/:1F98 0+:0000 0A /g)?.length ?? 0;

/** Waits until so many krb5kdc processes listen, and none is among `earlier`. Gives their ids. */
export const waitKdcProcesses = (ns: Namespace, pod: string, count = 10, earlier: string[] = []) =>
  eventually(async () => {
    const pids = (await processesOf(ns, pod, "krb5kdc")).map(([pid]) => pid!);
    expect(pids.filter((pid) => earlier.includes(pid))).toEqual([]);
    expect([pids.length, await listenersOf(ns, pod)]).toEqual([count, count]);
    return pids;
  });
