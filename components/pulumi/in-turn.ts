/** For the work inside one step. The first failure lets no more begin. Those under way end first. */
export async function inTurn<Item>(
  items: Item[],
  atOnce: number,
  task: (item: Item) => Promise<unknown>,
): Promise<void> {
  const [waiting, failures] = [[...items], [] as string[]];
  const lane = async (): Promise<void> => {
    while (waiting.length > 0 && failures.length === 0)
      await task(waiting.shift()!).catch(({ message }: Error) => failures.push(message));
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  if (failures.length > 0) throw new Error(failures.slice(0, 3).join("\n"));
}
