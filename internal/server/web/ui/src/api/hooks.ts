import { useEffect, useRef, useState } from "preact/hooks";
import { observable } from "../lib/observable";
import { ask, type Operation } from "./client";

export interface Answer<Data> {
  data?: Data;
  error?: Error;
  /** While it is set, data is that of the request before, if any. */
  loading: boolean;
  reload: () => void;
}

/** What this page has recorded, in sentences. Each makes every answer load again. */
export const recorded = observable<string[]>([]);

/** Loads again whenever what `inputs` holds changes. */
export function useAnswer<Data>(load: (signal: AbortSignal) => Promise<Data>, inputs: unknown): Answer<Data> {
  const [attempt, setAttempt] = useState(0);
  const [last, setLast] = useState<{ key?: string; data?: Data; error?: Error }>({});
  const key = JSON.stringify([inputs, attempt, recorded.use().length]);
  useEffect(() => {
    const request = new AbortController();
    load(request.signal).then(
      (data) => request.signal.aborted || setLast({ key, data }),
      (error: Error) => request.signal.aborted || setLast({ key, error }),
    );
    return () => request.abort();
  }, [key]);
  const loading = last.key !== key;
  return { data: last.data, error: loading ? undefined : last.error, loading, reload: () => setAttempt((n) => n + 1) };
}

export function useQuery<Data, Variables>(operation: Operation<Data, Variables>, variables: NoInfer<Variables>): Answer<Data> {
  return useAnswer((signal) => ask(operation, variables, signal), [operation, variables]);
}

/** Follows work that a person starts. A second start while it runs is ignored. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
    running.current = false;
  }
  return { ...state, run };
}
