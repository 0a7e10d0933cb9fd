import { create } from "xmlbuilder";
import type { Step } from "../lab";

const [LABELS, CHART, ROW, TOP] = [250, 620, 11, 44];

const KINDS = [
  { label: "Proxmox provider", type: /^proxmoxve:/, fill: "#d9730d" },
  { label: "script over SSH", type: /^command:/, fill: "#2b6cb0" },
  { label: "ledger or API call", type: /^pulumi-nodejs:/, fill: "#2f855a" },
  { label: "key or secret", type: /^(tls|random):/, fill: "#805ad5" },
];

/** An SVG with a bar for each resource of one `up`. Components and providers do no work, and have none. */
export function drawTimeline(steps: Step[], start: number, end: number): string {
  const bars = steps.flatMap((step) =>
    KINDS.filter(({ type }) => type.test(step.type)).map(({ fill }) => ({ ...step, fill })),
  );
  const [width, height] = [LABELS + CHART + 20, TOP + bars.length * ROW + 10];
  const x = (time: number): number => Math.round(LABELS + ((time - start) / (end - start)) * CHART);
  const svg = create("svg", { headless: true }).att({
    xmlns: "http://www.w3.org/2000/svg",
    viewBox: `0 0 ${width} ${height}`,
    "font-family": "sans-serif",
    "font-size": 9,
  });
  svg.ele("rect", { width, height, fill: "white" });
  KINDS.forEach(({ label, fill }, index) => svg.ele("text", { x: LABELS + index * 130, y: 14, fill }, `■ ${label}`));
  for (let time = start; time <= end; time += 10_000) {
    svg.ele("line", { x1: x(time), x2: x(time), y1: TOP - 6, y2: height - 6, stroke: "#ddd" });
    svg.ele("text", { x: x(time), y: TOP - 10, "text-anchor": "middle" }, `${(time - start) / 1000} s`);
  }
  bars.forEach((bar, index) => {
    const y = TOP + index * ROW;
    svg.ele("text", { x: LABELS - 8, y: y + 8, "text-anchor": "end" }, bar.name);
    svg.ele("rect", { x: x(bar.start), y, width: Math.max(2, x(bar.end!) - x(bar.start)), height: 9, fill: bar.fill });
  });
  return `${svg.end({ pretty: true })}\n`;
}
