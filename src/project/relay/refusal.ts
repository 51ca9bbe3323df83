import { QuicksaveError } from '../../model/errors.js';

const ROUTES =
  "Quicksave's MCP tools work from here, for saves, search, memory and effects. For anything else, ask the user to run the command in their own terminal.";

export function sandboxed(consequence: string): QuicksaveError {
  const message = `This shell is in the agent's sandbox, where Quicksave's store is read-only, and ${consequence}.`;
  return new QuicksaveError('sandboxed', message, ROUTES);
}
