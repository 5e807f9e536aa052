import { Counter, Gauge, Histogram, Registry } from "prom-client";

/** What /metrics serves. Define a metric with `registers: [registry]`, and label it by no object but a server. */
export const registry = new Registry();

/** Prometheus would rename a label `namespace` or `pod`, since the operator's own target has them. */
export const SERVER_LABELS = ["server_namespace", "server"];

export const serverLabels = (server: { name: string; namespace?: string }): Record<string, string> => ({
  server_namespace: server.namespace ?? "",
  server: server.name,
});

const metric = (name: string, help: string, ...labelNames: Array<string>) => ({
  name,
  help,
  labelNames,
  registers: [registry],
});
const buckets = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

// The names and labels are controller-runtime's, so its dashboards and alerts work.

export const reconciles = new Counter(
  metric("controller_runtime_reconcile_total", "Passes, by controller and result.", "controller", "result"),
);
export const reconcileErrors = new Counter(
  metric("controller_runtime_reconcile_errors_total", "Passes that failed.", "controller"),
);
export const reconcilePanics = new Counter(
  metric("controller_runtime_reconcile_panics_total", "Passes that ended in a defect.", "controller"),
);
export const reconcileSeconds = new Histogram({
  ...metric("controller_runtime_reconcile_time_seconds", "How long a pass takes.", "controller"),
  buckets,
});
export const activeWorkers = new Gauge(
  metric("controller_runtime_active_workers", "Passes that are running.", "controller"),
);
export const maxWorkers = new Gauge(
  metric("controller_runtime_max_concurrent_reconciles", "Passes that may run at once.", "controller"),
);
export const queueDepth = new Gauge(metric("workqueue_depth", "Keys that wait for a worker.", "name"));
export const queueAdds = new Counter(metric("workqueue_adds_total", "Keys that entered the queue.", "name"));
export const queueRetries = new Counter(
  metric("workqueue_retries_total", "Keys that were queued again with backoff.", "name"),
);
export const queueSeconds = new Histogram({
  ...metric("workqueue_queue_duration_seconds", "How long a key waits for a worker.", "name"),
  buckets,
});
export const restRequests = new Counter(
  metric(
    "rest_client_requests_total",
    "Requests to the API server, by status code and method.",
    "code",
    "method",
  ),
);
export const leader = new Gauge(
  metric("leader_election_master_status", "1 while this replica holds the lease, else 0.", "name"),
);
