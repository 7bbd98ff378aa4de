import { Option, type Command } from 'commander'
import { readEnvironment } from '../environment.ts'
import type { InitOptions } from '../init/set-up.ts'

export function addSetUpCommands(program: Command): void {
  program
    .command('init')
    .description('set Remit up: address, model key, GitHub, a first Policy and Feishu')
    .option('--url <address>', 'where teammates will open Remit')
    .option('--model-key <key>', 'the DeepSeek API key; by default DEEPSEEK_API_KEY')
    .option('--github-app [organisation]', 'make a GitHub App, through a page that you open')
    .option('--github-webhooks', 'have that App send webhooks to --url; otherwise GitHub is polled')
    .addOption(
      new Option('--github-token <token>', 'use a token; by default REMIT_GITHUB_TOKEN').conflicts(
        'githubApp',
      ),
    )
    .option('--repo <owner/name...>', 'add these repositories to the Policy')
    .option(
      '--prepare <command>',
      'what installs their packages, or off; by default it is detected',
    )
    .option('--verify <command>', 'what tests them, or off; by default it is detected')
    .addOption(new Option('--feishu-qr', 'make a Feishu app by QR code').conflicts('feishuAppId'))
    .option('--feishu-app-id <id>', 'use this Feishu app')
    .option('--feishu-app-secret <secret>', 'its secret')
    .option('--feishu-domain <domain>', 'feishu or lark')
    .option('-y, --yes', 'ask nothing, as when there is no terminal')
    .action(async ({ yes, ...options }: InitOptions & { yes?: boolean }) => {
      const [{ init }, { atTerminal, hasTerminal, unattended }, { registerApp }] =
        await Promise.all([
          import('../init/init.ts'),
          import('../terminal/dialog.ts'),
          import('@remit/feishu'),
        ])
      const { useNetwork } = await import('../serve/use-network.ts')
      const dialog = hasTerminal() && !yes ? atTerminal : unattended
      await init({ dialog, options, environment: useNetwork(readEnvironment()) }, registerApp)
    })

  program
    .command('doctor')
    .description('check the set-up, and name the fix for each failure; exits 1 if a check fails')
    .option(
      '--repo <path|owner/name>',
      'instead, install and test this repository as a Ticket would',
    )
    .option('--json', 'print JSON')
    .action(async (options: { json?: boolean; repo?: string }) => {
      const { doctor } = await import('../doctor/doctor.ts')
      await doctor(options)
    })
}
