/** Remembers what was made from a text. Past a total length of texts, it forgets the oldest. */
export class TextCache<T> {
  private readonly entries = new Map<string, T>();
  private length = 0;

  constructor(private readonly maxLength: number) {}

  get(text: string, make: () => T): T {
    const known = this.entries.get(text);
    if (known !== undefined) return known;
    const made = make();
    this.entries.set(text, made);
    this.length += text.length;
    for (const oldest of this.entries.keys()) {
      if (this.length <= this.maxLength) break;
      this.entries.delete(oldest);
      this.length -= oldest.length;
    }
    return made;
  }
}
