import dagre from '@dagrejs/dagre';
import { plain } from '../lines.ts';
import type { Graph } from './page.ts';

const [LINE_LENGTH, MOST_LINES] = [34, 3];
/** Of the monospace font, so that a box can be sized without a browser. */
const [CHARACTER_WIDTH, LINE_HEIGHT, PADDING] = [7.3, 16, 10];

export function escapeHtml(text: string): string {
  return plain(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function wrapped(text: string, mostLines: number): string[] {
  const lines = plain(text).match(new RegExp(`\\S.{0,${LINE_LENGTH - 1}}(?=\\s|$)|\\S{1,${LINE_LENGTH}}`, 'gu')) ?? [];
  return lines.length > mostLines
    ? [...lines.slice(0, mostLines - 1), `${lines[mostLines - 1]?.slice(0, LINE_LENGTH - 1)}…`]
    : lines;
}

/** Laid out here, so that the page needs no script. */
export function svgOf({ nodes, edges }: Graph): string {
  const layout = new dagre.graphlib.Graph()
    .setGraph({ rankdir: 'LR', nodesep: 14, ranksep: 56, marginx: 4, marginy: 4 })
    .setDefaultEdgeLabel(() => ({}));
  const boxes = nodes.map((node) => {
    const lines = [
      ...wrapped(node.title, MOST_LINES).map((text) => ({ text, style: 'title' })),
      ...wrapped(node.detail, 1).map((text) => ({ text, style: 'detail' })),
    ];
    const size = {
      width: Math.max(...lines.map(({ text }) => text.length), 4) * CHARACTER_WIDTH + 2 * PADDING,
      height: lines.length * LINE_HEIGHT + 2 * PADDING - 4,
    };
    layout.setNode(node.id, { ...size });
    return { ...node, ...size, lines };
  });
  for (const { from, to } of edges) layout.setEdge(from, to);
  dagre.layout(layout);

  const arrows = edges.map(({ from, to }) => {
    const points: { x: number; y: number }[] = layout.edge(from, to).points ?? [];
    return `<polyline points="${points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(' ')}" marker-end="url(#tip)"/>`;
  });
  const shapes = boxes.map(({ id, title, isRoot, width, height, lines }) => {
    const { x = 0, y = 0 } = layout.node(id);
    const texts = lines.map(
      ({ text, style }, row) =>
        `<text class="${style}" x="${PADDING}" y="${PADDING + 10 + row * LINE_HEIGHT}">${escapeHtml(text)}</text>`,
    );
    const place = `translate(${(x - width / 2).toFixed(1)} ${(y - height / 2).toFixed(1)})`;
    return `<g class="${isRoot ? 'root' : 'node'}" transform="${place}"><title>${escapeHtml(title)}</title><rect width="${width.toFixed(1)}" height="${height}" rx="6"/>${texts.join('')}</g>`;
  });
  const { width = 0, height = 0 } = layout.graph();
  const tip =
    '<defs><marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0 8 4 0 8z"/></marker></defs>';
  return `<svg role="img" aria-label="Graph" width="${Math.ceil(width)}" height="${Math.ceil(height)}" viewBox="0 0 ${Math.ceil(width)} ${Math.ceil(height)}">${tip}${arrows.join('')}${shapes.join('')}</svg>`;
}
