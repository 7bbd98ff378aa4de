import { once } from 'node:events'

/** Follows the output of a child that execa started with `all`. */
export function printed(child) {
  let output = ''
  child.all.on('data', (chunk) => (output += chunk))
  const exited = child.then(() => 'exited')
  return {
    all: () => output,
    /** Waits for a match, and throws if the child ends first. */
    async line(pattern) {
      while (!pattern.test(output)) {
        if ((await Promise.race([once(child.all, 'data'), exited])) === 'exited') {
          throw new Error(`It ended before it said ${pattern}:\n${output}`)
        }
      }
      return pattern.exec(output)
    },
  }
}
