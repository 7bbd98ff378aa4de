import type { Issue, PullRequest, Repository } from '@remit/simulator'
import MarkdownIt from 'markdown-it'
import { SUGGESTED } from './scenes.ts'
import { MAINTAINER } from './shop.ts'

type Thread = Issue | PullRequest

const markdown = new MarkdownIt().disable('image')
const { escapeHtml: escape } = markdown.utils

export const STYLE = `
:root { color-scheme: light dark; font: 14px/1.5 system-ui, sans-serif; }
body { margin: 0; overflow-wrap: anywhere; }
main { display: flex; flex-direction: column; gap: 12px; box-sizing: border-box; max-width: 760px; height: 100dvh; margin: auto; padding: 16px; }
h1 { margin: 0; font-size: 22px; }
a { color: light-dark(#2f4ec4, #93a9ff); }
small { opacity: 0.7; font-size: 13px; font-weight: 400; }
iframe { flex: 1; border: 0; }
article { margin-bottom: 12px; padding: 10px 14px; border: 1px solid #8885; border-radius: 8px; }
article p { margin: 6px 0 0; }
pre { white-space: pre-wrap; }
textarea { box-sizing: border-box; width: 100%; margin: 4px 0; padding: 8px; font: inherit; }
button { padding: 6px 14px; font: inherit; }`

const page = (title: string, body: string, head = '') => `<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><title>${escape(title)}</title>
<link rel="stylesheet" href="/style.css">${head}${body}`

const framed = (title: string, body: string) =>
  page(
    title,
    `<main><div><a href="/acme/shop">acme/shop</a> <small>on a stand-in for GitHub</small></div>${body}</main>`,
  )

const isPull = (thread: Thread) => 'merged' in thread

const label = (thread: Thread) =>
  `${escape(thread.title)} <small>#${thread.number} · ${isPull(thread) && thread.merged ? 'merged' : thread.state}</small>`

export function listPage({ issues, pullRequests }: Repository): string {
  const list = (threads: Thread[]) =>
    `<ul>${threads.map((thread) => `<li><a href="${thread.url}">${label(thread)}</a>`).join('')}</ul>`
  return framed(
    'acme/shop',
    `<h1>Issues</h1>${list(issues)}<h1>Pull requests</h1>${list(pullRequests)}`,
  )
}

/** The discussion is in a frame that refreshes itself, so that a half-written comment is kept. */
export function threadPage(thread: Thread): string {
  const suggestion =
    thread.title === SUGGESTED.issue && thread.comments.length === 0 ? SUGGESTED.words : ''
  const merge =
    isPull(thread) && thread.state === 'open'
      ? '<button name="merge" value="yes">Merge</button>'
      : ''
  return framed(
    thread.title,
    `<h1>${label(thread)}</h1>
<form method="post">
<label>Comment as ${MAINTAINER}<textarea name="comment" rows="3">${escape(suggestion)}</textarea></label>
<button>Comment</button> ${merge}
</form>
<iframe title="Discussion" src="${thread.url}/discussion"></iframe>`,
  )
}

export function discussionPage(thread: Thread): string {
  const posts = [...thread.comments.toReversed(), thread].map(
    ({ author, body }) =>
      `<article><b>${escape(author)}</b>${markdown.render(body.replaceAll(/<!--.*?-->/gs, '').trim() || '_No description._')}</article>`,
  )
  const diff = isPull(thread) ? `<article><pre>${escape(thread.diff)}</pre></article>` : ''
  return page(
    'Discussion',
    posts.join('') + diff,
    '<base target="_top"><meta http-equiv="refresh" content="2">',
  )
}
