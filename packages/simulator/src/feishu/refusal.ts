/** One of Feishu's error codes. */
export class Refusal extends Error {
  override name = 'Refusal'
  code: number

  constructor(code: number, message: string) {
    super(message)
    this.code = code
  }
}
