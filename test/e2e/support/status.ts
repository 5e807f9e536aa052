import { stringify } from "yaml";
import { Api, type Manifest } from "./api.ts";
import { eventually, Hopeless } from "./eventually.ts";
import { brokenInvariants, condition } from "./invariants.ts";

export const describeStatus = ({ kind, metadata, status }: Manifest) =>
  `${kind} ${metadata.namespace}/${metadata.name} (generation ${metadata.generation})\n${stringify({ status })}`;

const refresh = ({ kind, metadata }: Manifest) => new Api(metadata.namespace).get(kind, metadata.name);

/**
 * Waits until the status of a KrbServer or Principals is about its current generation and passes `check`
 * (which throws until then). Every status seen on the way must keep the invariants.
 */
export function waitStatus(object: Manifest, check: (now: Manifest) => unknown, deadlineMs?: number) {
  return eventually(async () => {
    const now = await refresh(object);
    const broken = now.status ? brokenInvariants(now) : [];
    if (broken.length > 0) throw new Hopeless(`broken: ${broken.join("; ")}\n${describeStatus(now)}`);
    try {
      if (now.status?.observedGeneration !== now.metadata.generation) throw new Error("not observed yet");
      await check(now);
    } catch (cause) {
      throw new Error(`${(cause as Error).message}\n${describeStatus(now)}`, { cause });
    }
    return now;
  }, deadlineMs);
}

export function waitReady(object: Manifest, deadlineMs?: number) {
  const check = (now: Manifest) => {
    if (condition(now, "Ready")?.status !== "True") throw new Error("not Ready");
  };
  return waitStatus(object, check, deadlineMs);
}

/** Waits until Ready is not true, for this reason. */
export function waitReason(object: Manifest, reason: string, deadlineMs?: number) {
  const check = (now: Manifest) => {
    const ready = condition(now, "Ready");
    if (ready?.status === "True" || ready?.reason !== reason) throw new Error(`not unready with ${reason}`);
  };
  return waitStatus(object, check, deadlineMs);
}

export function waitPodReady(pod: Manifest, deadlineMs?: number) {
  return eventually(async () => {
    const now = await refresh(pod);
    if (now.metadata.deletionTimestamp || condition(now, "Ready")?.status !== "True") {
      throw new Error(`not ready: ${describeStatus(now)}`);
    }
    return now;
  }, deadlineMs);
}
