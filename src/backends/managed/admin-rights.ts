import { Effect, Schedule, type Scope } from "effect";
import { parseName } from "../../kerberos/names.ts";
import type { Principal } from "../../kerberos/principal.ts";
import { type Change, nameOf } from "../../lifecycle/change.ts";
import { namespaceOf } from "../../lifecycle/state.ts";
import type { PrincipalStore } from "../../realm/backend.ts";
import { aclOf, activeAdmins, type Admins } from "./admin-acl.ts";
import type { Call } from "./kadmin/error.ts";
import type { Session } from "./kadmin/kadmin.ts";
import { personStateOf } from "./people.ts";

/** kadmind must be restarted to read its ACL, so new people are added to it no more often than this. */
const UPDATE_INTERVAL = "5 seconds";

export interface AdminRights extends Pick<PrincipalStore, "apply"> {
  /** Must be called before a session creates or converts a principal, since kadmind may have an earlier one's ACL. */
  readonly configure: (admins: Admins) => Call<void>;
}

/** Keeps kadmind's ACL in line with the admins and the people. `apply` takes a name out of it before that stops being a person. */
export const makeAdminRights = (
  session: Session,
  realm: string,
): Effect.Effect<AdminRights, never, Scope.Scope> =>
  Effect.gen(function* () {
    const { principals } = session;
    const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1);
    let admins: Admins | undefined;
    let written: { readonly acl: string; readonly people: ReadonlyMap<string, Principal> } | undefined;

    const isResettable = (principal: Principal): boolean =>
      personStateOf(principal) !== undefined &&
      parseName(`${principal.name}@${realm}`, realm)._tag === "Right" &&
      !admins!.admins.some((admin) => admin.principal === principal.name);

    const allPeople = (): ReadonlyArray<Principal> =>
      admins!.admins.some(({ may }) => may.includes("ResetPasswords"))
        ? [...principals.values()].filter(isResettable)
        : [];

    const write = Effect.fnUntraced(function* (people: ReadonlyArray<Principal>) {
      const acl = aclOf(realm, activeAdmins(admins!, principals), people.map(({ name }) => name).sort());
      if (acl !== written?.acl) yield* session.setAdminAcl(acl);
      written = { acl, people: new Map(people.map((person) => [person.name, person])) };
    });

    const update = exclusively(Effect.suspend(() => (admins ? write(allPeople()) : Effect.void)));
    yield* Effect.forkScoped(Effect.ignore(Effect.schedule(update, Schedule.spaced(UPDATE_INTERVAL))));

    /** A namespace's other people go too until the next update, so no tenant can keep kadmind restarting. */
    const withdraw = (changes: ReadonlyArray<Change>): Call<void> => {
      const people = written?.people ?? new Map<string, Principal>();
      const namespaces = new Set(
        changes
          .filter((change) => people.has(nameOf(change)))
          .filter((change) => change._tag !== "Remove" && !personStateOf(change.after))
          .map((change) => namespaceOf(people.get(nameOf(change))!)),
      );
      if (namespaces.size === 0) return Effect.void;
      return write([...people.values()].filter((person) => !namespaces.has(namespaceOf(person))));
    };

    return {
      configure: (next) =>
        Effect.suspend(() => {
          if (written && JSON.stringify(next) === JSON.stringify(admins)) return Effect.void;
          return exclusively(Effect.suspend(() => ((admins = next), write(allPeople()))));
        }),
      apply: (changes) =>
        exclusively(Effect.suspend(() => Effect.zipRight(withdraw(changes), session.apply(changes)))),
    };
  });
