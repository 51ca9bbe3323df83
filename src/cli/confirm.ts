/** Asks on the terminal. Anything but a yes is a no. */
export async function isConfirmed(message: string): Promise<boolean> {
  const { confirm } = await import('@clack/prompts');
  return (await confirm({ message, initialValue: false, output: process.stderr })) === true;
}
