import { Either } from "effect";
import type { Command } from "./command.ts";
import { type CommandError, usageError } from "./errors.ts";

type Commands = ReadonlyArray<Command>;

const PROGRAMS = ["krb-operator", "kubectl-krb"];

const flagWords = ({ flags }: Command): string =>
  [...Object.values(flags).map(({ name }) => `--${name}`), "--help"].join(" ");

// `-o default` makes bash complete file names when nothing else matches.
const bash = (commands: Commands): string => `_krb_operator() {
  local word current=\${COMP_WORDS[COMP_CWORD]} choices="${commands.map(({ name }) => name).join(" ")} completion version"
  for word in "\${COMP_WORDS[@]:1:$((COMP_CWORD - 1))}"; do
    case $word in
${commands.map((command) => `      ${command.name}) choices="${flagWords(command)}"; break ;;`).join("\n")}
      completion) choices="bash zsh fish"; break ;;
    esac
  done
  [[ $choices == -* && $current != -* ]] && choices=
  COMPREPLY=($(compgen -W "$choices" -- "$current"))
}
complete -o default -F _krb_operator ${PROGRAMS.join(" ")}`;

const quoted = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;

const fish = (commands: Commands): string =>
  commands
    .flatMap(({ name, summary, flags }) => [
      `-f -n __fish_use_subcommand -a ${name} -d ${quoted(summary)}`,
      ...Object.values(flags).map(
        (flag) => `-n '__fish_seen_subcommand_from ${name}' -l ${flag.name} -d ${quoted(flag.help)}`,
      ),
    ])
    .flatMap((rule) => PROGRAMS.map((program) => `complete -c ${program} ${rule}`))
    .join("\n");

export const completionScript = (
  shell: string | undefined,
  commands: Commands,
): Either.Either<string, CommandError> => {
  if (shell === "bash") return Either.right(bash(commands));
  if (shell === "zsh") return Either.right(`autoload -U +X bashcompinit && bashcompinit\n${bash(commands)}`);
  return shell === "fish"
    ? Either.right(fish(commands))
    : Either.left(usageError("Name a shell: bash, zsh or fish."));
};
