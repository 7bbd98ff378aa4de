import { existsSync } from 'node:fs'
import { glob, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { WORKTREE } from '../../sandbox/inside/paths.ts'

const MAX_SKILLS = 40
const MAX_DESCRIPTION_CHARS = 300
const SKILL_DIRS = ['.agents/skills', '.dsh/skills', '.claude/skills']
const DESCRIPTION = /^description:[ \t]*(?:[>|][+-]?)?(.*(?:\r?\n[ \t]+.*)*)/m

/** The repository's skills, if it has any. The agent loads one with `read`, so they cost no tool. */
export async function listSkills(): Promise<string | null> {
  // Most repositories have none, and their first step need not wait for Node to load its matcher.
  const dirs = SKILL_DIRS.filter((dir) => existsSync(join(WORKTREE, dir)))
  if (dirs.length === 0) return null
  const patterns = dirs.map((dir) => `${dir}/*/SKILL.md`)
  const paths = await Array.fromAsync(glob(patterns, { cwd: WORKTREE }))
  if (paths.length === 0) return null
  const lines = await Promise.all(paths.toSorted().slice(0, MAX_SKILLS).map(describe))
  return [
    '<skills from="repository">',
    'When one of these fits the task, read its file first and follow it.',
    ...lines.map((line) => line.replaceAll('<', '&lt;')),
    '</skills>',
  ].join('\n')
}

async function describe(path: string): Promise<string> {
  const text = await readFile(join(WORKTREE, path), 'utf8').catch(() => '')
  const description = (DESCRIPTION.exec(text)?.[1] ?? '').replaceAll(/\s+/g, ' ').trim()
  return `- ${path}: ${description.slice(0, MAX_DESCRIPTION_CHARS).toWellFormed()}`
}
