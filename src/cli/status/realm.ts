import type { ExposedPrincipal, RealmRotationStatus } from "../../api/realm-rotation.ts";
import { table } from "../output.ts";

export const EXPOSED_TITLE = "Still have a key from before the realm's rekey";

const REMEDY: Record<ExposedPrincipal["kind"], string> = {
  StaticPassword: "change its entry's password",
  Person: "have its owner run kpasswd",
  HandMade: "change its key with kadmin, or delete it",
  Trust: "change the trust's password in both realms",
};

/** A line for each principal that a rekey could not give a new key, with what to do. */
export const exposedLines = ({
  count,
  principals,
}: NonNullable<RealmRotationStatus["exposed"]>): ReadonlyArray<string> => [
  // Whoever had the leaked keys may have chosen a name that would control a terminal.
  ...table(
    principals.map(({ name, kind, namespace }) => [
      name.replace(/\p{Cc}/gu, "?"),
      namespace ? `namespace ${namespace}` : "",
      REMEDY[kind],
    ]),
  ),
  ...(count > principals.length ? [`and ${count - principals.length} more`] : []),
];
