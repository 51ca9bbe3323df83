// Apart from remote.ts, so that the library's types do not lead to those of its dependencies.
export interface Traffic {
  requests: number;
  bytesSent: number;
  bytesReceived: number;
}
