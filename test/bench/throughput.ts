import { setTimeout as sleep } from "node:timers/promises";
import { median, oneByOne, percentile, range, timed } from "./measure.ts";
import type { Size } from "./sizes.ts";
import type { Stage } from "./stage.ts";

/** Entries `PREFIX-0` and so on, with a Secret each. */
export const ownSecrets = (prefix: string, count: number) =>
  range(count).map((n) => ({ name: `${prefix}-${n}`, secret: { name: `${prefix}-${n}` } }));

let edits = 0;

/** Edits the object `probe` again and again until the work ends. Gives the work's result and the edits' times. */
export async function whileEditing<A>(stage: Stage, work: Promise<A>, pauseMs = 1000, edit = stage.edit) {
  let running = true;
  const ended = work.finally(() => (running = false));
  const times = [];
  do {
    times.push(await edit("probe", edits++));
    await Promise.race([sleep(pauseMs), ended]);
  } while (running);
  return { result: await ended, median: median(times), slowest: Math.max(...times) };
}

export async function measureThroughput(stage: Stage, size: Size) {
  await stage.add("probe");
  const one = await oneByOne(size.singles, (n) => stage.add(`one-${n}`));
  await stage.verify("one", size.singles);
  const burst = await stage.burst("many", size.burst);
  await stage.verify("many", size.burst);
  const entries = await timed(() => stage.add("entries", ownSecrets("entry", size.burst)));
  await stage.verify("entry", size.burst);

  const list = ownSecrets("static", size.burst).map((entry) => ({
    ...entry,
    password: { value: `of ${entry.name}` },
  }));
  const statics = await whileEditing(
    stage,
    timed(() => stage.add("statics", list)),
    200,
  );
  await stage.verify("static", size.burst);
  await stage.client.loginByPassword(await stage.ns.get("Secret", "static-0"), "static-0", "of static-0");

  return {
    one: median(one),
    one99: percentile(one, 0.99),
    burst,
    entries,
    statics: statics.result,
    editDuringStatics: statics.slowest,
  };
}
