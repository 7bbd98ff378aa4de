import { readdirSync, readFileSync } from 'node:fs'

/** A process may end between two reads. */
function orNothing(read) {
  try {
    return read()
  } catch {
    return []
  }
}

const childrenOf = (pid) =>
  orNothing(() =>
    readdirSync(`/proc/${pid}/task`).flatMap(
      (task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').match(/\d+/g) ?? [],
    ),
  ).map(Number)

/** Empty for a process that has ended. */
export const argumentsOf = (pid) =>
  orNothing(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').filter(Boolean))

export const descendantsOf = (pid) =>
  childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child)])

/** The DSH processes in a worker's sandboxes. */
export const agentsOf = (pid) =>
  descendantsOf(pid).filter((each) => argumentsOf(each)[0] === 'remit-agent')
