type Cell = string | number | boolean | null | undefined;
type Row = Record<string, Cell>;

/** Text that a spreadsheet would run as a formula gets an apostrophe before it. */
function cell(value: Cell): string {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** One CSV file that a view offers. Its headings are given, so that it has them even with no row. */
export interface Sheet {
  name: string;
  headings: readonly string[];
  /** Every row that passes the view's filters, not only those on the screen. */
  rows: () => Row[] | Promise<Row[]>;
}

type Flat<Item> = { [Key in keyof Item]: Item[Key] extends Cell ? Key : never }[keyof Item] & string;

export function sheet<Item>(name: string, headings: readonly Flat<Item>[], rows: () => Item[] | Promise<Item[]>): Sheet {
  return { name, headings, rows: rows as Sheet["rows"] };
}

export async function csv({ headings, rows }: Sheet): Promise<string> {
  const lines = [headings, ...(await rows()).map((row) => headings.map((heading) => row[heading]))];
  return lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
}

export function download(name: string, type: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name.replace(/[^\p{L}\p{N}._-]+/gu, "_");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
