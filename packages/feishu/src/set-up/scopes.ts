/** What Remit cannot work without. */
export const NEEDED_SCOPES = [
  'im:message.group_at_msg:readonly',
  'im:message.p2p_msg:readonly',
  'im:message:readonly',
  'im:message:send_as_bot',
  'im:message.reactions:write_only',
  'im:chat.members:read',
  'tenant:tenant:readonly',
]
