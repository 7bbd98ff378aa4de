const en = {
  ticket: (id: number) => `Ticket ${id}`,
  buttons: {
    stop: 'Stop',
    continue: 'Continue',
    approve: 'Approve',
    publish: 'Publish',
    discard: 'Discard',
    retry: 'Retry',
  },
  notSecret: (where = "the commit's message") => `Not a secret: ${where}`,
  moreBudget: 'Grant more budget',
  answer: 'Answer',
  received: 'Received',
  mentionToReply: '@ me to reply: I see only the messages here that mention me.',
  masked:
    "Feishu's filter refused this, so *** stands for addresses and numbers. The panel has it in full.",
  withheld:
    'Feishu would not take my message. It is on the Ticket in the panel, and `remit pending` says why.',
}

const zh: typeof en = {
  ticket: (id) => `工单 ${id}`,
  buttons: {
    stop: '停止',
    continue: '继续',
    approve: '批准',
    publish: '发布',
    discard: '丢弃',
    retry: '重试',
  },
  notSecret: (where = '提交说明') => `不是密钥：${where}`,
  moreBudget: '追加预算',
  answer: '回答',
  received: '已收到',
  mentionToReply: '回复时请 @ 我：在这里我只能看到提及我的消息。',
  masked: '原文被飞书的内容过滤拦截，其中的邮箱和号码已用 *** 代替。完整内容见面板。',
  withheld: '飞书未接受我的消息。全文见面板中的工单，原因可用 `remit pending` 查看。',
}

/** What Remit says only in Feishu. */
export const WORDS = { en, zh }
