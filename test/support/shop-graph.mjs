// The graph whose thread is frozen in fixtures/v5, stopped at its question. Its nodes and channels cannot change.
import { AIMessage } from '@langchain/core/messages';
import { Annotation, interrupt, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';

export function shopGraph(checkpointer) {
  return new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, stock: Annotation(), seal: Annotation() }))
    .addSequence([
      ['quote', () => ({ messages: [new AIMessage('That is three euros.')] })],
      ['ask', () => ({ messages: [new AIMessage(`Paid by ${interrupt('Cash or card?')}.`)] })],
    ])
    .addEdge(START, 'quote')
    .compile({ checkpointer })
    .withConfig({ durability: 'sync' });
}
