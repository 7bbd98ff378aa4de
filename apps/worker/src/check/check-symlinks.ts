import type { Violation } from '@remit/core'
import type { Commit } from './read-commits.ts'
import { readObjects } from './read-objects.ts'
import type { Imported } from './with-import.ts'

/** As many as Linux follows. */
const MAX_HOPS = 40

/** A link that stays inside on its own can lead out through another, so all are followed. */
export async function checkSymlinks(imported: Imported, commits: Commit[]): Promise<Violation[]> {
  const escaping = new Set<string>()
  for (const { id, differences } of commits) {
    const changed = differences
      .flatMap(({ before, after }) => [before, after])
      .flatMap((entry) => (entry?.kind === 'symlink' ? [entry.path] : []))
    if (changed.length === 0) continue

    const links = await readLinks(imported, id)
    for (const [path, target] of links) {
      const { escapes, visited } = follow(path, target, links)
      if (escapes && changed.some((link) => visited.has(link.toLowerCase()))) escaping.add(path)
    }
  }
  return [...escaping].map((path) => ({ kind: 'symlink', path }))
}

type Link = [path: string, target: string]

async function readLinks(imported: Imported, commit: string): Promise<Link[]> {
  const { stdout } = await imported.git(['ls-tree', '-r', '-z', commit])
  const links = stdout
    .toString()
    .split('\0')
    .flatMap((line) => {
      const [, id, path] = /^120000 blob (\w+)\t(.*)$/s.exec(line) ?? []
      return id && path ? [{ id, path }] : []
    })
  const read = await readObjects(
    imported,
    links.map(({ id }) => id),
  )
  // The system reads a target up to its first NUL.
  return links.map(({ id, path }) => [path, read(id).toString().replace(/\0.*/s, '')])
}

/** Resolves as the most lenient checkout would: in any letter case, and with either slash. */
function follow(path: string, target: string, links: Link[]) {
  const visited = new Set([path.toLowerCase()])
  const position = path.toLowerCase().split('/').slice(0, -1)
  let hops = 0

  function staysInside(text: string): boolean {
    if (++hops > MAX_HOPS || /^(?:[/\\]|[a-z]:)/i.test(text)) return false
    return text
      .toLowerCase()
      .split(/[/\\]/)
      .every((segment) => {
        if (segment === '' || segment === '.') return true
        if (segment === '..') return position.pop() !== undefined
        if (/^(?:\.git[. ]*|git~1)$/.test(segment)) return false
        const next = [...position, segment].join('/')
        visited.add(next)
        const [link, twin] = links.filter(([name]) => name.toLowerCase() === next)
        if (link) return !twin && staysInside(link[1])
        position.push(segment)
        return true
      })
  }

  return { escapes: !staysInside(target), visited }
}
