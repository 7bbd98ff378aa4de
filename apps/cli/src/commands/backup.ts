import type { Command } from 'commander'

export function addBackupCommands(program: Command): void {
  program
    .command('backup')
    .description('save the whole database, even while Remit runs; `env` is not included')
    .argument('<file>', 'where to write it, or - for stdout')
    .action(async (file: string) => {
      const { backUp } = await import('../backup/back-up.ts')
      await backUp(file)
    })

  program
    .command('restore')
    .description('fill an empty database from a backup')
    .argument('<file>', 'the backup, or - for stdin')
    .action(async (file: string) => {
      const { restore } = await import('../backup/restore.ts')
      await restore(file)
    })
}
