import type { Principal } from "../../kerberos/principal.ts";
import { decide } from "../../lifecycle/decide.ts";
import type { Realm } from "../../realm/realm.ts";
import { situationOf } from "./claims.ts";
import { Ledger } from "./ledger.ts";
import { publishedOf } from "./secrets/published.ts";
import { openRecords, type World } from "./world.ts";

/** The principals that valid records hold, where `base` lacks them or has them in an older state. */
export const refill = (
  world: World,
  realm: Realm,
  base: ReadonlyMap<string, Principal>,
  now: number,
): ReadonlyArray<Principal> => {
  openRecords(world, realm);
  const view = { world, realm, ledger: new Ledger() };
  const recorded = world.secrets
    .byIndex("realm", realm.keys.id)
    .flatMap((secret) => [...(publishedOf(realm.keys, secret)?.principals.keys() ?? [])]);
  return [...new Set(recorded)].flatMap((name) => {
    const { change } = decide(situationOf(view, name, base.get(name), undefined, now));
    return change && change._tag !== "Remove" ? [change.after] : [];
  });
};
