const LABEL = /^[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?$/i;
const LONGEST_NAME = 253;

export function isHostname(name: string): boolean {
  return name.length <= LONGEST_NAME && name.split('.').every((label) => LABEL.test(label));
}

export function firstLabel(name: string): string {
  return name.split('.')[0] ?? '';
}
