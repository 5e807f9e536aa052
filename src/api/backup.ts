import { Schema } from "effect";
import { optional } from "./fields.ts";

export const BackupSpec = Schema.Struct({
  schedule: optional(Schema.String, "When to take a backup, as the five fields of cron."),
});
export type BackupSpec = typeof BackupSpec.Type;

export const BackupStatus = Schema.Struct({
  lastSuccessTime: optional(Schema.String, "When the last backup was stored."),
});
export type BackupStatus = typeof BackupStatus.Type;
