import type { Figures } from "./run.ts";
import type { Size } from "./sizes.ts";

export const duration = (ms: number) =>
  ms < 1000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(ms < 1e5 ? 1 : 0)} s`;
const fine = (ms: number) => `${ms.toFixed(1)} ms`;
const times = (ratio: number) => `${ratio.toFixed(ratio < 20 ? 2 : 0)}×`;
const mib = (size: number) => `${size.toFixed(0)} MiB`;
const count = (number: number) => number.toLocaleString("en");

/**
 * Adds each figure's ratio to its floor, or to MIT's defaults. It is taken within one run, since the median time and the
 * median floor may come from runs in which the machine had different speeds.
 */
export function withRatios(f: Figures): Figures {
  const ratios = Object.entries(f).flatMap(([name, value]) => {
    const against = /^kdc\..*perSecond$/.test(name)
      ? f[name.replace("kdc", "defaultKdc")]
      : f[`${name}Floor`] + (f[`${name}Creates`] ?? 0);
    return Number.isFinite(against) ? [[`${name}Ratio`, value / against]] : [];
  });
  return { ...f, ...Object.fromEntries(ratios) };
}

/** A Markdown table of the figures against their targets. A part that was not run has no rows. */
export function table(f: Figures, size: Size): string {
  const [burst, large] = [count(size.burst), count(size.large)];
  const row = (
    work: string,
    value: number,
    show: (value: number) => string,
    target: string,
    met?: boolean,
  ) =>
    Number.isFinite(value)
      ? [`| ${work} | ${show(value)} | ${target} | ${met === undefined ? "" : met ? "met" : "**missed**"} |`]
      : [];
  const beside = (floor: number, baseline: number) => (value: number) =>
    `${duration(value)} (floor ${duration(floor)}, baseline ${duration(baseline)})`;
  const ratio = (value: number, most: number) =>
    row("— against the floor", value, times, `${most}× or less`, value <= most);
  const withFloor = (floor: number) => (value: number) => `${duration(value)} (floor ${duration(floor)})`;
  const external = (prefix: string, kdc: string) => {
    const shape = (name: string, work: string) => {
      const [time, creates, floor] = ["", "Creates", "Floor"].map((part) => f[`${prefix}.${name}${part}`]);
      const show = () => `${duration(time)} (bare creates ${duration(creates)}, floor ${duration(floor)})`;
      const against = f[`${prefix}.${name}Ratio`];
      return [
        ...row(`${kdc}: ${work}`, time, show, ""),
        ...row("— against the bare client", against, times, "2× or less", against <= 2),
      ];
    };
    return [
      ...shape("burst", `${burst} objects at once`),
      ...row("— requests for each resync at rest", f[`${prefix}.atRest`], (value) => value.toFixed(0), ""),
      ...shape("entries", `one object with ${burst} Secrets`),
    ];
  };
  const storm = (work: string, figure: string, show: (value: number) => string, target = "") => {
    const [ours, mit] = [f[`kdc.storm.${figure}`], f[`defaultKdc.storm.${figure}`]];
    const both = () => `${show(ours)} (MIT's defaults ${show(mit)})`;
    return row(work, ours, both, target, target ? ours === 0 : undefined);
  };
  const rate = (work: string, name: string, target?: number) => {
    const [ours, mit] = [f[`kdc.${name}.perSecond`], f[`defaultKdc.${name}.perSecond`]];
    const both = () => `${count(Math.round(ours))} (MIT's defaults ${count(Math.round(mit))})`;
    const [ratio, wanted] = [f[`kdc.${name}.perSecondRatio`], target ? `${target}× or more` : ""];
    return [
      ...row(work, ours, both, ""),
      ...row("— against MIT's defaults", ratio, times, wanted, target ? ratio >= target : undefined),
      ...row("— the driver's share of a core", f[`kdc.${name}.driverCpu`], (cpu) => `${cpu.toFixed(0)}%`, ""),
    ];
  };
  return [
    "| Work | Result | Target | |",
    "| --- | --- | --- | --- |",
    row(`One new object, median of ${size.singles}`, f.one, beside(f.oneFloor, f.oneBaseline), ""),
    ratio(f.oneRatio, 1.7),
    row("— faster than the baseline", f.oneBaseline / f.one, times, "8× or more", f.oneBaseline / f.one >= 8),
    row("— 99th percentile", f.one99, duration, "under 3× the median", f.one99 < 3 * f.one),
    row(`${burst} objects at once`, f.burst, beside(f.burstFloor, f.burstBaseline), ""),
    ratio(f.burstRatio, 1.5),
    row(`One object with ${burst} Secrets`, f.entries, beside(f.entriesFloor, f.burstBaseline), ""),
    ratio(f.entriesRatio, 1.5),
    row(
      "— faster than the baseline",
      f.burstBaseline / f.entries,
      times,
      "80× or more",
      f.burstBaseline >= 80 * f.entries,
    ),
    row(`${burst} static passwords`, f.statics, duration, ""),
    row("— slowest edit meanwhile", f.editDuringStatics, duration, "1 s", f.editDuringStatics <= 1000),
    row(`${large} objects in ${size.namespaces} namespaces`, f.large, duration, ""),
    row(`— against ${burst} objects`, f.large / f.burst, times, "12× or less", f.large <= 12 * f.burst),
    row("— median edit meanwhile", f.medianEditDuringBurst, duration, "1 s", f.medianEditDuringBurst <= 1000),
    row("— slowest edit meanwhile", f.editDuringBurst, duration, "1 s", f.editDuringBurst <= 1000),
    row("— slowest edit over a resync", f.editDuringResync, duration, "1 s", f.editDuringResync <= 1000),
    row("— restart, from the lease to all checked", f.restart, withFloor(f.restartFloor), ""),
    ratio(f.restartRatio, 2),
    row("— writes in the restart and the rest after it", f.restartWrites, count, "0", f.restartWrites === 0),
    row("— share of a core at rest", f.restCpu, (share) => `${share.toFixed(1)}%`, "3%", f.restCpu <= 3),
    row("— inventories for each resync", f.inventories, count, "1", f.inventories <= 1),
    row("— refill, from the new pod to a login", f.refill, duration, "30 s", f.refill <= 30_000),
    row("— peak RSS", f.peakRss, mib, "250 MiB", f.peakRss <= 250),
    row(`${large} keys rotate at once`, f.rotation, withFloor(f.rotationFloor), ""),
    ratio(f.rotationRatio, 1.5),
    row(
      "— median edit meanwhile",
      f.medianEditDuringRotation,
      duration,
      "1 s",
      f.medianEditDuringRotation <= 1000,
    ),
    row(
      "— slowest edit meanwhile",
      f.editDuringRotation,
      withFloor(f.editFloor),
      "1 s",
      f.editDuringRotation <= 1000,
    ),
    row("— peak RSS", f.rotationRss, mib, ""),
    row("RSS with the quick start", f.exampleRss, mib, "100 MiB", f.exampleRss <= 100),
    row(
      `— more, with ${size.foreignMegabytes} MB of other Secrets`,
      f.foreignRss,
      mib,
      "under 10 MiB",
      f.foreignRss < 10,
    ),
    row(`Creating a pod, median of ${size.singles}`, f.plainPod, fine, ""),
    row("— more with the webhook", f.webhookAdds, fine, "under 20 ms", f.webhookAdds < 20),
    row("— more at the 99th percentile", f.webhookAdds99, fine, ""),
    row("— the injector's peak RSS", f.injectorRss, mib, ""),
    storm(`${size.storm} logins at once over TCP, without an answer`, "unanswered", count, "0"),
    storm("— answered after more than 1 s", "slow", count, "0"),
    storm("— the slowest answer", "slowest", duration),
    rate("Logins a second at one KDC", "logins", 2.5),
    rate("Service tickets a second at one KDC", "tickets"),
    external("mit", "External MIT"),
    external("ad", "Active Directory"),
  ]
    .flat()
    .join("\n");
}
