import type { RotationStatus } from "../../../api/principals.ts";
import type { Served } from "../../../lifecycle/decide.ts";
import type { Obstacle, Progress } from "../../../lifecycle/rotation.ts";
import { timestamp } from "../../../runtime/conditions.ts";
import type { Requests } from "../spec/requests.ts";

const NAMED = 5;

const earliest = (times: ReadonlyArray<number | undefined>): number | undefined =>
  times.reduce((a, b) => (a === undefined || (b !== undefined && b < a) ? b : a), undefined);

const latest = (times: ReadonlyArray<number | undefined>): number | undefined =>
  times.reduce((a, b) => (a === undefined || (b !== undefined && b > a) ? b : a), undefined);

const shown = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : timestamp(time);

const switchTimes = (all: ReadonlyArray<Progress | undefined>): ReadonlyArray<number | undefined> =>
  all.map((progress) => (progress?._tag === "Propagating" ? progress.until : undefined));

const waiting = (all: ReadonlyArray<Progress>): ReadonlyArray<string> => {
  const held = all.find((progress) => progress._tag !== "Propagating");
  if (held?._tag === "Suspended") {
    return [`The switch waits for Principals ${held.object}, which is suspended or cannot be served.`];
  }
  if (held) return [`The switch waits for Secret ${held.secret} to get the next key.`];
  return all.length > 0
    ? [`The next key is published. The KDC switches at ${shown(latest(switchTimes(all)))}.`]
    : [];
};

const skipping = (what: string, skipped: ReadonlyArray<Served>, why: string): ReadonlyArray<string> => {
  if (skipped.length === 0) return [];
  const names = skipped.slice(0, NAMED).map(({ managed }) => managed.principal.name);
  const more = skipped.length > NAMED ? ` and ${skipped.length - NAMED} more` : "";
  return [`${what} skipped ${names.join(", ")}${more}: ${why}.`];
};

export interface Asking {
  readonly asked: Requests;
  readonly handled: Requests;
  readonly scheduled: boolean;
  /** When the object was created. */
  readonly createdAt: number;
}

const NEVER_ACTED =
  "the key is older than this object, and a text that an object is created with or that has acted before does nothing. Set a new text";

export const rotationStatus = (
  served: ReadonlyArray<Served>,
  { asked, handled, scheduled, createdAt }: Asking,
): RotationStatus => {
  const progress = served.flatMap((verdict) => verdict.progress ?? []);
  const unrotated = (obstacle: Obstacle): ReadonlyArray<Served> =>
    scheduled || handled.rotate ? served.filter((verdict) => verdict.obstacle === obstacle) : [];
  const notOurs = ({ managed }: Served): boolean => ["static", "initial"].includes(managed.state.life.source);
  const untouchedBy = (kind: keyof Requests): ReadonlyArray<Served> =>
    asked[kind] !== undefined && asked[kind] === handled[kind]
      ? served.filter((verdict) => verdict.managed.state.life.keyedAt < createdAt && !notOurs(verdict))
      : [];
  const postponed = served.find((verdict) => verdict.postponed)?.postponed;
  const message = [
    ...(postponed ? [`The next step is put off: ${postponed.message}`] : waiting(progress)),
    ...skipping("Rotation", unrotated("Password"), "a static, initial or published password does not rotate"),
    ...skipping(
      "Rotation",
      unrotated("SingleType"),
      "the server's clientConfig permits no second encryption type",
    ),
    ...skipping(
      "Rotation",
      untouchedBy("rotate").filter((one) => !one.obstacle && !one.progress),
      NEVER_ACTED,
    ),
    ...skipping(
      "Rekey",
      handled.rekey ? served.filter(notOurs) : [],
      "only its owner changes a static or initial password",
    ),
    ...skipping("Rekey", untouchedBy("rekey"), NEVER_ACTED),
  ];
  return {
    phase: progress.length > 0 ? "Staged" : "Idle",
    message: message.join(" ") || undefined,
    lastTime: shown(latest(served.map(({ managed }) => managed.state.life.rotatedAt))),
    nextTime: shown(earliest(served.map((verdict) => verdict.dueAt))),
    lastHandledRotate: handled.rotate,
    lastHandledRekey: handled.rekey,
  };
};

/** When a key is next staged, switched to or dropped. A step that was put off is overdue, and is left out. */
export const nextStep = (all: ReadonlyArray<Served>): number | undefined => {
  const served = all.filter((verdict) => !verdict.postponed);
  return earliest([
    ...served.map((verdict) => verdict.dueAt),
    ...switchTimes(served.map((verdict) => verdict.progress)),
    ...served.flatMap(({ managed }) => managed.state.life.retiring?.map(([, until]) => until) ?? []),
  ]);
};

/** The events that a change of status calls for. */
export const milestones = (
  before: RotationStatus | undefined,
  after: RotationStatus,
  keysChanged: boolean,
): ReadonlyArray<[reason: string, message: string]> => {
  if (before?.phase === undefined) return [];
  const note = after.message ? ` ${after.message}` : "";
  const rekeyed = before.lastHandledRekey !== after.lastHandledRekey;
  const events: Array<[string, string]> = [];
  if (rekeyed && keysChanged)
    events.push(["Rekeyed", `The random keys were replaced, and the old ones dropped.${note}`]);
  else if (rekeyed)
    events.push([
      "RekeyHandled",
      `This pass changed no key: the text had already acted, or no key is random.${note}`,
    ]);
  else if (after.lastTime !== before.lastTime && after.lastTime)
    events.push(["Rotated", `The KDC switched to a new key at ${after.lastTime}.`]);
  if (after.phase === "Staged" && (before.phase === "Idle" || before.message !== after.message)) {
    events.push(["RotationStaged", note.trim()]);
  } else if (before.lastHandledRotate !== after.lastHandledRotate && after.phase === "Idle" && note) {
    events.push(["RotationSkipped", note.trim()]);
  }
  return events;
};
