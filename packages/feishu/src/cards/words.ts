const en = {
  ticket: (id: number) => `Ticket ${id}`,
  buttons: { stop: 'Stop', continue: 'Continue', approve: 'Approve', retry: 'Retry' },
  moreBudget: 'Grant more budget',
  answer: 'Answer',
  received: 'Received',
  mentionToReply: '@ me to reply: I see only the messages here that mention me.',
  withheld: 'Feishu would not take my message. An admin can see why with `remit pending`.',
}

const zh: typeof en = {
  ticket: (id) => `工单 ${id}`,
  buttons: { stop: '停止', continue: '继续', approve: '批准', retry: '重试' },
  moreBudget: '追加预算',
  answer: '回答',
  received: '已收到',
  mentionToReply: '回复时请 @ 我：在这里我只能看到提及我的消息。',
  withheld: '飞书未接受我的消息。管理员可以用 `remit pending` 查看原因。',
}

/** What Remit says only in Feishu. */
export const WORDS = { en, zh }
