import { glob, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { WORKTREE } from '../../sandbox/inside/paths.ts'

const MAX_SKILLS = 40
const MAX_DESCRIPTION_CHARS = 300
const SKILL_FILES = '{.agents,.dsh,.claude}/skills/*/SKILL.md'
const DESCRIPTION = /^description:[ \t]*(?:[>|][+-]?)?(.*(?:\r?\n[ \t]+.*)*)/m

/** The repository's skills, if it has any. The agent loads one with `read`, so they cost no tool. */
export async function listSkills(): Promise<string | null> {
  const paths = await Array.fromAsync(glob(SKILL_FILES, { cwd: WORKTREE }))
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
