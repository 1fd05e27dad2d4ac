import { useLayoutEffect, useState } from "preact/hooks";

export function observable<Value>(value: Value) {
  const watchers = new Set<() => void>();
  /** A hook: the component is drawn again when the value changes. */
  function useValue(): Value {
    const [, setSeen] = useState(value);
    useLayoutEffect(() => {
      const watcher = () => setSeen(value);
      watchers.add(watcher);
      watcher();
      return () => void watchers.delete(watcher);
    }, []);
    return value;
  }
  function set(next: Value): void {
    value = next;
    for (const watcher of watchers) watcher();
  }
  return { get: () => value, set, use: useValue };
}
