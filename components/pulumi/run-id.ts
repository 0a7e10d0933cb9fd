import { randomUUID } from "node:crypto";

/** An output stays in state through the runs that change nothing, so one that holds for a single run carries this. */
export const RUN_ID: string = randomUUID();
