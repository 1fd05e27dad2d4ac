import { Swatch } from "../components/bars";
import { day, dayLength, shortDay, startOfDay } from "../lib/format";

interface Covered {
  since: string;
  until: string;
  assumed: boolean;
}

const weeks = 53;
/** Statements take up to this long to reach a log. */
const logDelay = 3 * 3_600_000;

const states = {
  covered: "Covered",
  assumed: "Assumed from the statements' times",
  partial: "Partly covered",
  hole: "Missing",
  before: "Before the first log",
};

export function stateOfDay(start: number, spans: Covered[]): keyof typeof states {
  const end = Math.max(start + 1, Math.min(start + dayLength, Date.now() - logDelay));
  let held = 0;
  let assumed = false;
  for (const span of spans) {
    const overlap = Math.min(end, Date.parse(span.until)) - Math.max(start, Date.parse(span.since));
    if (overlap <= 0) continue;
    held += overlap;
    assumed ||= span.assumed;
  }
  if (held >= end - start) return assumed ? "assumed" : "covered";
  if (held > 0) return "partial";
  return spans[0] && start < Date.parse(spans[0].since) ? "before" : "hole";
}

/** A year of UTC days, a week to a column. It ends today, or soon after the logs do if they are older than that. */
export function Calendar({ covered }: { covered: Covered[] }) {
  const today = startOfDay(Date.now() - logDelay);
  const newest = covered.at(-1);
  const last = newest ? Math.min(today, startOfDay(newest.until) + 182 * dayLength) : today;
  const monday = last - ((new Date(last).getUTCDay() + 6) % 7) * dayLength;
  const mondays = Array.from({ length: weeks }, (_, i) => monday - (weeks - 1 - i) * 7 * dayLength);
  return (
    <figure class="pad">
      <div class="calendar" role="img" aria-label={`Days covered by logs, in the year to ${day(last)}`}>
        {mondays.map((start) => (
          <div key={start}>
            <span>{new Date(start).getUTCDate() <= 7 && shortDay(start).slice(0, 3)}</span>
            {Array.from({ length: 7 }, (_, i) => start + i * dayLength)
              .filter((time) => time <= last)
              .map((time) => {
                const state = stateOfDay(time, covered);
                return <i key={time} class={`day-${state}`} title={`${day(time)}: ${states[state]}`} />;
              })}
          </div>
        ))}
      </div>
      <figcaption class="legend">
        {Object.entries(states).map(([state, label]) => (
          <Swatch key={state} name={label} tone={`day-${state}`} />
        ))}
        <span class="push">The year to {day(last)}, in UTC</span>
      </figcaption>
    </figure>
  );
}
