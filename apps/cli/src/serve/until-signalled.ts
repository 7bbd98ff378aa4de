/** Resolves at SIGINT or SIGTERM. Later ones are absorbed: Ctrl-C comes from npm a second time. */
export const untilSignalled = () =>
  new Promise<void>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve())
  })
