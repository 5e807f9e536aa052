import { Effect } from "effect";
import { type Call, kadminError } from "../../../backends/managed/kadmin/error.ts";
import { parseLogHeader } from "../../../backends/managed/kadmin/update-log.ts";

const TYPES = ["AS", "TGS"];

/** The values of a published label. templates/scripts/kdc-log.awk gives one to each request. */
const RESULTS = [
  "success",
  "preauth_required",
  "wrong_key",
  "unknown_client",
  "unknown_service",
  "disabled",
  "locked_out",
  "expired",
  "password_expired",
  "clock_skew",
  "other",
];

export interface RequestCount {
  readonly type: string;
  readonly result: string;
  readonly count: number;
}

/** One answer of templates/metrics.sh. Times are in microseconds since 1970. */
export interface Sample {
  /** Since the pod was made. Empty if it does not count them. */
  readonly requests: ReadonlyArray<RequestCount>;
  /** When the primary made the newest update that this KDC has. Undefined without a database. */
  readonly updatedAt: number | undefined;
  /** By the pod's clock. */
  readonly takenAt: number;
}

/** Gives every type and result and no others, so that a first failure is an increase and a pod cannot add series. */
const requestsIn = (text: string): ReadonlyArray<RequestCount> => {
  const counts = new Map(text.split(" ").map((word) => word.split("=") as [string, string]));
  return TYPES.flatMap((type) =>
    RESULTS.map((result) => ({ type, result, count: Number(counts.get(`${type}/${result}`) ?? 0) })),
  );
};

const ANSWER = /^(none|(?:\w+\/\w+=\d{1,15}(?: |(?=\|)))*)\|([\d ]*)\|(\d{1,17})$/;

export const parseSample = (line: string): Call<Sample> => {
  const [, counts, header = "", now] = ANSWER.exec(line) ?? [];
  if (counts === undefined) return kadminError("The pod's answer has another form");
  // A damaged update log is the server controller's to report, and is no reason to lose the counts.
  return Effect.map(
    Effect.orElseSucceed(parseLogHeader(header), () => undefined),
    (position) => ({
      requests: counts === "none" ? [] : requestsIn(counts),
      updatedAt: position?.time,
      takenAt: Number(now),
    }),
  );
};
