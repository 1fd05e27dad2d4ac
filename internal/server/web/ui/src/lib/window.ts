import { dayLength, isoDay, startOfDay } from "./format";
import type { Changes, Params } from "./route";

export interface TimeWindow {
  since?: string;
  until?: string;
}

const defaultDays = 90;

export const windowLengths = [7, 30, defaultDays, 180, 365].map((days): [string, string] => [
  days === defaultDays ? "" : String(days),
  `${days} days`,
]);

export const instant = (time: number | string): string => new Date(time).toISOString();

/** The address gives a length in `days` or a start in `since`, and the last day in `until`. What it leaves out is the server's default. */
export function windowOf({ days, since, until }: Params): TimeWindow {
  const end = startOfDay(Date.parse(until ?? "") || Date.now()) + dayLength;
  const start = /^[1-9]\d{0,3}$/.test(days ?? "") ? end - Number(days) * dayLength : Date.parse(since ?? "");
  return { since: start < end ? instant(start) : undefined, until: end < Date.now() ? instant(end) : undefined };
}

/** What a link needs in order to show the same days later. */
export function pinnedWindow({ days, since, until }: Params): Changes {
  if (until) return {};
  return { until: isoDay(Date.now()), since: days ? null : (since ?? instant(Date.now() - defaultDays * dayLength)) };
}
