import type { Context } from '@deepseek-ai/cordis'

/** Every step pays for the schemas, and the names of these tools' parameters say enough. */
const DESCRIPTIONS = new Map([
  ['read', 'Read a file with line numbers; optionally `limit` lines from line `offset`.'],
  ['write', 'Create or replace a file.'],
  ['edit', 'Replace exact text that occurs once in a file. Needs no earlier read.'],
  ['job_output', "Read a background job's new output and status."],
  ['job_list', 'List background jobs.'],
  ['job_kill', 'Stop a background job.'],
])

const withoutDescriptions = (key: string, value: unknown) =>
  key === 'description' ? undefined : value

/** Shortens what the model is told of DSH's own tools. */
export function trimTools(ctx: Context): void {
  ctx.on('system-prompt/assemble', async (_assembly, _context, next) => {
    const assembly = await next()
    const tools = assembly.tools.map((tool) => {
      const description = DESCRIPTIONS.get(tool.name)
      if (!description) return tool
      const parameters = JSON.parse(JSON.stringify(tool.parameters, withoutDescriptions))
      return { ...tool, description, parameters }
    })
    return { ...assembly, tools }
  })
}
