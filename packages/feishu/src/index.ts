export { registerApp } from './api/sdk.ts'
export { makeFeishu } from './make-feishu.ts'
export { createApp, type RegisterApp } from './set-up/create-app.ts'
export type { FeishuSettings } from './settings.ts'
