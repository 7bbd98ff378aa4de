import type { FastifyInstance } from 'fastify'
import protobuf from 'protobufjs'
import { WebSocketServer, type WebSocket } from 'ws'
import { z } from 'zod'
import { APP, newId, type State } from './state.ts'

// The two ids are uint64, which is the same on the wire. In a process that also holds the SDK,
// protobufjs cannot reflect on that type, as the SDK takes away its Long.
const Frame = protobuf
  .parse(
    `message Header { required string key = 1; required string value = 2; }
     message Frame {
       required uint32 SeqID = 1; required uint32 LogID = 2;
       required int32 service = 3; required int32 method = 4;
       repeated Header headers = 5; optional bytes payload = 8;
     }`,
    { keepCase: true },
  )
  .root.lookupType('Frame')

const frameSchema = z.object({
  method: z.number(),
  headers: z.array(z.object({ key: z.string(), value: z.string() })),
  payload: z.instanceof(Buffer).optional(),
})

const ackSchema = z.object({ code: z.number(), data: z.string().optional() })

const CONTROL = 0
const DATA = 1
/** Small, so that ordinary events arrive in pieces. */
const FRAGMENT_BYTES = 512

function write(
  socket: WebSocket,
  method: number,
  headers: Record<string, string>,
  payload: Buffer,
) {
  const listed = Object.entries(headers).map(([key, value]) => ({ key, value }))
  socket.send(
    Frame.encode({ SeqID: 0, LogID: 0, service: 5, method, headers: listed, payload }).finish(),
  )
}

export function serveLongConnection(server: FastifyInstance, state: State, pingSeconds: number) {
  const config = {
    PingInterval: pingSeconds,
    ReconnectCount: -1,
    ReconnectInterval: 120,
    ReconnectNonce: 30,
  }
  const sockets = new WebSocketServer({ server: server.server, path: '/ws' })
  const deaf = new WeakSet<WebSocket>()
  const acks = new Map<string, (ack: z.output<typeof ackSchema>) => void>()
  let refusal: number | null = null
  const live = () => [...sockets.clients].filter((socket) => !deaf.has(socket))

  server.post('/callback/ws/endpoint', ({ body, host }) => {
    const app = z.object({ AppID: z.literal(APP.id), AppSecret: z.literal(state.appSecret) })
    const code = app.safeParse(body).success ? refusal : 514
    if (code !== null) return { code, msg: 'refused', data: { URL: '' } }
    return {
      code: 0,
      data: { URL: `ws://${host}/ws?x=1&device_id=d&service_id=5`, ClientConfig: config },
    }
  })

  sockets.on('connection', (socket) =>
    socket.on('message', (bytes: Buffer) => {
      if (deaf.has(socket)) return
      const { method, headers, payload } = frameSchema.parse(Frame.toObject(Frame.decode(bytes)))
      if (method === CONTROL) {
        return write(socket, CONTROL, { type: 'pong' }, Buffer.from(JSON.stringify(config)))
      }
      const id = headers.find(({ key }) => key === 'message_id')?.value ?? ''
      acks.get(id)?.(ackSchema.parse(JSON.parse(String(payload))))
    }),
  )

  return {
    /** Gives the event to one client. Rejects unless that acknowledges it before the signal. */
    async push(envelope: object, signal: AbortSignal): Promise<unknown> {
      const [socket] = live()
      if (!socket) throw new Error('No client is connected.')
      const id = newId('frame')
      const ack = Promise.withResolvers<z.output<typeof ackSchema>>()
      acks.set(id, ack.resolve)
      signal.addEventListener('abort', () => ack.reject(signal.reason))

      const bytes = Buffer.from(JSON.stringify(envelope))
      const sum = Math.ceil(bytes.length / FRAGMENT_BYTES)
      for (let seq = 0; seq < sum; seq++) {
        const headers = {
          type: 'event',
          message_id: id,
          sum: `${sum}`,
          seq: `${seq}`,
          trace_id: id,
        }
        write(
          socket,
          DATA,
          headers,
          bytes.subarray(seq * FRAGMENT_BYTES, (seq + 1) * FRAGMENT_BYTES),
        )
      }
      const { code, data } = await ack.promise.finally(() => acks.delete(id))
      if (code !== 200) throw new Error(`The client answered ${code}.`)
      return data ? JSON.parse(Buffer.from(data, 'base64').toString()) : {}
    },

    controls: {
      connections: () => live().length,
      isConnected: () => live().length > 0,
      /** The open connections carry nothing more, pongs included, and are not closed. */
      goDeaf: () => sockets.clients.forEach((socket) => deaf.add(socket)),
      hangUp: () => sockets.clients.forEach((socket) => socket.terminate()),
      /** Answers handshakes with this code, or with null accepts them again. */
      refuseConnections: (code: number | null) => void (refusal = code),
    },
  }
}
