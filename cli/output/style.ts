const CODES = { red: '0;31', green: '0;32', yellow: '0;33', blue: '0;34', cyan: '0;36', number: '0;1;33' };

export type Colour = keyof typeof CODES;

/** Colours a text, and makes it safe for a terminal. */
export type Paint = (colour: Colour, text: string) => string;

// Control characters but tab and newline, and those that reverse the direction of text.
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, '0')}`;
  });
}

/** The same for JSON, where the escapes leave the data as it is. */
export function printableJson(json: string): string {
  return json.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** For a name or a table's cell, which must not pass for lines of its own. */
export function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n');
}

export function painter(coloured: boolean): Paint {
  return coloured ? (colour, text) => `\x1b[${CODES[colour]}m${printable(text)}\x1b[0m` : (_, text) => printable(text);
}

export function splitLines(text: string): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r\n|[\r\n]/);
}
