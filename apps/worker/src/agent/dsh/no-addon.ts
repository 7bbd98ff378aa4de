// Takes the place of two native addons, which cannot be bundled. DSH imports them everywhere, but
// uses koffi only on Windows and node-pty only for terminals, which our agent does not have.

export default { pointer: () => undefined }

export function spawn(): never {
  throw new Error('This agent has no terminals.')
}
