import { type Item, type Page, type Section, tidy } from './page.ts';
import { escapeHtml, svgOf } from './svg.ts';

const STYLE = `
:root { color-scheme: light dark; --page: #fff; --card: #f6f7f9; --text: #1b1f24; --soft: #56606b; --line: #c9ced6; --bad: #b3261e; --bad-fill: #fdeeec; --good: #176b35; }
@media (prefers-color-scheme: dark) {
  :root { --page: #101418; --card: #1a2027; --text: #e6e9ed; --soft: #a3adb8; --line: #414b57; --bad: #ff9088; --bad-fill: #3a1d1b; --good: #6fd18f; }
}
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; color: var(--bad); }
h1.clean { color: var(--good); }
h2 { font-size: 1.1rem; margin: 2rem 0 .6rem; }
h3 { font-size: 1rem; margin: 0; }
p, li { color: var(--soft); margin: .2rem 0; }
ul { margin: .3rem 0; padding-left: 1.2rem; }
article { background: var(--card); border-radius: 8px; padding: .7rem 1rem; margin: .6rem 0; }
small { font: 12px monospace; color: var(--bad); background: var(--bad-fill); border-radius: 4px; padding: .1rem .4rem; margin-left: .5rem; white-space: nowrap; }
pre { margin: .2rem 0; padding: .5rem .7rem; border: 1px solid var(--line); border-radius: 6px; background: var(--page); white-space: pre-wrap; user-select: all; cursor: copy; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid var(--line); }
td:first-child { white-space: nowrap; }
figure { margin: 0; overflow-x: auto; }
svg { font: 12px monospace; max-width: 100%; height: auto; overflow: visible; }
rect { fill: var(--card); stroke: var(--line); }
.root rect { fill: var(--bad-fill); stroke: var(--bad); }
polyline { fill: none; stroke: var(--soft); }
marker path, text.detail { fill: var(--soft); }
text.title { fill: var(--text); font-weight: 600; }`;

const tag = (name: string, text: string): string => `<${name}>${escapeHtml(text)}</${name}>`;

function itemHtml({ title, tag: code, details = [], commands = [] }: Item): string {
  const list = details.length > 0 ? `<ul>${details.map((detail) => tag('li', detail)).join('')}</ul>` : '';
  const runs = commands.map(({ purpose, command }) => tag('p', purpose) + (command ? tag('pre', command) : ''));
  return `<article><h3>${escapeHtml(title)}${code ? tag('small', code) : ''}</h3>${list}${runs.join('')}</article>`;
}

function contentOf(section: Section): string {
  if ('items' in section) return section.items.map(itemHtml).join('\n');
  if ('graph' in section) return `<figure>${svgOf(section.graph)}</figure>`;
  return `<table>${section.table.map((row, index) => `<tr>${row.map((cell) => tag(index === 0 ? 'th' : 'td', cell)).join('')}</tr>`).join('\n')}</table>`;
}

/** One file that loads nothing and runs nothing. A click selects a whole command. */
export function htmlOf({ verdict, isClean, sections }: Page, origin: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
${tag('title', `closeout: ${verdict}`)}
<style>${STYLE}
</style>
<h1${isClean ? ' class="clean"' : ''}>${escapeHtml(verdict)}</h1>
${tag('p', origin)}
${tidy(sections)
  .map((section) => `${tag('h2', section.heading)}\n${contentOf(section)}`)
  .join('\n')}
</html>
`;
}
