import { Either } from "effect";
import { millis } from "../../api/fields.ts";
import type { StoredPrincipals } from "../../api/principals.ts";
import { indexKeys, lookupKeys } from "../../controllers/principals/spec/hosts.ts";
import { rotationDueAt } from "../../lifecycle/rotation.ts";
import type { ScheduleInput } from "../../lifecycle/schedule.ts";
import type { KeyState } from "../../lifecycle/state.ts";
import { parseRotation, type RotationSettings, withDefaults } from "../../realm/rotation-settings.ts";
import { timestamp } from "../../runtime/conditions.ts";
import { shortName } from "../realm/names.ts";
import type { Server } from "../realm/server.ts";
import { specOf } from "../status/report.ts";
import type { Rotation } from "./row.ts";

/** What a principal's schedule depends on, beside its claims. */
export interface Scheduled {
  readonly name: string;
  readonly namespace: string;
  readonly holder: string | undefined;
  readonly keyState: Pick<KeyState, "source" | "keyedAt" | "retiring">;
  readonly isStaged: boolean;
}

type ScheduleClaim = ScheduleInput["claims"][number];

/** The claims of the server's objects, by their namespace and an index key of the entry. */
const claimsOf = (server: Server, objects: ReadonlyArray<StoredPrincipals>, defaults: RotationSettings) => {
  const claims = new Map<string, Array<ScheduleClaim>>();
  for (const object of objects) {
    const parsed = specOf(object);
    if (parsed?.server !== server.key || object.metadata.deletionTimestamp) continue;
    const { every, window } = withDefaults(parsed.rotation, defaults);
    const state = parsed.spec.suspend ? "paused" : "active";
    const schedule = { state, window, every: every === undefined ? undefined : millis(every) } as const;
    for (const { name, hosts, secret } of parsed.spec.list) {
      const keySpec = { _tag: "Any", publishesPassword: secret?.type === "KeytabAndPassword" } as const;
      for (const index of indexKeys(shortName(name, server.spec.realm), hosts)) {
        const key = `${object.metadata.namespace} ${index}`;
        claims.set(key, [...(claims.get(key) ?? []), { ...schedule, keySpec }]);
      }
    }
  }
  return claims;
};

/**
 * Gives each principal's next rotation by the operator's own rule. An object's status has only the earliest of its
 * principals', and is out of date while the operator is down.
 */
export const makeSchedule = (
  server: Server,
  objects: ReadonlyArray<StoredPrincipals>,
  now: number,
): ((principal: Scheduled) => Rotation) => {
  const defaults = Either.getOrUndefined(parseRotation(server.spec.defaults?.rotation));
  const byKey = claimsOf(server, objects, defaults ?? {});
  return ({ name, isStaged, ...state }) => {
    if (isStaged) return { rotation: "staged" };
    if (!defaults) return { rotation: "unknown" };
    const claims = lookupKeys(name).flatMap((key) => byKey.get(`${state.namespace} ${key}`) ?? []);
    if (claims.length > 0 && claims.every((claim) => claim.state === "paused"))
      return { rotation: "suspended" };
    const due = rotationDueAt({ state }, { claims, now, realm: { defaultWindow: defaults.window } });
    return due === undefined ? { rotation: "none" } : { rotation: "scheduled", nextRotation: timestamp(due) };
  };
};
