const POWERS = "KMGTPE";

/** The bytes in a Kubernetes quantity, which the API server may have rewritten in another unit. */
export const bytesOf = (quantity: string | undefined): number => {
  const [, number, unit, binary] = /^([0-9.]+(?:[eE][0-9]+)?)([mkKMGTPE])?(i)?$/.exec(quantity ?? "") ?? [];
  if (unit === "m") return Number(number) / 1000;
  return Number(number) * (binary ? 1024 : 1000) ** (unit ? POWERS.indexOf(unit.toUpperCase()) + 1 : 0);
};
