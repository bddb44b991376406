import { membersOf } from '../../json/access.ts';
import { soleMember } from '../reading.ts';

const only = (list: unknown): unknown => (Array.isArray(list) && list.length === 1 ? list[0] : undefined);

/** A chunk's piece of content, of reasoning, or of the arguments of a call that has begun. */
export function pieceOf(event: unknown): unknown {
  const choice = membersOf(only(membersOf(event).choices));
  if (!choice.delta || soleMember(choice, ['index']) !== choice.delta) return undefined;
  const added = soleMember(choice.delta, ['role']);
  const { tool_calls: calls } = membersOf(choice.delta);
  if (added !== calls) return added;
  const fields = membersOf(soleMember(only(calls), ['index', 'type']));
  return soleMember(fields) === fields.arguments ? fields.arguments : undefined;
}
