import { createHash } from "node:crypto";
import { Either } from "effect";
import { millis } from "../../../api/fields.ts";
import type { KrbServer } from "../../../api/krb-server.ts";
import { type Requests, requestsOf } from "../../../api/requests.ts";
import type { Generations } from "../../../kerberos/generations.ts";
import { parseRotation } from "../../../realm/rotation-settings.ts";
import { beginsAt } from "../../../runtime/window.ts";

export interface Request {
  readonly kind: keyof Requests;
  readonly text: string;
  /** What the realm Secret remembers of it. */
  readonly token: string;
  readonly isHandled: boolean;
}

export const realmRequests = (server: KrbServer, { handled = [] }: Generations): ReadonlyArray<Request> =>
  (["rekey", "rotate"] as const).flatMap((kind) => {
    const text = requestsOf(server)[kind];
    if (text === undefined) return [];
    const token = createHash("sha256").update(`${kind} ${text}`).digest("base64url").slice(0, 16);
    return { kind, text, token, isHandled: handled.includes(token) };
  });

/** When the next scheduled rotation begins, for keys that were made at `since`. */
export const scheduledAt = ({ spec }: KrbServer, since: number, now: number): number | undefined => {
  const { every, window } = Either.getOrThrow(parseRotation(spec.rotation));
  return every === undefined ? undefined : beginsAt(since + millis(every), now, window ? [window] : []);
};
