import { plain } from '../lines.ts';
import { type Graph, type Item, type Page, type Section, tidy } from './page.ts';

function escaped(text: string): string {
  return plain(text).replace(/[\\`*_[\]<>|&#!~@$]|(?<=^\d+)[.)]|^[-+=]|:(?=\/\/)|(?<=www)\./g, '\\$&');
}

function fenced(language: string, content: string): string {
  const longest = Math.max(2, ...(content.match(/`+/g) ?? []).map(({ length }) => length));
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${content}\n${fence}`;
}

function mermaidOf({ nodes, edges }: Graph): string {
  // Mermaid's own entities, for all that could end a label or be taken for markup.
  const quoted = (text: string): string =>
    plain(text).replace(/[^\p{L}\p{N} .,/×-]/gu, (character) => `#${character.codePointAt(0)};`);
  const shapes = nodes.map(({ id, title, detail, isRoot }) => {
    const text = `"${[title, detail].filter(Boolean).map(quoted).join('<br>')}"`;
    return isRoot ? `  ${id}{{${text}}}` : `  ${id}[${text}]`;
  });
  return fenced(
    'mermaid',
    ['flowchart LR', ...shapes, ...edges.map(({ from, to }) => `  ${from} --> ${to}`)].join('\n'),
  );
}

function itemBlocks({ title, tag, details = [], commands = [] }: Item): string[] {
  return [
    `**${escaped(title).trim()}**${tag ? ` (${escaped(tag)})` : ''}`,
    details.map((detail) => `- ${escaped(detail)}`).join('\n'),
    ...commands.flatMap(({ purpose, command }) =>
      command ? [`${escaped(purpose)}:`, fenced('sh', plain(command))] : [`${escaped(purpose)}.`],
    ),
  ];
}

function blocksOf(section: Section): string[] {
  if ('items' in section) return section.items.flatMap(itemBlocks);
  if ('graph' in section) return [mermaidOf(section.graph)];
  const [header = [], ...rows] = section.table.map((row) => row.map(escaped));
  return [[header, header.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n')];
}

export function markdownOf({ verdict, sections }: Page, origin: string): string {
  const blocks = tidy(sections).flatMap((section) => [`## ${escaped(section.heading)}`, ...blocksOf(section)]);
  return `${[`# ${escaped(verdict)}`, escaped(origin), ...blocks].filter(Boolean).join('\n\n')}\n`;
}
