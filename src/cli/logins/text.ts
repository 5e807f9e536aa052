import { Array as Arr } from "effect";
import { counted, spanText, table } from "../output.ts";
import { quotedName } from "../realm/names.ts";
import { ownerText } from "../realm/principal.ts";
import { someOf } from "../realm/visible.ts";
import type { Coverage } from "./kdc-logs.ts";
import type { Failure, Requests } from "./report.ts";

export interface Report {
  readonly since: string;
  readonly principal?: string;
  readonly kdcs: ReadonlyArray<Coverage>;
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

/** The evidence of the newest failure of each principal that has some. */
const evidenceLines = (failures: ReadonlyArray<Failure>): ReadonlyArray<string> =>
  Object.values(
    Arr.groupBy(
      failures.filter(({ oldKey }) => oldKey),
      (one) => `for ${nameOf(one)}`,
    ),
  )
    .slice(0, MAX_EVIDENCE)
    .flatMap(([one]) => [
      "",
      `The log has no key versions. That of ${nameOf(one)} is inferred:`,
      ...one.oldKey!.evidence.map((sentence) => `  ${sentence}`),
    ]);

const headlineOf = ({ principal, kdcs, totals }: Report): string => {
  // The logs may be shorter than was asked for, and say nothing of the time before.
  const starts = kdcs.flatMap(({ from }) => from ?? []).sort();
  const [since, read] = [starts[0], starts.length];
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
