import { join } from "node:path";
import { helm, installedRelease, releaseImages } from "./cluster.ts";
import { eventually } from "./eventually.ts";
import { releaseTree } from "./history.ts";
import { OPERATOR, operatorPods, waitOperator } from "./operator.ts";
import { ROOT } from "./process.ts";

const RELEASE = [OPERATOR, "--namespace", OPERATOR];

let original: Promise<object> | undefined;

/** The values that the release had when this file first asked. */
export const originalValues = () =>
  (original ??= helm("get", "values", ...RELEASE, "--output", "json").then(JSON.parse));

async function installChart(tree: string, settings: string[]): Promise<void> {
  const chart = join(tree, "deploy/chart");
  await helm("upgrade", "--install", ...RELEASE, chart, "--force-conflicts", "--history-max=2", ...settings);
  await waitOperator();
}

/**
 * Installs the chart with these values over the original ones, and waits for the new pods. It also undoes
 * changes made by hand. Only for exclusive tests; the end of their file restores the original.
 */
export async function reinstallOperator(values: object = {}): Promise<void> {
  const settings = [await originalValues(), values].flatMap((layer) => ["--set-json", JSON.stringify(layer)]);
  await installChart(installedRelease ? await releaseTree(installedRelease) : ROOT, settings);
}

/** Installs an earlier release's own chart, values and images. Only for exclusive tests. */
export async function installRelease(name: string): Promise<void> {
  await originalValues();
  const tree = await releaseTree(name);
  const images = JSON.stringify(await releaseImages(name));
  await installChart(tree, ["--values", join(tree, "test/sandbox/values.yaml"), "--set-json", images]);
}

export async function uninstallOperator(): Promise<void> {
  await originalValues();
  await helm("uninstall", ...RELEASE);
  await eventually(async () => {
    if ((await operatorPods()).length > 0) throw new Error("the operator's pods are still there");
  });
}
