const MAX_COMMITS_IN_FLIGHT = 2
const MAX_GROUP_SIZE = 500

/**
 * Lets callers share commits. There is no timer: a lone caller is written at once, and whoever
 * comes while the database is busy joins the next group.
 */
export function groupCommit<Item>(
  commit: (items: Item[]) => Promise<void>,
): (items: Item[]) => Promise<void> {
  const groups: { items: Item[]; done: PromiseWithResolvers<void> }[] = []
  let inFlight = 0

  async function drain() {
    inFlight += 1
    for (let group = groups.shift(); group; group = groups.shift()) {
      await commit(group.items).then(group.done.resolve, group.done.reject)
    }
    inFlight -= 1
  }

  return (items) => {
    let group = groups.at(-1)
    if (!group || group.items.length >= MAX_GROUP_SIZE) {
      group = { items: [], done: Promise.withResolvers() }
      groups.push(group)
    }
    group.items.push(...items)
    if (inFlight < MAX_COMMITS_IN_FLIGHT) void drain()
    return group.done.promise
  }
}
