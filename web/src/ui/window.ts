import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, useRef, useState } from "react";

/** Which items of a long list are near the screen, and the room that the others take. */
export function useWindowed<Box extends HTMLElement>(
  count: number,
  heightOf: (index: number) => number,
  overscan: number,
) {
  const box = useRef<Box>(null);
  const [frame, setFrame] = useState({ top: 0, width: 0 });
  useLayoutEffect(() => {
    const measure = () => {
      const { top = 0, width = 0 } = box.current?.getBoundingClientRect() ?? {};
      const next = { top: Math.round(top + scrollY), width: Math.round(width) };
      setFrame((old) => (old.top === next.top && old.width === next.width ? old : next));
    };
    measure();
    // Whatever moves the list also changes the size of the page.
    const observer = new ResizeObserver(measure);
    for (const element of [document.body, box.current]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const list = useWindowVirtualizer({
    count,
    estimateSize: heightOf,
    overscan,
    scrollMargin: frame.top,
  });
  const items = list.getVirtualItems();
  const before = (items[0]?.start ?? frame.top) - frame.top;
  const after = list.getTotalSize() - ((items.at(-1)?.end ?? frame.top) - frame.top);
  return { box, list, width: frame.width, indexes: items.map((item) => item.index), before, after };
}
