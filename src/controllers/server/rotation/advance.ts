import { Clock, Effect } from "effect";
import { millis } from "../../../api/fields.ts";
import { KrbServers } from "../../../api/krb-server.ts";
import type { Kdc } from "../../../backends/managed/pods.ts";
import type { Generations, Step } from "../../../kerberos/generations.ts";
import { isUsableMaster } from "../../../kerberos/master-keys.ts";
import { MASTER } from "../../../kerberos/realm-keys.ts";
import { Events } from "../../../runtime/events.ts";
import { isReady } from "../../../servers/pods/pod.ts";
import { Caches, possibleKdcsOf } from "../caches.ts";
import type { ServerRealm } from "../database/realm.ts";
import type { PrimarySession } from "../database/sessions.ts";
import { kdcsWithoutKeys } from "../mounted-keys.ts";
import { trustHashes } from "./exposed.ts";
import { activate, finish, switched, type Times } from "./steps.ts";

/** The realm Secret's next state, or what the present step waits for. */
export type Progress =
  { readonly next: Generations } | { readonly waitsFor: string; readonly retryMs: number };

export interface Rotating extends ServerRealm {
  readonly generations: Generations;
  readonly session: PrimarySession;
}

const POLL_MS = 1000;
const PERSON_MS = 30_000;
/** Allows for a difference between the operator's clock and a KDC's. */
const MARGIN_MS = 5000;

const ENCRYPTING: Progress = {
  waitsFor: "The database is being encrypted under the new master key.",
  retryMs: 0,
};

/** A KDC that is not ready serves nobody, and catches up by itself, so no step waits for it. */
const readyKdcs = ({ server }: Rotating) =>
  Effect.map(Caches, ({ owned }) => possibleKdcsOf(owned, server).filter(({ pod }) => isReady(pod)));

const timesOf = ({ server }: Rotating): Effect.Effect<Times> =>
  Effect.map(Clock.currentTimeMillis, (now) => ({
    now,
    ticketsEnd: now + millis(server.spec.tickets.maxLifetime) + MARGIN_MS,
  }));

const waitForPods = (kdcs: ReadonlyArray<Kdc>, what: string): Progress => ({
  waitsFor: `Waiting for ${kdcs.map(({ name }) => name).join(", ")} to have ${what}.`,
  retryMs: POLL_MS,
});

const publish = Effect.fnUntraced(function* (realm: Rotating) {
  const { server, generations, session } = realm;
  const { principals, replicated, refresh } = session.backend;
  const lacking = yield* kdcsWithoutKeys(realm, yield* readyKdcs(realm));
  if (lacking.length > 0) return waitForPods(lacking, "the next keytab");
  if (yield* session.kadmin.updateReserve)
    return { waitsFor: "Waiting for room on the primary's volume.", retryMs: PERSON_MS };
  // The inventory's findings are not lost, since the new generation has every Principals looked at again.
  yield* Effect.zipRight(replicated, refresh);
  const master = principals.get(MASTER);
  if (!master || master.unreadable || !master.keys.every(isUsableMaster)) {
    const waitsFor = `A master key of a SHA-2 type was added by hand. In the primary's pod, run kdb5_util use_mkey ${realm.keys.master.version}, update_princ_encryption, add_mkey and then purge_mkeys.`;
    return { waitsFor, retryMs: PERSON_MS };
  }
  return { next: activate(generations, server.spec.realm, principals, yield* timesOf(realm)) };
});

/** Opening the database has already given it the new keys. */
const completeSwitch = Effect.fnUntraced(function* (realm: Rotating) {
  const { generations, session } = realm;
  yield* session.backend.replicated;
  if (!(yield* session.kadmin.masterKey.reencrypt)) return ENCRYPTING;
  const trusts = () => trustHashes(session.backend.principals.values());
  return { next: switched(generations, yield* timesOf(realm), trusts) };
});

const purge = Effect.fnUntraced(function* (realm: Rotating) {
  const { server, generations, session } = realm;
  // A running KDC learns of the new master key at its first login under it, and only while the old one is there.
  const lacking = yield* kdcsWithoutKeys(realm, yield* readyKdcs(realm), true);
  if (lacking.length > 0) return waitForPods(lacking, "the new master key");
  if (!(yield* session.kadmin.masterKey.purge)) return ENCRYPTING;
  const { active, rekey } = generations;
  const [reason, tickets] =
    rekey?.generation === active.number ? ["RealmRekeyed", "are refused"] : ["RealmRotated", "stay valid"];
  const message = `The realm's own keys are now those of generation ${active.number}. Earlier tickets ${tickets}.`;
  yield* (yield* Events).normal(KrbServers, server, reason, message);
  yield* Effect.logInfo(message);
  return { next: finish(generations) };
});

/** The work of each step. Each does as much as can be done now. */
export const STEP_WORK = { Publish: publish, Switch: completeSwitch, Purge: purge } satisfies Record<
  Step,
  unknown
>;
