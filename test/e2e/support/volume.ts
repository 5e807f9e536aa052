import { expect } from "vitest";
import { eventually } from "./eventually.ts";
import type { Namespace } from "./namespace.ts";
import { inKdc } from "./realm.ts";

// What can befall a KDC's volume and processes.

export const DATA = "/var/lib/krb5kdc";

/** Keeps a copy of the database on the volume, for `putCopyBack`. */
export const copyDatabase = (namespace: Namespace, pod: string) =>
  inKdc(namespace, pod, `cd ${DATA} && rm -rf copy && cp -a db copy`);

// Ends the operator's kadmin session and holds its lock, so that no write under way lands in the copy.
// Without the mark in /tmp, which a new pod lacks too, the old pod does not serve the copy.
const SWAP_FOR_COPY = `mkdir -p /tmp/krb-operator && cd /tmp/krb-operator && exec 9>>lock || exit
until flock -w 0.1 9; do read -r _ relays <holder && kill $relays; done 2>/dev/null
rm -f /tmp/verified && cd ${DATA} && mv -T db gone && mv -T copy db && rm -rf gone || exit
sleep 60 >/dev/null 2>&1 </dev/null &`;

/** Swaps the database for its copy, and replaces the pod, as when a snapshot of the volume is put back. */
export async function putCopyBack(namespace: Namespace, pod: string): Promise<void> {
  await inKdc(namespace, pod, SWAP_FOR_COPY);
  await namespace.removeAndWait("Pod", pod, { gracePeriodSeconds: 1 });
}

/** Ends the operator's kadmin session with a pod, as a broken connection does. */
export const endSession = (namespace: Namespace, pod: string) =>
  inKdc(namespace, pod, "read -r _ input _ </tmp/krb-operator/holder && kill $input");

/** For a volume of the sandbox's StorageClass `limited`. `freeVolume` undoes it. */
export async function fillVolume(namespace: Namespace, pod: string): Promise<void> {
  const said = await inKdc(namespace, pod, `head -c 1G /dev/zero 2>&1 >${DATA}/filler || true`);
  expect(said).toContain("No space left on device");
}

export const freeVolume = (namespace: Namespace, pod: string) => inKdc(namespace, pod, `rm ${DATA}/filler`);

const PROCESSES = `for file in /proc/[0-9]*/stat; do
  read -r pid name state _ <"$file" && [[ $name == "($1)" ]] && echo "$pid $state"
done 2>/dev/null; true`;

/** The id and state of each process of a program. `T` is the state of one that is frozen. */
export const processesOf = async (namespace: Namespace, pod: string, program: string) =>
  (await inKdc(namespace, pod, PROCESSES, program)).match(/\d+ \w/g)?.map((line) => line.split(" ")) ?? [];

/** Sends SIGSTOP to a program. Gives a function that waits until it runs again. */
export async function freeze(namespace: Namespace, pod: string, program: string) {
  await eventually(async () => {
    const pids = (await processesOf(namespace, pod, program)).map(([pid]) => pid!);
    await inKdc(namespace, pod, 'kill -STOP "$@"', ...pids);
    expect((await processesOf(namespace, pod, program)).map(([, state]) => state)).toContain("T");
  });
  return (deadlineMs: number) =>
    eventually(async () => {
      const states = (await processesOf(namespace, pod, program)).map(([, state]) => state);
      expect(states).toContain("S");
      expect(states).not.toContain("T");
    }, deadlineMs);
}

/** The operator does not overwrite a database that it cannot account for, so the next primary never becomes ready. */
export async function keepFromRunning(namespace: Namespace, pod: string): Promise<void> {
  await inKdc(namespace, pod, `rm ${DATA}/realm-id`);
  await namespace.remove("Pod", pod);
}

/** The loop that starts kpropd is a child of process 1. */
const POLL_LOOP = "(?s)^Name:\\tbash\\n.*\\nPPid:\\t1\\n";

/** Stops or continues a replica's polls for updates. */
export const signalPollLoop = (namespace: Namespace, pod: string, signal: "STOP" | "CONT") =>
  inKdc(
    namespace,
    pod,
    'for status in $(grep -lzP "$2" /proc/[0-9]*/status); do kill -"$1" "${status//[^0-9]/}"; done',
    signal,
    POLL_LOOP,
  );
