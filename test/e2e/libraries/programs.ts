import type { Client } from "../support/client.ts";
import type { Container } from "../support/exec.ts";
import { LineProcess } from "./line-process.ts";

export const CLIENT = "alice@EXAMPLE.COM";
export const SERVICE = "HTTP/web";

const LIBRARIES = {
  MIT: ["gss-mit"],
  Heimdal: ["gss-heimdal"],
  Java: ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", "/usr/local/lib/jgss", "Jgss"],
  gokrb5: ["gokrb5"],
};
const CLIENTS = { ...LIBRARIES, "gokrb5 with AssumePreAuthentication": ["gokrb5", "-assume-preauth"] };
export const CLIENT_NAMES = Object.keys(CLIENTS);

/** A running program of test/client-libraries. A refusal throws the library's own message. */
export class Program {
  constructor(
    readonly name: string,
    readonly pid: number,
    private readonly process: LineProcess,
  ) {}

  login(keytab: string, principal = CLIENT) {
    return this.ask(`login ${keytab} ${principal}`);
  }

  /** A new token, with the same ticket until the next login. */
  token() {
    return this.ask(`token ${SERVICE.replace("/", " ")}`);
  }

  /** Gives the client's name. */
  accept(keytab: string, token: string) {
    return this.ask(`accept ${keytab} ${token}`);
  }

  private async ask(command: string) {
    const answer = await this.process.ask(command);
    if (!answer.startsWith("ok ")) throw new Error(`${command.split(" ")[0]} by ${this.name}: ${answer}`);
    return answer.slice("ok ".length);
  }
}

const starting = (commands: Record<string, string[]>) => (pod: Container) =>
  Promise.all(
    Object.entries(commands).map(async ([name, command]) => {
      const { pid, process } = await LineProcess.start(pod, [
        "env",
        "KRB5_CONFIG=/krb/krb5.conf",
        ...command,
      ]);
      return new Program(name, pid, process);
    }),
  );

/** Both need a pod that has a keytab Secret at /krb. */
export const startClients = starting(CLIENTS);
export const startServices = starting(LIBRARIES);

/** The Kerberos libraries that a program has loaded. MIT and Heimdal share their API, so a build can link the wrong one. */
export async function librariesOf(pod: Client, { pid }: Program) {
  // Go links statically, so its library shows in the program's file and not in the mapped ones.
  const script = `grep -ohE 'lib(gssapi|krb5[.]|jvm|j2gss)[^/]*$' /proc/$1/maps | sort -u || true
    grep -aom1 'github.com/jcmturner/gokrb5/v8' /proc/$1/exe | sort -u || true`;
  const names = await pod.run(script, { args: [`${pid}`] });
  return names
    .replace(/(\.so\.\d+).*/g, "$1")
    .trim()
    .replaceAll("\n", " ");
}
