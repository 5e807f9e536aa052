import { vi } from "vitest";

// With --no-isolate, files share a process. Each still gets our own modules anew, and so metrics that start at zero.
vi.resetModules();
