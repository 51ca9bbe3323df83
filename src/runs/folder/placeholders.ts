// What the templates say where a person has yet to write: ours, and those of the durable-state skill.

const PASSAGES = [
  /Replace with the result that this run must leave[\s\S]{0,200}?could check it\./,
  /What must this run actually produce\?[\s\S]{0,400}?stuff"\s+is\s+not\./,
  /Replace with the step to carry on from\./,
  /Fill in the contract's objective and assertions, then start the work\./,
  /^echo "describe the check that proves the objective is met"$/m,
];

/** Null if nothing else is there. */
export function withoutPlaceholders(text: string): string | null {
  return PASSAGES.reduce((rest, passage) => rest.replace(passage, ''), text).trim() || null;
}

export function isPlaceholderItem(text: string): boolean {
  return /^Replace with |^Assertion \d+\W*(names the |replace with |$)/.test(text);
}
