import { backup } from "./backup.ts";
import { check } from "./check.ts";
import { injector } from "./injector.ts";
import { keytab } from "./keytab.ts";
import { list } from "./list.ts";
import { logins } from "./logins.ts";
import { reset } from "./reset.ts";
import { restore } from "./restore.ts";
import { rotate } from "./rotate.ts";
import { run } from "./run.ts";
import { status } from "./status.ts";

export const COMMANDS = [status, list, logins, check, keytab, rotate, reset, backup, restore, run, injector];
