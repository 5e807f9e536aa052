import { parseArgs } from "node:util";
import { Either, Record } from "effect";
import manifest from "../../package.json" with { type: "json" };
import type { Command, Words } from "./command.ts";
import { completionScript } from "./completion.ts";
import { type CommandError, usageError } from "./errors.ts";
import { BOOLEAN, type Flag, type FlagInput, isSwitch } from "./flags.ts";
import { commandHelp, programHelp } from "./help.ts";

/** What a command line asks for: a text such as the help, or a command with its options. */
export type Invocation = string | { readonly command: Command; readonly options: object };

/** Rewrites the two spellings that Node's parser lacks, `-n=x` and `--leader-elect false`, as `--flag=value`. */
const normalize = (args: Words, flags: ReadonlyArray<Flag>): Array<string> => {
  const joinsNext = (at: number): boolean =>
    /^(true|false)$/.test(args[at + 1] ?? "") &&
    flags.some(({ name, placeholder }) => placeholder === BOOLEAN && args[at] === `--${name}`);
  return args.flatMap((word, at) => {
    if (joinsNext(at - 1)) return [];
    if (joinsNext(at)) return `${word}=${args[at + 1]}`;
    const flag = flags.find(({ short }) => short && word.startsWith(`-${short}=`));
    return flag ? `--${flag.name}${word.slice(2)}` : word;
  });
};

const tokenize = (args: Words, commands: ReadonlyArray<Command>) => {
  const flags = commands.flatMap((command) => Object.values(command.flags));
  const options = Record.fromIterableWith(flags, (flag) => [
    flag.name,
    { type: isSwitch(flag) ? "boolean" : "string", ...(flag.short && { short: flag.short }) } as const,
  ]);
  const { tokens, positionals } = parseArgs({
    args: normalize(args, flags),
    options,
    strict: false,
    tokens: true,
  });
  return { given: tokens.filter((token) => token.kind === "option"), positionals };
};

const optionsOf = (command: Command, args: Words, env: NodeJS.ProcessEnv): Either.Either<object, string> =>
  Either.gen(function* () {
    const { given, positionals } = tokenize(args, [command]);
    for (const { name, rawName, value, inlineValue } of given) {
      const flag = Object.values(command.flags).find((known) => known.name === name);
      if (!flag) return yield* Either.left(`${command.name} has no flag ${rawName}.`);
      // In `-n -A` the namespace was forgotten. A value that starts with a dash needs `=`.
      if (!isSwitch(flag) && (value === undefined || (!inlineValue && /^-./.test(value))))
        return yield* Either.left(`${rawName} needs a value.`);
    }
    const inputsOf = ({ name, variable }: Flag): ReadonlyArray<FlagInput> => {
      const uses = given.filter((token) => token.name === name);
      const text = variable && env[variable]?.trim();
      if (uses.length === 0 && text) return [{ source: variable, text }];
      return uses.map(({ rawName, value = "true" }) => ({ source: rawName, text: value }));
    };
    const values = yield* Either.all(Record.map(command.flags, (flag) => flag.read(inputsOf(flag))));
    return { ...values, ...(yield* command.args(positionals.slice(1), values)) };
  });

/**
 * Reads a command line as kubectl does: flags go anywhere, even before the command, as `-n x`, `-nx`,
 * `-n=x`, `--namespace x` or `--namespace=x`.
 */
export const parseCommandLine = (
  program: string,
  commands: ReadonlyArray<Command>,
  args: Words,
  env: NodeJS.ProcessEnv,
): Either.Either<Invocation, CommandError> => {
  // The flags of all commands are needed to find the command: in `-n run status` it is status.
  const { given, positionals } = tokenize(args, commands);
  const option = (...names: Words) => given.find(({ name }) => names.includes(name));
  const [first, second] = positionals;
  const name = first === "help" ? second : first;
  const wantsHelp = first === "help" || option("help", "h") || args.length === 0;
  const completions = option("completions");

  if (option("version") || first === "version") return Either.right(manifest.version);
  if (completions) return completionScript(completions.value ?? first, commands);
  if (wantsHelp && (name === undefined || name === "completion"))
    return Either.right(programHelp(program, commands));
  if (name === "completion") return completionScript(second, commands);

  const command = commands.find((known) => known.name === name);
  if (!command) {
    const problem = name === undefined ? "Name a command" : `There is no command "${name}"`;
    return Either.left(
      usageError(`${problem}. The commands are ${commands.map((known) => known.name).join(", ")}.`),
    );
  }
  if (wantsHelp) return Either.right(commandHelp(program, command));
  return Either.mapBoth(optionsOf(command, args, env), {
    onLeft: (problem) => usageError(`${problem} See ${name} --help.`),
    onRight: (options) => ({ command, options }),
  });
};
