// Back and reload return to the same place. The browser cannot do that itself, since the content arrives later.
history.scrollRestoration = "manual";

let restoring = false;

const key = (): string => `downwind.scroll.${history.state?.entry}`;

addEventListener("scroll", () => restoring || sessionStorage.setItem(key(), String(scrollY)), { passive: true });
for (const input of ["wheel", "pointerdown", "keydown"]) addEventListener(input, () => (restoring = false), { passive: true });

/** Called for each entry of the history that is come to. A new one stays where it is, or starts at the top. */
export function arrive(fromTop: boolean): void {
  restoring = false;
  if (!history.state?.entry) {
    history.replaceState({ entry: Math.random() }, "");
    if (fromTop) scrollTo(0, 0);
    sessionStorage.setItem(key(), String(scrollY));
    return;
  }
  const [entry, target] = [key(), Number(sessionStorage.getItem(key()))];
  restoring = true;
  // One answer may start another, so a single frame with none on its way proves nothing.
  const follow = (quietFrames: number) => {
    if (!restoring || entry !== key()) return;
    scrollTo(0, target);
    restoring = quietFrames < 10;
    requestAnimationFrame(() => follow(document.querySelector('[aria-busy="true"], #app:empty') ? 0 : quietFrames + 1));
  };
  follow(0);
}
