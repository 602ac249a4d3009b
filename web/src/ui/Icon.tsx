const paths = {
  overview: "M2.5 2.5h4.5v6H2.5zM9 2.5h4.5v3H9zM9 7.5h4.5v6H9zM2.5 10.5h4.5v3H2.5z",
  queues: "M3 2.5v7a2 2 0 0 0 2 2h2M3 5.5h4M9.5 4h4v3h-4zM9.5 10h4v3h-4z",
  workloads: "M5.5 4h8M5.5 8h8M5.5 12h8M2.5 4h.01M2.5 8h.01M2.5 12h.01",
  nodes: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.01M5 11.25h.01",
  audit: "M8 1.75l5 2v4c0 3-2 5.3-5 6.5c-3-1.2-5-3.5-5-6.5v-4zM8 5.25v3M8 10.5h.01",
  usage: "M3 13.5v-4M6.3 13.5v-8M9.7 13.5v-6M13 13.5v-11",
  moon: "M13.5 9.5a5.75 5.75 0 1 1-7-7a5 5 0 0 0 7 7z",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  keys: "M1.5 4h13v8h-13zM4.5 6.75h.01M8 6.75h.01M11.5 6.75h.01M5.5 9.5h5",
  leave: "M6.5 2.5h-4v11h4M6.5 8h7M11 5.5L13.5 8L11 10.5",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  close: "M4 4l8 8M12 4l-8 8",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden>
      <path d={paths[name]} />
    </svg>
  );
}
