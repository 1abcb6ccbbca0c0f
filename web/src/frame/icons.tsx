const PATHS = {
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  sun: "M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4M8 1.5v1.3M8 13.2v1.3M1.5 8h1.3M13.2 8h1.3M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9",
  moon: "M13.3 9.6A5.6 5.6 0 0 1 6.4 2.7a5.6 5.6 0 1 0 6.9 6.9",
  good: "m3.5 8.5 3 3 6-7",
  bad: "m4.5 4.5 7 7m0-7-7 7",
  warning: "M8 3.5v5.5M8 12.3v.2",
  accent: "M5.5 4v8l6.5-4z",
  plain: "M8 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8",
  trail: "M1.5 11.5h3l2-7.5 3 9 1.8-5H14.5",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
