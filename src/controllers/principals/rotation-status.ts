import type { RotationStatus } from "../../api/principals.ts";
import type { OwnedResult } from "../../lifecycle/result.ts";
import type { SwitchWait } from "../../lifecycle/rotation.ts";
import { timestamp } from "../../runtime/conditions.ts";
import type { Requests } from "../../api/requests.ts";

const MAX_NAMES = 5;

const earliest = (times: ReadonlyArray<number | undefined>): number | undefined =>
  times.reduce((a, b) => (a === undefined || (b !== undefined && b < a) ? b : a), undefined);

const latest = (times: ReadonlyArray<number | undefined>): number | undefined =>
  times.reduce((a, b) => (a === undefined || (b !== undefined && b > a) ? b : a), undefined);

const timeText = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : timestamp(time);

const switchTimes = (all: ReadonlyArray<SwitchWait | undefined>): ReadonlyArray<number | undefined> =>
  all.map((wait) => (wait?._tag === "Propagating" ? wait.until : undefined));

const waitMessage = (all: ReadonlyArray<SwitchWait>, stagesTransit: boolean): ReadonlyArray<string> => {
  const blocked = all.find((wait) => wait._tag !== "Propagating");
  if (blocked?._tag === "Suspended") {
    return [`The switch waits for Principals ${blocked.object}, which is suspended or cannot be served.`];
  }
  if (blocked?._tag === "RollingOut") {
    const obstacle = blocked.obstacle ? `, but ${blocked.obstacle}` : "";
    return [`The switch waits for ${blocked.workload} to finish its rollout with the next key${obstacle}.`];
  }
  if (blocked) return [`The switch waits for Secret ${blocked.secret} to get the next key.`];
  if (all.length === 0) return [];
  const published = `The next key is published. The KDC switches at ${timeText(latest(switchTimes(all)))}.`;
  return stagesTransit ? [published, "The final key follows, with a second wait."] : [published];
};

const skipMessage = (
  what: string,
  skipped: ReadonlyArray<OwnedResult>,
  why: string,
): ReadonlyArray<string> => {
  if (skipped.length === 0) return [];
  const names = skipped.slice(0, MAX_NAMES).map(({ principal }) => principal.name);
  const more = skipped.length > MAX_NAMES ? ` and ${skipped.length - MAX_NAMES} more` : "";
  return [`${what} skipped ${names.join(", ")}${more}: ${why}.`];
};

interface RotationContext {
  readonly requested: Requests;
  readonly handled: Requests;
  readonly scheduled: boolean;
  /** When the object was created. */
  readonly createdAt: number;
}

const NEVER_ACTED =
  "the key is older than this object, and a text that an object is created with or that has acted before does nothing. Set a new text";

export const rotationStatus = (
  served: ReadonlyArray<OwnedResult>,
  { requested, handled, scheduled, createdAt }: RotationContext,
): RotationStatus => {
  const waits = served.flatMap((result) => result.switchWait ?? []);
  const unrotated = scheduled || handled.rotate ? served.filter((result) => !result.canRotate) : [];
  const hasUserPassword = ({ state }: OwnedResult): boolean =>
    ["static", "initial"].includes(state.keyState.source);
  const untouchedBy = (kind: keyof Requests): ReadonlyArray<OwnedResult> =>
    requested[kind] !== undefined && requested[kind] === handled[kind]
      ? served.filter((result) => result.state.keyState.keyedAt < createdAt && !hasUserPassword(result))
      : [];
  const postponed = served.find((result) => result.postponed)?.postponed;
  const message = [
    ...(postponed
      ? [`The next step is put off: ${postponed.message}`]
      : waitMessage(
          waits,
          served.some((result) => result.stagesTransit),
        )),
    ...skipMessage("Rotation", unrotated, "a static, initial or published password does not rotate"),
    ...skipMessage(
      "Rotation",
      untouchedBy("rotate").filter((one) => one.canRotate && !one.switchWait),
      NEVER_ACTED,
    ),
    ...skipMessage(
      "Rekey",
      handled.rekey ? served.filter(hasUserPassword) : [],
      "only its owner changes a static or initial password",
    ),
    ...skipMessage("Rekey", untouchedBy("rekey"), NEVER_ACTED),
  ];
  return {
    phase: waits.length > 0 ? "Staged" : "Idle",
    message: message.join(" ") || undefined,
    lastTime: timeText(latest(served.map(({ state }) => state.keyState.rotatedAt))),
    nextTime: timeText(earliest(served.map((result) => result.rotationDueAt))),
    lastHandledRotate: handled.rotate,
    lastHandledRekey: handled.rekey,
  };
};

/** When a key is next staged, switched to or dropped. A step that was put off is overdue, and is left out. */
export const nextStepAt = (all: ReadonlyArray<OwnedResult>): number | undefined => {
  const served = all.filter((result) => !result.postponed);
  return earliest([
    ...served.map((result) => result.rotationDueAt),
    ...switchTimes(served.map((result) => result.switchWait)),
    ...served.flatMap(({ state }) => state.keyState.retiring?.map(([, until]) => until) ?? []),
    ...served.flatMap(({ state }) => state.keyState.transit?.map(([, , , until]) => until) ?? []),
  ]);
};

/** The events that a change of status calls for. */
export const rotationEvents = (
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
