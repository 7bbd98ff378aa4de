import { hash } from 'node:crypto'

export const sourcePath = (index: number) => `src/part-${index % 100}/file-${index}.js`

/** Files that all differ, with lines of 50 bytes. 5,000 of the default size make 22 MB. */
export function sourceFiles(count: number, lines = 88): Record<string, string> {
  const line = (key: string) => `export const name_${hash('md5', key).slice(0, 24)} = 1234\n`
  const text = (index: number) => Array.from({ length: lines }, (_, at) => line(`${index} ${at}`))
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [sourcePath(index), text(index).join('')]),
  )
}
