export const dayLength = 86_400_000;

const numbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const days = new Intl.DateTimeFormat("en-US", { dateStyle: "medium", timeZone: "UTC" });
const shortDays = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", timeZone: "UTC" });
const relative = new Intl.RelativeTimeFormat("en-US");

type Instant = string | number;

export const number = (n: number): string => numbers.format(n);
export const count = (n: number, one: string, many = `${one}s`): string => `${number(n)} ${n === 1 ? one : many}`;
export const day = (time: Instant): string => days.format(new Date(time));
export const shortDay = (time: Instant): string => shortDays.format(new Date(time));
export const isoDay = (time: Instant): string => new Date(time).toISOString().slice(0, 10);
export const startOfDay = (time: Instant): number => Date.parse(isoDay(time));
export const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

/** The end is exclusive, so the last day shown is that of the instant before it. */
export function span({ since, until }: { since: string; until: string }, timeZone?: string): string {
  return `${day(dayIn(since, timeZone))} – ${day(dayIn(Date.parse(until) - 1, timeZone))}`;
}

/** The date that an instant has in a time zone, as 2026-12-21. */
export function dayIn(time: Instant, timeZone = "UTC"): string {
  return new Intl.DateTimeFormat("en-CA", { timeZone: timeZone === "Local" ? undefined : timeZone }).format(new Date(time));
}

export const daysFromNow = (days: number): string => isoDay(Date.now() + days * dayLength);

export function fromNow(time: Instant): string {
  const minutes = (new Date(time).getTime() - Date.now()) / 60_000;
  const size = Math.abs(minutes);
  if (size < 1) return "just now";
  if (size < 60) return relative.format(Math.round(minutes), "minute");
  if (size < 24 * 60) return relative.format(Math.round(minutes / 60), "hour");
  return size < 100 * 24 * 60 ? relative.format(Math.round(minutes / (24 * 60)), "day") : day(time);
}

/** NO_USE_SEEN becomes "No use seen". */
export function words(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).toLowerCase().replaceAll("_", " ");
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}

/** Parts a dotted name into what qualifies it, with the dot, and its last part. */
export function splitName(name: string): [string, string] {
  const cut = name.lastIndexOf(".") + 1;
  return [name.slice(0, cut), name.slice(cut)];
}
