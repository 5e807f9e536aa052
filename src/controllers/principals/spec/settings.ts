import { Either } from "effect";
import { millis } from "../../../api/fields.ts";
import type { Entry } from "../../../api/principals.ts";
import { type PrincipalSettings, storableLifetime, storableTime } from "../../../kerberos/settings.ts";
import { type Failure, invalid } from "../../../lifecycle/failure.ts";

/** `Date` takes February 30 for a day in March, so the date is compared with what it became. */
const isRealTime = (text: string): boolean => {
  const date = text.slice(0, 10);
  return !Number.isNaN(Date.parse(text)) && new Date(date).toISOString().startsWith(date);
};

const limitOf = (duration: string | undefined): number | undefined =>
  duration === undefined ? undefined : storableLifetime(millis(duration));

export const settingsOf = ({
  expires,
  tickets,
  okAsDelegate,
}: Entry): Either.Either<PrincipalSettings, Failure> =>
  expires !== undefined && !isRealTime(expires)
    ? Either.left(invalid(`expires is ${expires}, and there is no such time.`))
    : Either.right({
        expiresAt: expires === undefined ? undefined : storableTime(Date.parse(expires)),
        maxLifetime: limitOf(tickets?.maxLifetime),
        maxRenewableLifetime: limitOf(tickets?.maxRenewableLifetime),
        notForwardable: tickets?.forwardable === false || undefined,
        okAsDelegate: okAsDelegate || undefined,
      });
