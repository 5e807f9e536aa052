import { Histogram } from "prom-client";
import { registry } from "../../../telemetry/metrics.ts";

const registers = [registry];

export const batchSize = new Histogram({
  name: "krb_operator_kadmin_batch_size",
  help: "Changes in one batch.",
  buckets: [1, 3, 10, 30, 100, 300, 1000, 3000],
  registers,
});

export const inventoryBytes = new Histogram({
  name: "krb_operator_kadmin_inventory_bytes",
  help: "What an inventory transferred: the entries that differ from the last one.",
  buckets: [0, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8],
  registers,
});
