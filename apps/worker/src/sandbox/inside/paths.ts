// Where things are, as seen from inside a sandbox.

export const SLOT = '/slot'
export const WORKTREE = '/slot/repo'
export const ATTACHMENTS = '/slot/attachments'
export const HOME = '/slot/home'
export const MIRROR_OBJECTS = '/mirror/objects'
export const PREPARED = '/prepared'
export const NODE_PREFIX = '/remit/node'
export const NODE = '/remit/node/bin/node'
export const SCRIPT = '/remit/script.mjs'
export const CA_FILE = '/remit/certificates.pem'
export const EGRESS_SOCKET = '/remit/egress.sock'
export const GATEWAY_SOCKET = '/remit/gateway.sock'
