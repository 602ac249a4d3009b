import { useLayoutEffect, useMemo, useRef, useState } from "react";
import uPlot from "uplot";
import { useTheme } from "../shell/theme";
import { count, moment } from "./format";
import { Swatch } from "./parts";

/** Points by the name of their line, as [seconds, value]. */
export type Courses = Record<string, [number, number][] | undefined>;

export interface Line {
  name: string;
  label: string;
  color: string;
  dashed?: boolean;
}

interface Props {
  label: string;
  /** It must keep its identity between renders. */
  lines: Line[];
  courses: Courses;
  /** Bars for whole days in UTC. */
  daily?: boolean;
  percent?: boolean;
}

const day = 86400;
const days = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  timeZone: "UTC",
});
const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [
  power,
  2 * power,
  5 * power,
]);

// A null between points that lie far apart keeps a line from bridging what was not measured.
function align(lines: Line[], courses: Courses): uPlot.AlignedData {
  const values = lines.map((line) => new Map(courses[line.name]));
  const known = [...new Set(values.flatMap((each) => [...each.keys()]))].sort((a, b) => a - b);
  const gaps = known.slice(1).map((time, index) => time - (known[index] ?? time));
  const step = Math.min(...gaps);
  const times = known.flatMap((time, index) =>
    (gaps[index] ?? 0) > 1.5 * step ? [time, time + step] : [time],
  );
  return [times, ...values.map((each) => times.map((time) => each.get(time) ?? null))];
}

function timeLabels(plot: uPlot, ticks: number[]) {
  const gap = (ticks[1] ?? Infinity) - (ticks[0] ?? 0);
  const wide = (plot.scales.x?.max ?? 0) - (plot.scales.x?.min ?? 0) > 2 * day;
  const format = new Intl.DateTimeFormat(undefined, {
    ...(wide && { month: "short", day: "numeric" }),
    ...((!wide || gap < day) && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    ...(gap < 60 && { second: "2-digit" }),
  });
  return ticks.map((tick) => format.format(tick * 1000));
}

function optionsFor(lines: Line[], daily?: boolean, percent?: boolean): Partial<uPlot.Options> {
  const style = getComputedStyle(document.documentElement);
  const color = (name: string) => style.getPropertyValue(`--${name}`);
  const axis = { stroke: color("muted"), font: `11px ${color("font")}`, ticks: { show: false } };
  return {
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: daily ? { show: false } : { size: 6 } },
    padding: [10, 24, 0, 0],
    ...(daily && { tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC") }),
    scales: {
      x: daily ? { range: (_, from, to) => [from - day / 2, to + day / 2] } : {},
      y: { range: (_, __, most) => [0, percent ? 100 : 1.08 * (most || 1)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 90,
        grid: { show: false },
        values: daily ? (_, ticks) => ticks.map((tick) => days.format(tick * 1000)) : timeLabels,
        ...(daily && { incrs: [1, 2, 3, 7, 14, 28].map((each) => each * day) }),
      },
      {
        ...axis,
        size: 48,
        grid: { stroke: color("line"), width: 1 },
        values: (_, ticks) => ticks.map((tick) => count(tick) + (percent ? "%" : "")),
        ...(!daily && { incrs: wholeSteps }),
      },
    ],
    series: [
      {},
      ...lines.map((line) => ({
        stroke: color(line.color),
        width: daily ? 0 : 1.75,
        dash: line.dashed ? [4, 4] : undefined,
        fill: line.dashed ? undefined : color(line.color) + (daily ? "" : "14"),
        points: { show: false },
        paths: daily ? uPlot.paths.bars?.({ size: [0.7, 36], radius: 0.08 }) : undefined,
      })),
    ],
  };
}

export function Chart({ label, lines, courses, daily, percent }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [plot, setPlot] = useState<uPlot>();
  const [pointed, setPointed] = useState<number | null>(null);
  const theme = useTheme();
  const data = useMemo(() => align(lines, courses), [lines, courses]);

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const options = {
      series: [],
      ...optionsFor(lines, daily, percent),
      ...size(),
      hooks: { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx ?? null)] },
    };
    const made = new uPlot(options, align(lines, {}), element);
    const observer = new ResizeObserver(() => made.setSize(size()));
    observer.observe(element);
    setPlot(made);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [lines, daily, percent, theme]);
  useLayoutEffect(() => plot?.setData(data), [plot, data]);

  const time = pointed === null ? undefined : data[0][pointed];
  return (
    <figure className="chart">
      <div ref={box} role="img" aria-label={label} />
      <figcaption className="legend">
        {lines.map(
          (line, index) =>
            courses[line.name] && (
              <span key={line.name}>
                <Swatch color={line.color} />
                {line.label}
                {pointed !== null && <b>{count(data[index + 1]?.[pointed])}</b>}
              </span>
            ),
        )}
        {time !== undefined && <time>{daily ? days.format(time * 1000) : moment(time)}</time>}
      </figcaption>
    </figure>
  );
}

export const spans = [
  ["15m", "15m"],
  ["1h", "1h"],
  ["6h", "6h"],
  ["24h", "24h"],
  ["168h", "7d"],
] as const;
