import { Array as Arr } from "effect";
import { counted, spanText, table } from "../output.ts";
import { quotedName } from "../realm/names.ts";
import { ownerText } from "../realm/principal.ts";
import { someOf } from "../realm/visible.ts";
import type { Failure, Requests } from "./report.ts";

export interface Report {
  readonly since: string;
  readonly principal?: string;
  /** `from` is when the log that was read begins, and `problem` why it could not be read. */
  readonly kdcs: ReadonlyArray<{ readonly name: string; readonly from?: string; readonly problem?: string }>;
  readonly totals: Readonly<Record<"logins" | "tickets" | "failures", number>>;
  readonly failures: ReadonlyArray<Failure>;
  readonly logins: ReadonlyArray<Requests>;
  readonly tickets: ReadonlyArray<Requests>;
}

const MAX_FAILURES = 20;
const MAX_LOGINS = 10;
const MAX_EVIDENCE = 5;

export const totalOf = (all: ReadonlyArray<{ readonly count: number }>): number =>
  all.reduce((sum, { count }) => sum + count, 0);

const nameOf = ({ principal }: Requests): string =>
  principal === undefined ? "(unknown)" : quotedName(principal);

/** One row for the series that have the same principal and note, with the most requests first. */
const section = <A extends Requests>(
  all: ReadonlyArray<A>,
  [counts, notes]: readonly [string, string],
  noteOf: (series: A) => string,
  { most, byAddress, now }: { readonly most: number; readonly byAddress: boolean; readonly now: number },
): ReadonlyArray<string> => {
  const groups = Object.values(
    Arr.groupBy(all, (one) => JSON.stringify([one.principal, noteOf(one), byAddress && one.address])),
  );
  // Anyone can make up names, which must not push the realm's principals off the screen.
  const isMadeUp = ([one]: ReadonlyArray<Partial<Failure>>) => Number(one?.reason === "UnknownPrincipal");
  groups.sort((a, b) => isMadeUp(a) - isMadeUp(b) || totalOf(b) - totalOf(a));
  const rows = groups.slice(0, most).map((group) => {
    const [newest] = group;
    return [
      nameOf(newest),
      newest.owner ? ownerText(newest.owner) : "-",
      `${totalOf(group)}`,
      `${spanText(now - Date.parse(newest.lastTime))} ago`,
      someOf([...new Set(group.map(({ pod, address }) => pod ?? address))], 1),
      noteOf(newest),
    ];
  });
  const more = groups.length > most ? [`And ${groups.length - most} more, which -o json has.`] : [];
  return rows.length > 0
    ? ["", ...table([["PRINCIPAL", "OWNER", counts, "LAST", "FROM", notes], ...rows]), ...more]
    : [];
};

const evidenceLines = (failures: ReadonlyArray<Failure>): ReadonlyArray<string> => {
  const lines = new Set(
    failures.flatMap((one) => (one.oldKey ? `  ${nameOf(one)}: ${one.oldKey.evidence}` : [])),
  );
  return lines.size > 0
    ? ["", "The log has no key versions. They are inferred from this:", ...[...lines].slice(0, MAX_EVIDENCE)]
    : [];
};

const headlineOf = ({ since, principal, kdcs, totals }: Report): string => {
  const read = kdcs.filter(({ problem }) => problem === undefined).length;
  const at = `${read < kdcs.length ? `${read} of ` : ""}${counted(kdcs.length, "KDC")}`;
  const failures = totals.failures > 0 ? counted(totals.failures, "failure") : "No failures";
  const of = principal === undefined ? "" : ` for ${quotedName(principal)}`;
  return `${failures}, ${counted(totals.logins, "login")} and ${counted(totals.tickets, "service ticket")}${of} at ${at} since ${since}.`;
};

/** The lists of the report must have their newest series first. */
export const linesOf = (report: Report, now: number): ReadonlyArray<string> => {
  const byAddress = report.principal !== undefined;
  const why = ({ message, loggedInSince }: Failure) =>
    loggedInSince ? `${message} (has logged in since)` : message;
  const service = ({ service }: Requests) => (service === undefined ? "" : quotedName(service));
  const few = { most: MAX_LOGINS, byAddress, now };
  const hasService = report.logins.some((series) => series.service !== undefined);
  return [
    headlineOf(report),
    ...section(report.failures, ["FAILURES", "WHY"], why, { ...few, most: MAX_FAILURES }),
    ...evidenceLines(report.failures),
    ...section(report.logins, ["LOGINS", hasService ? "FOR" : ""], service, few),
    ...(byAddress ? section(report.tickets, ["TICKETS", "FOR"], service, few) : []),
  ];
};
