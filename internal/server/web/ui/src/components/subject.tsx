// The parts that the views of a column, a dataset and a reader share.
import { isoDay } from "../lib/format";
import { href, setParams, useParams } from "../lib/route";
import { windowLengths } from "../lib/window";
import { Select } from "./controls";
import { Icon } from "./icon";

export function WindowPicker() {
  const today = isoDay(Date.now());
  return (
    <div class="joined">
      <Select label="Length of the window" param="days" also={{ since: null }} options={windowLengths} />
      <input
        type="date"
        aria-label="Last day of the window"
        title="Last day of the window"
        value={useParams().until ?? today}
        // A year that is half typed is a date too.
        onInput={({ currentTarget: { value } }) => value >= "1970" && setParams({ until: value < today ? value : null, since: null })}
      />
    </div>
  );
}

export function Crumbs({ dataset: { namespace, schema } }: { dataset: { namespace: string; schema: string } }) {
  return (
    <>
      <a href={href("", { namespace })}>{namespace}</a>
      {schema && (
        <>
          <Icon name="next" />
          <a href={href("", { namespace, schema })}>{schema}</a>
        </>
      )}
    </>
  );
}
