import { Fragment, useEffect, useRef } from "react";
import { link } from "./route";
import { toggleTheme } from "./theme";

const help = [
  ["1 – 6", "Go to a view"],
  ["/", "Search"],
  ["j  k", "Next and previous row or node"],
  ["Enter", "Open it"],
  ["t", "Change the theme"],
  ["?", "Show this list"],
  ["Esc", "Close, or leave a field"],
];

// Long lists render only what is near the screen, and focusing a row scrolls the next ones in.
function moveFocus(step: number) {
  const stops = [...document.querySelectorAll<HTMLElement>("main [data-stop]")];
  const at = stops.indexOf(document.activeElement as HTMLElement);
  stops[at < 0 ? 0 : at + step]?.focus();
}

export function Shortcuts({ paths }: { paths: string[] }) {
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const pressed = (event: KeyboardEvent) => {
      const { key } = event;
      const target = event.target as HTMLElement;
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
      if (target.matches("input, select")) {
        if (key !== "Escape") return;
        // The browser would empty a search.
        event.preventDefault();
        document.querySelector("main")?.focus({ preventScroll: true });
        return;
      }
      const path = /^\d$/.test(key) ? paths[Number(key) - 1] : undefined;
      const onStop = target.matches("[data-stop]");
      if (path) location.hash = link([path]);
      else if (key === "/") document.querySelector<HTMLElement>("main [type=search]")?.focus();
      else if (key === "j" || (onStop && key === "ArrowDown")) moveFocus(1);
      else if (key === "k" || (onStop && key === "ArrowUp")) moveFocus(-1);
      else if (key === "t") toggleTheme();
      else if (key === "?") list.current?.togglePopover();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  }, [paths]);
  return (
    <div ref={list} id="shortcuts" popover="auto">
      <h2>Shortcuts</h2>
      <dl>
        {help.map(([keys, meaning]) => (
          <Fragment key={keys}>
            <dt>
              <kbd>{keys}</kbd>
            </dt>
            <dd>{meaning}</dd>
          </Fragment>
        ))}
      </dl>
    </div>
  );
}
