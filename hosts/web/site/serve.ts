// A static host on loopback, with range requests.

import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import send from "send";

export function files(root: string): RequestListener {
  return (request, response) => send(request, request.url?.split("?")[0] ?? "/", { root }).pipe(response);
}

/** Port 0 takes any that is free. */
export async function listen(answer: RequestListener, port: number): Promise<{ server: Server; url: string }> {
  const server = createServer(answer).listen(port, "127.0.0.1");
  await once(server, "listening");
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };
}
