import { readText } from './environment.ts'

/** Hands a Policy file's text to `use`, and names the file in whatever goes wrong. */
export async function withPolicyFile<T>(file: string, use: (yaml: string) => T | Promise<T>) {
  try {
    const yaml = readText(file)
    if (!yaml.trim()) throw new Error('It is empty. To serve nothing, write `repositories: {}`.')
    return await use(yaml)
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : String(cause)
    throw new Error(`${file} could not be used.\n${why}`, { cause })
  }
}
