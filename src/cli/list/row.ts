import { timestamp } from "../../runtime/conditions.ts";
import type { Owner, State } from "../realm/principal.ts";

/** `none` has no schedule, or a key that never rotates. `unknown` is for objects that could not be read. */
export type Rotation =
  | { readonly rotation: "scheduled"; readonly nextRotation: string }
  | { readonly rotation: "staged" | "suspended" | "none" | "unknown"; readonly nextRotation?: undefined };

/** One principal, as `-o json` prints it. */
export type Row = Owner &
  Rotation & {
    readonly name: string;
    readonly state: State;
    readonly version?: number;
    readonly encryptionType?: string;
    readonly keyTime?: string;
    readonly keyAgeSeconds?: number;
    readonly expires?: string;
  };

export const timeText = (time: number | undefined): string | undefined =>
  time === undefined || Number.isNaN(new Date(time).getTime()) ? undefined : timestamp(time);

export const keyAgeOf = (time: number | undefined, now: number): Pick<Row, "keyTime" | "keyAgeSeconds"> => ({
  keyTime: timeText(time),
  keyAgeSeconds: time === undefined ? undefined : Math.max(0, Math.floor((now - time) / 1000)),
});

export interface Filters {
  /** `NAMESPACE` or `NAMESPACE/OBJECT`. An empty list, here and in `states`, allows all. */
  readonly owners: ReadonlyArray<string>;
  readonly states: ReadonlyArray<State>;
  /** In milliseconds. */
  readonly olderThan: number | undefined;
}

const matches = (row: Row, { owners, states, olderThan }: Filters): boolean =>
  (owners.length === 0 ||
    owners.some((owner) => owner === row.namespace || owner === `${row.namespace}/${row.object ?? ""}`)) &&
  (states.length === 0 || states.includes(row.state)) &&
  (olderThan === undefined || (row.keyAgeSeconds ?? -1) * 1000 >= olderThan);

const ORDER = { Principals: 0, HandMade: 1, Realm: 2 };

/** The rows that pass every filter: first those of objects by owner, then the hand-made, then the realm's own. */
export const selectRows = (rows: ReadonlyArray<Row>, filters: Filters): ReadonlyArray<Row> =>
  rows
    .filter((row) => matches(row, filters))
    .map((row) => ({ row, key: [ORDER[row.origin], row.namespace, row.object, row.name].join(" ") }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ row }) => row);
