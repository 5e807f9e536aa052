import { X509Certificate } from "node:crypto";
import { Either } from "effect";

const PEM_START = "-----BEGIN CERTIFICATE-----";

/**
 * Node's TLS skips what it cannot read, which would look like a fault of the server's certificate.
 * An error is a clause that follows the name of the value.
 */
export const parseCertificates = (bytes: Buffer): Either.Either<string, string> => {
  const blocks = bytes.toString().split(PEM_START).slice(1);
  if (blocks.length === 0)
    return Either.left(
      "has no certificate as PEM in UTF-8. Convert one that is DER with: openssl x509 -inform der -in FILE",
    );
  return Either.all(
    blocks.map((block, at) =>
      Either.try({
        try: () => new X509Certificate(PEM_START + block).toString(),
        catch: () => `has a damaged certificate, number ${at + 1}. Export it again`,
      }),
    ),
  ).pipe(Either.map((certificates) => certificates.join("")));
};
