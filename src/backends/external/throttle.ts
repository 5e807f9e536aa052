import { Clock, Effect } from "effect";
import type { Throttle } from "./admin-client.ts";

/**
 * Lets a second's worth of requests through at once, and then `perSecond()` on average. Effect's RateLimiter cannot
 * change its rate, and never admits a batch that is larger than that.
 */
export const makeThrottle = (perSecond: () => number): Throttle => {
  /** When all requests so far would have been sent, at exactly the rate. */
  let paidUntil = -Infinity;
  return (requests) =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      paidUntil = Math.max(paidUntil, now) + (requests * 1000) / perSecond();
      return paidUntil > now + 1000 ? Effect.sleep(paidUntil - now - 1000) : Effect.void;
    });
};
