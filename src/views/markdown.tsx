import MarkdownIt from 'markdown-it';
import type { VNode } from 'preact';
import { highlighted } from './highlight.js';

// Tags stay text, and an image is only a link, so nothing in a reply runs or is fetched.
const markdown = new MarkdownIt({
  html: false,
  highlight: (code, language) => highlighted(code, language) ?? '',
}).disable('image');
markdown.validateLink = (url) => /^https?:\/\//i.test(url);

const ATTRIBUTES: Record<string, [string, string][]> = {
  // The page's policy allows no styles in tags, which is how columns are aligned.
  th_open: [],
  td_open: [],
  table_open: [['tabindex', '0']],
};

markdown.core.ruler.push('fit the page', ({ tokens }) => {
  for (const token of tokens) {
    token.attrs = ATTRIBUTES[token.type] ?? token.attrs;
    // A reply's headings are not the page's.
    if (token.type === 'heading_open') token.attrSet('class', 'heading');
    if (token.type.startsWith('heading_')) token.tag = 'p';
    for (const link of token.children?.filter(({ type }) => type === 'link_open') ?? []) {
      link.attrSet('target', '_blank');
      link.attrSet('rel', 'noopener noreferrer');
    }
  }
});

export function Markdown({ text }: { text: string }): VNode {
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: markdown.render(text) }} />;
}
